"""Holds each call that would change a file, until wipecheck lets it go ahead or fail."""

import marshal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# From a call's plain name and its paths to the number of an error, or 0 to let it go ahead.
Keeper = Callable[[str, list[str]], int]


class CallGate:
    """`line` leads to the sandbox's watcher."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._lock = threading.Lock()
        self._keeper: Keeper | None = None
        self._error: Exception | None = None
        self.in_use = False

    def use(self) -> None:
        """Only programs that start after this show every call."""
        if not self.in_use:
            self.in_use = True
            self._line.send(b"!")
            threading.Thread(target=self._serve, daemon=True).start()

    @contextmanager
    def kept_by(self, keeper: Keeper) -> Iterator[None]:
        """The keeper runs in another thread. What it raises is raised on the way out."""
        self._keeper, self._error = keeper, None
        try:
            yield
        finally:
            with self._lock:
                self._keeper = None
        if self._error:
            raise self._error

    def _serve(self) -> None:
        with suppress(OSError):
            while question := self._line.recv(1 << 16):
                name, *paths = marshal.loads(question)
                self._line.send(bytes([self._decide(name, paths)]))

    def _decide(self, name: str, paths: list[str]) -> int:
        with self._lock:
            try:
                return self._keeper(name, paths) if self._keeper else 0
            except Exception as error:
                self._keeper, self._error = None, error
                return 0
