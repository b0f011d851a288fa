"""Holds each call that would change a file, until wipecheck lets it go ahead or fail."""

import marshal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple


class Decision(NamedTuple):
    # The number of the error that the call is to fail with, or 0 to let it go ahead.
    error: int = 0
    # It waits so many seconds first, while other calls go on.
    delay: float = 0.0


# It gets a call's plain name and its paths.
Keeper = Callable[[str, list[str]], Decision]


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
                self._line.send(marshal.dumps(tuple(self._decide(name, paths))))

    def _decide(self, name: str, paths: list[str]) -> Decision:
        with self._lock:
            try:
                return self._keeper(name, paths) if self._keeper else Decision()
            except Exception as error:
                self._keeper, self._error = None, error
                return Decision()
