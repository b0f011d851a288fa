"""The scripted model's HTTP: Starlette on uvicorn, in a thread of the run."""

import asyncio
import json
import socket
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import h11
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from .body import UnreadableBody, check_size, decode
from .received import ReceivedRequest
from .script import Gate

if TYPE_CHECKING:
    from .server import HttpReply


class WebServer(uvicorn.Server):
    """Passes every request, whatever its method and path, to `answer`. It serves from its creation."""

    def __init__(self, answer: Callable[[ReceivedRequest], "HttpReply"], listener: socket.socket) -> None:
        class Protocol(H11Protocol):
            """Trailers, and what is not HTTP, never reach the application, yet they have left the product."""

            def connection_made(self, transport: Any) -> None:
                super().connection_made(transport)
                next_event = self.conn.next_event

                def keep_trailers() -> Any:
                    if isinstance(event := next_event(), h11.EndOfMessage):
                        self.scope["headers"] = [*self.scope["headers"], *event.headers]
                    return event

                self.conn.next_event = keep_trailers  # type: ignore[method-assign]

            def data_received(self, data: bytes) -> None:
                self.latest = data
                super().data_received(data)

            def send_400_response(self, msg: str) -> None:
                answer(
                    ReceivedRequest("", "", content=self.latest, unread="It is not valid HTTP.", status=400)
                )
                super().send_400_response(msg)

        config = uvicorn.Config(
            self._serve_request,
            interface="asgi3",
            loop="asyncio",
            http=Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            # A client that reuses a connection just as it is closed would lose its request.
            timeout_keep_alive=24 * 3600,
        )
        super().__init__(config)
        config.load()
        self._answer = answer
        self._stopped: Future[None] = Future()
        self._thread = threading.Thread(target=self.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set_result(None)
        self._thread.join()

    # uvicorn's own loop and shutdown poll, which would add a fifth of a second to every run.
    async def main_loop(self) -> None:
        await asyncio.wrap_future(self._stopped)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        # Each request now sees that its client is gone, and is recorded before it ends.
        await asyncio.gather(*self.server_state.tasks)

    async def _serve_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = await _read(Request(scope, receive))
        answer = await asyncio.to_thread(self._answer, received)
        response: Response
        if isinstance(answer.content, list):
            events = self._stream(answer.content, answer.hold)
            response = StreamingResponse(events, media_type="text/event-stream")
        else:
            await self._hold(answer.hold)
            response = Response(json.dumps(answer.content), received.status, media_type="application/json")
        await response(scope, receive, send)

    async def _stream(self, events: list[str], hold: Gate | None) -> AsyncIterator[str]:
        yield events[0]
        await self._hold(hold)
        yield "".join(events[1:])

    async def _hold(self, gate: Gate | None) -> None:
        if gate:
            gate.reached.set()
            # Polled, since a thread that waited for the gate could not be stopped.
            while not gate.released.is_set() and self.servers[0].is_serving():
                await asyncio.sleep(0.01)


async def _read(request: Request) -> ReceivedRequest:
    query = request.scope["query_string"].decode("latin-1")
    received, body = ReceivedRequest(request.method, request.scope["path"], query), bytearray()
    try:
        # What a client sent before it hung up is recorded too.
        with suppress(ClientDisconnect):
            async for chunk in request.stream():
                body += chunk
                check_size(body)
        received.content = decode(bytes(body), ", ".join(request.headers.getlist("content-encoding")))
    except UnreadableBody as problem:
        received.content, received.status, received.unread = bytes(body), problem.status, str(problem)
    # Read last, so that the trailers are among them.
    received.headers = {name: ", ".join(request.headers.getlist(name)) for name in request.headers}
    return received
