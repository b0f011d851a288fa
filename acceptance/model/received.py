"""A request to the scripted model, as it arrived and as it is kept in the evidence."""

import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_to_bytes

from ..core.events import ModelRequest
from .script import Turn

_CREDENTIAL = re.compile(r"authorization|api-?key|cookie")
_KEY_IN_QUERY = re.compile(r"(?<![^&])(key=)[^&]*")
# Where one message or tool ends and the next begins.
_BETWEEN_OBJECTS = re.compile(r"(?<=\},)(?=\s?\{)")


@dataclass
class ReceivedRequest:
    method: str
    # Percent-decoded, unlike the query.
    path: str
    query: str = ""
    # By lower-case name. The values of a repeated header are joined with commas. Trailers count as headers.
    headers: dict[str, str] = field(default_factory=dict)
    # Decompressed, unless that failed.
    content: bytes = b""
    # Why part of the request could not be read.
    unread: str = ""
    status: int = 200
    # The model spoke: this was no refusal, list of models or count of tokens.
    replied: bool = False
    turn: Turn | None = None
    side: bool = True

    @property
    def body(self) -> str:
        return self.content.decode(errors="replace")

    def searchable(self) -> set[bytes]:
        """Every part of the request, both as sent and percent-decoded."""
        head = "\n".join([self.method, self.path, self.query, *map(": ".join, self.headers.items())])
        return {form for part in (head.encode(), self.content) for form in (part, unquote_to_bytes(part))}


class RequestLog:
    """Records requests whole. Each repeats the conversation so far, so a piece of body is written once."""

    def __init__(
        self,
        record: Callable[[ModelRequest], object],
        redact: Callable[[str], str],
        earlier: Iterable[ModelRequest] = (),
    ) -> None:
        self._record = record
        self._redact = redact
        written = [piece for request in earlier for piece in request.body if isinstance(piece, str)]
        self._numbers = {piece: number for number, piece in enumerate(written)}
        self._count = len(written)
        self._lock = threading.Lock()

    def add(self, received: ReceivedRequest, markers: Iterable[str]) -> None:
        # Redacted before it is cut, since a cut could fall within a secret.
        pieces = filter(None, _BETWEEN_OBJECTS.split(self._redact(received.body)))
        headers = {
            name: "***" if _CREDENTIAL.search(name) else text for name, text in received.headers.items()
        }
        with self._lock:
            self._record(
                ModelRequest(
                    route=received.path,
                    side=received.side,
                    markers=sorted(markers),
                    method=received.method,
                    query=unquote(_KEY_IN_QUERY.sub(r"\1***", received.query)),
                    headers=headers,
                    body=[self._once(piece) for piece in pieces],
                    unread=received.unread,
                    status=received.status,
                    replied=received.replied,
                )
            )

    def _once(self, piece: str) -> str | int:
        if piece in self._numbers:
            return self._numbers[piece]
        self._numbers[piece] = self._count
        self._count += 1
        return piece
