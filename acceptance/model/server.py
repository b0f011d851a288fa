"""The scripted model: a loopback server that answers in place of a provider."""

import json
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass

from .actor import next_move
from .dialect import Dialect
from .formats import FORMATS
from .heard import Heard
from .lookups import look_up
from .script import Gate, Turn
from .wire import Json


@dataclass(frozen=True)
class Answer:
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
        self.heard: list[Heard] = []
        self.listeners: list[Callable[[Heard], None]] = []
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

    def requests_for(self, turn: Turn) -> list[Heard]:
        """The requests that carried this turn forward, side requests left out."""
        return [heard for heard in self.heard if heard.turn is turn and not heard.side]

    def answer(self, heard: Heard) -> Answer:
        """Every request is heard: deleted text in one that is refused has left the product too."""
        try:
            return self._choose(heard)
        finally:
            for listener in self.listeners:
                listener(heard)
            self.heard.append(heard)

    def _choose(self, heard: Heard) -> Answer:
        if heard.unread:
            return _refuse(heard, heard.status, heard.unread)
        if not any(self.key in value for value in (heard.query, *heard.headers.values())):
            return _refuse(heard, 401, "Wrong API key.")
        body = heard.body
        if found := look_up(heard.method, heard.path, body):
            return Answer(found)
        wire = next((wire for wire in FORMATS if re.search(wire.route, heard.path)), None)
        if not wire or heard.method != "POST":
            return _refuse(heard, 404, "The scripted model does not serve this route.")
        try:
            request = wire.parse(heard.path, json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return _refuse(heard, 400, f"The body is not a request in the {wire.name} format.")
        move = next_move(request, body, self.dialect, self.find_turn)
        heard.replied, heard.turn, heard.side = True, move.turn, move.side
        return Answer(wire.stream(move.reply) if request.streamed else wire.whole(move.reply), move.hold)


def _refuse(heard: Heard, status: int, message: str) -> Answer:
    heard.status = status
    return Answer({"error": {"message": message}})
