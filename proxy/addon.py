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
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.flow import Error

from wipecheck.proxy.faults import Injector
from wipecheck.proxy.summary import held_markers, kept_fields, parse, summarize_reply

# Enough of a stream's last chunk to hold all but one byte of a marker.
_OVERLAP = 64


class Recorder:
    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self._injector = Injector(_tell)

    def running(self) -> None:
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()
        _tell("ready", port=ctx.master.addons.get("proxyserver").listen_addrs()[0][1])

    async def request(self, flow: http.HTTPFlow) -> None:
        request, fields = flow.request, self.settings["fields"]
        body = request.get_content(strict=False) or b""
        _tell(
            "request",
            flow=flow.id,
            method=request.method,
            path=_path(flow),
            request=kept_fields(dict(request.query), fields) | kept_fields(parse(body), fields),
            request_markers=held_markers(request.path.encode() + body, self.settings["markers"]),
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
        if self._is_delete(flow) or "application/json" in flow.response.headers.get("content-type", ""):
            return
        seen: set[str] = flow.metadata.setdefault("markers", set())
        tail = b""

        def forward(chunk: bytes) -> bytes:
            nonlocal tail
            if new := set(held_markers(tail + chunk, self.settings["markers"])) - seen:
                seen.update(new)
                _tell("reply", flow=flow.id, reply_markers=sorted(seen))
            tail = (tail + chunk)[-_OVERLAP:]
            return chunk

        flow.response.stream = forward
        _tell("reply", flow=flow.id, status=flow.response.status_code)

    async def response(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        await self._injector.response(flow)
        if flow.error or flow.metadata.get("lost"):
            _tell("reply", flow=flow.id, ended=True)
            return
        summary: dict[str, Any] = {}
        if not flow.response.stream:
            body = flow.response.get_content(strict=False) or b""
            summary = summarize_reply(body, self.settings["fields"], is_receipt=self._is_delete(flow))
            summary["reply_markers"] = held_markers(body, self.settings["markers"])
        _tell("reply", flow=flow.id, status=flow.response.status_code, ended=True, **summary)

    def error(self, flow: http.HTTPFlow) -> None:
        # Otherwise mitmproxy would answer 502 in the service's place.
        flow.error = Error(Error.KILLED_MESSAGE)
        _tell("reply", flow=flow.id, ended=True)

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
        self.settings.update(settings)
        self._injector.for_browser = self.settings.get("for_browser", False)
        _tell("applied")


def _path(flow: http.HTTPFlow) -> str:
    """As the client sent it, but without the query, which can hold a credential."""
    return str(flow.metadata.setdefault("path", flow.request.path.partition("?")[0]))


def _tell(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


addons = [Recorder()]
