"""The scripted model: a loopback server that answers in place of a provider."""

import json
import socket
from collections.abc import Callable
from dataclasses import dataclass

from .actor import next_move
from .dialect import Dialect
from .formats import format_for
from .lookups import look_up
from .received import ReceivedRequest
from .script import Gate, Turn
from .wire import Json

# A product that retries for good gets its reply in the end.
_FAILURES = 5


@dataclass(frozen=True)
class HttpReply:
    """A JSON document, or a list of server-sent events."""

    content: Json | list[str]
    hold: Gate | None = None


class ScriptedModel:
    def __init__(self, dialect: Dialect, port: int = 0) -> None:
        self._socket = socket.create_server(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.dialect = dialect
        # When set, a request that carries it neither in a header nor in the query is refused.
        self.key = ""
        self.received: list[ReceivedRequest] = []
        self.listeners: list[Callable[[ReceivedRequest], None]] = []
        # The markers in a body that an answer to a side request repeats.
        self.traced: Callable[[str], list[str]] = lambda body: []
        self._turns: list[Turn] = []

    def start(self) -> None:
        # Imported here, so that a command that starts no model does not wait for uvicorn.
        from .web import WebServer

        self._server = WebServer(self.answer, self._socket)

    def stop(self) -> None:
        """Drop every connection, held replies included."""
        self._server.stop()

    def expect(self, turn: Turn) -> None:
        self._turns += turn.with_descendants()

    def find_turn(self, text: str) -> Turn | None:
        return next((turn for turn in reversed(self._turns) if turn.cue in text), None)

    def requests_for(self, turn: Turn) -> list[ReceivedRequest]:
        """The requests that carried this turn forward, side requests left out."""
        return [request for request in self.received if request.turn is turn and not request.side]

    def answer(self, received: ReceivedRequest) -> HttpReply:
        """Every request is recorded: deleted text in one that is refused has left the product too."""
        try:
            return self._choose(received)
        finally:
            for listener in self.listeners:
                listener(received)
            self.received.append(received)

    def _choose(self, received: ReceivedRequest) -> HttpReply:
        if received.unread:
            return _refuse(received, received.status, received.unread)
        if not any(self.key in value for value in (received.query, *received.headers.values())):
            return _refuse(received, 401, "Wrong API key.")
        body = received.body
        if found := look_up(received.method, received.path, body):
            return HttpReply(found)
        wire = format_for(received.path)
        if not wire or received.method != "POST":
            return _refuse(received, 404, "The scripted model does not serve this route.")
        try:
            request = wire.parse(received.path, json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return _refuse(received, 400, f"The body is not a request in the {wire.name} format.")
        move = next_move(request, body, self.dialect, self.find_turn, self.traced)
        received.turn, received.side = move.turn, move.side
        if (turn := move.turn) and turn.fails and not move.side and len(self.requests_for(turn)) < _FAILURES:
            return _refuse(received, 400, f"The request was rejected, near {turn.cue}.")
        received.replied = True
        return HttpReply(wire.stream(move.reply) if request.streamed else wire.whole(move.reply), move.hold)


def _refuse(received: ReceivedRequest, status: int, message: str) -> HttpReply:
    received.status = status
    return HttpReply({"error": {"message": message}})
