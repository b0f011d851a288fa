"""The scripted model: a loopback server that answers in place of a provider."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from .actor import Move, next_move
from .dialect import Dialect
from .formats import FORMATS
from .script import Turn
from .wire import Json, WireFormat

MAX_BODY = 64 * 1024 * 1024


@dataclass(frozen=True)
class Heard:
    """A request as it arrived. It holds text, so it stays in memory."""

    path: str
    headers: dict[str, str]
    body: str
    turn: Turn | None = None
    side: bool = True


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, dialect: Dialect, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.dialect = dialect
        # When set, a request that carries it in no header is refused.
        self.key = ""
        self.heard: list[Heard] = []
        self.listeners: list[Callable[[Heard], None]] = []
        self._turns: list[Turn] = []

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def expect(self, turn: Turn) -> None:
        self._turns += turn.with_descendants()

    def find_turn(self, text: str) -> Turn | None:
        return next((turn for turn in reversed(self._turns) if turn.cue in text), None)

    def requests_for(self, turn: Turn) -> list[Heard]:
        """The requests that carried this turn forward, side requests left out."""
        return [heard for heard in self.heard if heard.turn is turn and not heard.side]

    def hear(self, heard: Heard) -> None:
        for listener in self.listeners:
            listener(heard)
        self.heard.append(heard)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A product that hangs up in mid-reply is no error here."""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", -1))
        if not 0 <= length <= MAX_BODY:
            return self._refuse(413, f"Send a Content-Length of at most {MAX_BODY} bytes.")
        body = self.rfile.read(length).decode(errors="replace")
        path = urlsplit(self.path).path
        headers = {name.lower(): value for name, value in self.headers.items()}
        wire = next((wire for wire in FORMATS if re.search(wire.route, path)), None)
        try:
            request = wire.parse(path, json.loads(body)) if wire else None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            request = None
        if not (wire and request):
            # Still heard: deleted text in a request that cannot be answered has left the product too.
            self.server.hear(Heard(path, headers, body))
            return self._refuse(400 if wire else 404, "The scripted model does not know this request.")
        if not any(self.server.key in value for value in headers.values()):
            return self._refuse(401, "Wrong API key.")
        move = next_move(request, body, self.server.dialect, self.server.find_turn)
        self.server.hear(Heard(path, headers, body, move.turn, move.side))
        if request.streamed:
            return self._stream(wire, move)
        self._hold(move)
        return self._send(200, wire.whole(move.reply))

    def do_GET(self) -> None:
        self._refuse(404, "The scripted model answers POST only.")

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is for progress."""

    def _stream(self, wire: WireFormat, move: Move) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        opening, *rest = wire.stream(move.reply)
        self.wfile.write(opening.encode())
        self._hold(move)
        self.wfile.write("".join(rest).encode())

    def _hold(self, move: Move) -> None:
        if move.hold:
            move.hold.reached.set()
            move.hold.released.wait()

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, {"error": {"message": message}})

    def _send(self, status: int, data: Json) -> None:
        body = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
