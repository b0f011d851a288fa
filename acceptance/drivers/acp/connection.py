"""One process of an agent, and the client's end of its connection. Only a run that needs it loads this."""

import asyncio
import json
import threading
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from acp import RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from ...core.errors import Stalled
from ...core.text import one_line, shortened
from ...host.host import Host
from ...host.pipe import Pipe
from ...host.waiting import grace_period, wait_until
from ...model.wire import Json
from .conformance import AcpGarbage, AcpInitialized, AcpUnservedCall
from .revisiting import Deleted

_VERSION = 1
# The results that are read.
_RESULTS: dict[str, type[BaseModel]] = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/fork": schema.ForkSessionResponse,
    "session/list": schema.ListSessionsResponse,
}


class RpcReply(NamedTuple):
    result: Json
    code: int | None = None
    error: str = ""


class AgentProcess:
    """It is the library's transport too, since the library's own passes over garbage in silence."""

    def __init__(self, host: Host, pipe: Pipe, number: int) -> None:
        self._host, self.pipe, self.number = host, pipe, number
        self.advertised: Json = {}
        # The ids that it has had open, and those that it has open now.
        self.opened: set[str] = set()
        self.open: set[str] = set()
        # The deleted sessions that it has known, and has not been asked for since.
        self.to_revisit: list[Deleted] = []
        # Each session's last prompt.
        self.turns: dict[str, Future[Any]] = {}
        # By session: its updates; and the permission requests that wait, where they are not allowed at once.
        self.updates: dict[str, list[Json]] = defaultdict(list)
        self.asks: dict[str, list[Future[bool]]] = {}
        self._garbage, self._log = "", list[str]()
        self._connected = Future[Connection]()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        self._connection = self._connected.result()
        host.resources.callback(self._conclude)

    @property
    def received(self) -> list[str]:
        """Each line that it has sent."""
        return [line[2:] for line in list(self._log) if line.startswith("<")]

    def initialize(self, capabilities: Json) -> None:
        client = {"name": "wipecheck", "version": "1"}
        self.advertised = self.result(
            "initialize", protocolVersion=_VERSION, clientCapabilities=capabilities, clientInfo=client
        )
        if (version := self.advertised["protocolVersion"]) != _VERSION:
            raise Stalled(f"The agent speaks version {version} of the protocol, and wipecheck {_VERSION}.")
        self._host.record(AcpInitialized(process=self.number, sent=capabilities, advertised=self.advertised))

    def begin(self, method: str, **params: Any) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(self._connection.send_request(method, params), self._loop)

    def reply_to(self, method: str, call: Future[Any]) -> RpcReply | None:
        """None while it may still come."""
        if not call.done():
            return None
        try:
            result = call.result() or {}
            if method in _RESULTS:
                _RESULTS[method].model_validate(result)
        except RequestError as error:
            detail = f" {json.dumps(error.data)}" if error.data else ""
            return RpcReply({}, error.code, shortened(one_line(f"{error} ({error.code}){detail}"), 400))
        except ValidationError as invalid:
            where = ".".join(map(str, invalid.errors()[0]["loc"])) or "its result"
            raise Stalled(
                f"The answer to {method} is malformed, in {where}.", self.pipe.last_lines()
            ) from None
        except ConnectionError:
            ended = f"The agent exited with status {self.pipe.exit_status} before it answered {method}."
            raise Stalled(self._garbage or ended, self.pipe.last_lines()) from None
        return RpcReply(result)

    def await_reply(self, method: str, call: Future[Any]) -> RpcReply:
        what, timeout = f"the answer to {method}", self._host.timeout
        return wait_until(lambda: self.reply_to(method, call), what, timeout, screen=self.pipe.last_lines)

    def call(self, method: str, **params: Any) -> RpcReply:
        return self.await_reply(method, self.begin(method, **params))

    def result(self, method: str, **params: Any) -> Json:
        if (reply := self.call(method, **params)).error:
            raise Stalled(f"{method} failed: {reply.error}", self.pipe.last_lines())
        return reply.result

    def text_of(self, session_id: str) -> str:
        """What its updates have shown, with the chunks of a message joined."""
        contents = (update.get("content") for update in list(self.updates[session_id]))
        return "".join(str(each.get("text", "")) for each in contents if isinstance(each, dict))

    def answer_asks(self, session_id: str, *, allow: bool) -> None:
        for ask in self.asks.pop(session_id, []):
            if ask.set_running_or_notify_cancel():
                ask.set_result(allow)

    def leave(self) -> None:
        """As an editor does: end its input, give it a while, and kill it."""
        self.pipe.hang_up(grace_period(self._host.timeout))
        self.pipe.kill()

    async def send(self, message: Json) -> None:
        self._log.append(f"> {(line := json.dumps(message))}")
        self.pipe.write(f"{line}\n".encode())

    async def receive(self) -> Json | None:
        while line := await asyncio.to_thread(self.pipe.lines.get):
            self._log.append(f"< {(text := line.decode(errors='replace').strip())}")
            if message := _decoded(line):
                # Here rather than in a handler, so that an update is never later than the answer after it.
                if message.get("method") == "session/update":
                    self.updates[message["params"]["sessionId"]].append(message["params"]["update"])
                return message
            # A kill may tear the last line.
            if text and (line.endswith(b"\n") or self.pipe.alive):
                self._garbage = f"The agent's standard output is not the protocol: {shortened(text, 200)!r}"
                self._host.record(AcpGarbage(process=self.number, reason=self._garbage))
                break
        return None

    async def close(self) -> None:
        """The pipe is ended by `leave`, or by a kill."""

    async def _serve(self) -> None:
        self._loop, self._over = asyncio.get_running_loop(), asyncio.Event()
        async with Connection(self._handle, self) as connection:
            self._connected.set_result(connection)
            await self._over.wait()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method.startswith(("fs/", "terminal/")):
            self._host.record(AcpUnservedCall(process=self.number, method=method))
        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        asked, allow = schema.RequestPermissionRequest.model_validate(params), True
        if (waiting := self.asks.get(asked.session_id)) is not None:
            waiting.append(ask := Future[bool]())
            allow = await asyncio.wrap_future(ask)
        # A rule that the user makes with "always" is theirs to keep, so that is the last resort.
        choices = [o for kind in ("allow_once", "allow_always") for o in asked.options if o.kind == kind]
        if allow and choices:
            return {"outcome": {"outcome": "selected", "optionId": choices[0].option_id}}
        return {"outcome": {"outcome": "cancelled"}}

    def _conclude(self) -> None:
        """The log holds every marker, so it goes beside the sandbox, where no scan looks."""
        host = self._host
        self.pipe.kill()
        self._loop.call_soon_threadsafe(self._over.set)
        self._thread.join()
        name = "-".join(filter(None, ["acp", host.name, f"{self.number:03}.log"]))
        text = "\n".join([*self._log, *(f"! {line}" for line in self.pipe.errors.splitlines()), ""])
        (host.directory.evidence / name).write_text(host.secrets.redact(text), "utf-8", errors="replace")


def _decoded(line: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        match message := json.loads(line):
            case {"method": "session/update", "params": {"sessionId": str(), "update": dict()}}:
                return dict(message)
            case {"method": "session/update"}:
                return None
            case {"method": str()} | {"id": _, "result": dict() | None} | {"id": _, "error": {"code": int()}}:
                return dict(message)
    return None
