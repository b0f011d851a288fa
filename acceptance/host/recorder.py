"""Appends events to the log, from any thread."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ..core.background import defer
from ..core.errors import DiskFull
from ..core.events import Event
from ..core.history import Entry
from .disk import is_full


class Recorder:
    """Without a path, it keeps the events in memory only."""

    def __init__(
        self, path: Path | None, redact: Callable[[str], str], earlier: Iterable[Entry] = ()
    ) -> None:
        self.entries = list(earlier)
        self._path = path
        self._redact = redact
        self._lock = threading.Lock()

    def record(self, event: Event) -> None:
        with self._lock:
            event.at, event.line = event.at or time.time(), len(self.entries) + 1
            entry = {"event": type(event).__name__, **event.model_dump(mode="json")}
            text = self._redact(plain := json.dumps(entry))
            self.entries.append({**(entry if text == plain else json.loads(text)), "line": event.line})
            if self._path:
                self._append(self._path, text)

    def _append(self, path: Path, text: str) -> None:
        """A failure is deferred, since the caller may be a server's thread, which would swallow it."""
        try:
            if is_full(path):
                raise DiskFull
            with path.open("a", encoding="utf-8") as log:
                log.write(text + "\n")
        except (OSError, DiskFull) as error:
            # So that a torn line stays the last one.
            self._path = None
            defer(error)


def drop_torn_line(path: Path) -> None:
    """Cut off what a kill or a full disk left of a last line, so that the log can be appended to."""
    with path.open("r+b") as log:
        log.truncate(log.read().rfind(b"\n") + 1)
