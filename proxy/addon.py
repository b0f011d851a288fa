"""The mitmproxy addon: forwards everything, and tells the harness what passed.

It talks to the harness in JSON lines on standard input and output, so that no key reaches a file or a
command line. mitmdump loads it by path, hence the absolute imports.
"""

import asyncio
import json
import os
import re
import sys
import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.flow import Error

from wipecheck.model.body import MAX_BODY
from wipecheck.proxy.faults import Injector
from wipecheck.proxy.search import Findings, Messages
from wipecheck.proxy.summary import kept_fields, parse, summarize_reply
from wipecheck.proxy.trailers import catch_trailers, trailers_of
from wipecheck.scan import markers_in

_BEHIND = "The reply was still arriving, and its last part had not been searched."
_OTHER_PROTOCOL = "The connection switched to a protocol other than WebSocket."


@dataclass
class _Passage:
    """An exchange that has not ended."""

    flow: http.HTTPFlow
    request: Findings = field(default_factory=Findings)
    reply: Findings = field(default_factory=Findings)
    # A copy of a reply that is passed on as it arrives.
    streamed: bytearray = field(default_factory=bytearray)
    # Set while part of that copy has not been searched.
    next_search: asyncio.TimerHandle | None = None


class Reporter:
    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self._markers: frozenset[str] = frozenset()
        self._injector = Injector(_tell)
        self._open: dict[str, _Passage] = {}

    def running(self) -> None:
        catch_trailers()
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()
        _tell("ready", pid=os.getpid(), port=ctx.master.addons.get("proxyserver").listen_addrs()[0][1])

    async def request(self, flow: http.HTTPFlow) -> None:
        request, fields = flow.request, self.settings["fields"]
        found = self._open.setdefault(flow.id, _Passage(flow)).request
        for part in (request.data.method, request.data.path, bytes(request.headers), trailers_of(request)):
            found.search(part, self._markers)
        body = found.search_body(request.raw_content or b"", _encoding(request), self._markers)
        _tell(
            "request",
            flow=flow.id,
            method=request.method,
            path=_path(flow),
            request=kept_fields(dict(request.query), fields) | kept_fields(parse(body), fields),
            request_markers=sorted(found.markers),
            unread=found.unread,
            headers={
                name: request.headers[name] for name in self.settings["headers"] if name in request.headers
            },
        )
        request.path = self.settings.get("prefix", "") + request.path
        for placeholder, key in self.settings["swaps"].items():
            # Only as a whole JSON string: one quoted in a tool's output must not hand the model the key.
            if (quoted := json.dumps(placeholder).encode()) in body:
                request.content = body = body.replace(quoted, json.dumps(key).encode())
        if self._is_delete(flow):
            await self._injector.request(flow)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        passage = self._open[flow.id]
        for part in (flow.response.data.reason, bytes(flow.response.headers)):
            passage.reply.search(part, self._markers)
        if self._is_delete(flow) or "application/json" in flow.response.headers.get("content-type", ""):
            return
        flow.response.stream = partial(self._forward, passage)
        _tell_reply(passage, status=flow.response.status_code)

    async def response(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        passage, summary = self._open[flow.id], {}
        # Before a fault can change or lose it.
        body = self._search_reply(passage, complete=True)
        passage.reply.search(trailers_of(flow.response), self._markers)
        if flow.response.status_code == 101 and not flow.websocket:
            passage.reply.unread = _OTHER_PROTOCOL
        await self._injector.response(flow)
        self._open.pop(flow.id, None)
        if flow.error or flow.metadata.get("lost"):
            _tell_reply(passage, ended=True)
            return
        if not flow.response.stream:
            if is_receipt := self._is_delete(flow):
                # As the client gets it, with any fault.
                body = self._search_reply(passage, complete=True)
            summary = summarize_reply(body, self.settings["fields"], is_receipt=is_receipt)
        _tell_reply(passage, status=flow.response.status_code, ended=True, **summary)

    def error(self, flow: http.HTTPFlow) -> None:
        # Otherwise mitmproxy would answer 502 in the service's place.
        flow.error = Error(Error.KILLED_MESSAGE)
        if passage := self._open.pop(flow.id, None):
            if passage.next_search:
                self._search_reply(passage, complete=False)
            _tell_reply(passage, ended=True)

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        message = flow.websocket.messages[-1]
        # mitmproxy would keep them all.
        del flow.websocket.messages[:-1]
        self._report_message(flow, message.content, from_client=message.from_client)

    def websocket_end(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        reason = (flow.websocket.close_reason or "").encode()
        self._report_message(flow, reason, from_client=bool(flow.websocket.closed_by_client))

    def _report_message(self, flow: http.HTTPFlow, content: bytes, *, from_client: bool) -> None:
        """As an exchange of its own, since a connection outlasts a delete and the moment matters."""
        side, found = "request_markers" if from_client else "reply_markers", Findings()
        body = found.search_body(content, "", self._markers)
        found.markers |= flow.metadata.setdefault(side, Messages()).completed_by(body, self._markers)
        if found.markers or found.unread:
            findings = {side: sorted(found.markers), "unread": found.unread}
            name = f"{flow.id} message"
            _tell("request", flow=name, method="WEBSOCKET", path=_path(flow), headers={}, **findings)
            _tell("reply", flow=name, ended=True)

    def _forward(self, passage: _Passage, chunk: bytes) -> bytes:
        if chunk and len(passage.streamed) <= MAX_BODY:
            passage.streamed += chunk
            if not passage.next_search:
                # An encoding can span any number of chunks, so all are searched again: the more, the rarer.
                delay = 0.05 + len(passage.streamed) / 2**20
                passage.next_search = asyncio.get_running_loop().call_later(delay, self._catch_up, passage)
                _tell_reply(passage)
        return chunk

    def _catch_up(self, passage: _Passage) -> None:
        if passage.next_search:
            self._search_reply(passage, complete=False)
            _tell_reply(passage)

    def _search_reply(self, passage: _Passage, *, complete: bool) -> bytes:
        response = passage.flow.response
        assert response
        if passage.next_search:
            passage.next_search.cancel()
            passage.next_search = None
        raw = bytes(passage.streamed) or response.raw_content or b""
        body: bytes = passage.reply.search_body(raw, _encoding(response), self._markers, complete=complete)
        return body

    def _is_delete(self, flow: http.HTTPFlow) -> bool:
        return bool(re.fullmatch(self.settings["delete_route"], _path(flow)))

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        for line in sys.stdin:
            loop.call_soon_threadsafe(self._apply, json.loads(line))
        # The harness is gone, and the key in memory must go with it.
        os._exit(0)

    def _apply(self, settings: dict[str, Any]) -> None:
        if arm := settings.pop("arm", None):
            self._injector.arm(**arm)
        if disarm := settings.pop("disarm", None):
            self._injector.disarm(**disarm)
        if "markers" in settings:
            self._markers = frozenset(settings.pop("markers"))
            if self._markers and not self.settings:
                # The matcher compiles while the product starts, and not at its first request.
                threading.Thread(target=partial(markers_in, b"", planted=self._markers)).start()
        for passage in self._open.values():
            self._catch_up(passage)
        self.settings.update(settings)
        self._injector.for_browser = self.settings.get("for_browser", False)
        _tell("applied")


def _path(flow: http.HTTPFlow) -> str:
    """As the client sent it, but without the query, which can hold a credential."""
    return str(flow.metadata.setdefault("path", flow.request.path.partition("?")[0]))


def _encoding(message: http.Message) -> str:
    """Every coding of the body, in the order of use. mitmproxy has undone the chunking alone."""
    names = [message.headers.get(name, "") for name in ("content-encoding", "transfer-encoding")]
    return ",".join(names).lower().replace("chunked", "")


def _tell_reply(passage: _Passage, **fields: Any) -> None:
    unread = passage.request.unread or passage.reply.unread or (_BEHIND if passage.next_search else "")
    _tell("reply", flow=passage.flow.id, reply_markers=sorted(passage.reply.markers), unread=unread, **fields)


def _tell(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


addons = [Reporter()]
