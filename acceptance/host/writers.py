"""Works out, from the watcher's notes, which write put a marker into a file."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath

from .linux.journal import JournalEntry

# Of one file's writes between two scans. More would take too long to decode.
_MOST_DECODED = 200


class Writers:
    def __init__(self, markers_in: Callable[[bytes], set[str]]) -> None:
        self._markers_in = cache(markers_in)
        # For each path: what was done to it since it was last emptied or replaced.
        self._notes: dict[str, list[JournalEntry]] = defaultdict(list)
        self._known: dict[str, dict[str, list[JournalEntry]]] = defaultdict(dict)
        # When the last two scans began.
        self._scans = [-math.inf, -math.inf]

    def add(self, path: str, note: JournalEntry) -> None:
        if note.kind in ("replace", "remove"):
            self._notes.pop(path, None)
            self._known.pop(path, None)
        if note.kind != "remove":
            self._notes[path].append(note)
        if note.kind == "write" and path.endswith("-wal"):
            # A row is written to the WAL. Whoever moves it into the database later is not its author.
            self._notes[path.removesuffix("-wal")].append(note)

    def begin_scan(self) -> None:
        self._scans = [self._scans[1], time.monotonic()]

    def of(self, path: str, marker: str, since: float) -> list[JournalEntry]:
        """The first write that held the marker or, if none did, all that can have brought it.

        `since` is a moment before which nothing knew the marker.
        """
        if marker not in self._known[path]:
            self._known[path][marker] = self._suspects(path, marker, since)
        return self._known[path][marker]

    def _suspects(self, path: str, marker: str, since: float) -> list[JournalEntry]:
        notes, plain = self._notes[path], marker.encode()
        if first := next((note for note in notes if note.at >= since and plain in note.data), None):
            return [first]
        # The scan before this one did not find it here.
        recent = [note for note in notes if note.at >= self._scans[0]]
        writes = [note for note in recent if note.kind == "write"]
        if 1 < len(writes) <= _MOST_DECODED:
            writes = next(([note] for note in writes if marker in self._markers_in(note.data)), writes)
        folders = (self._notes.get(str(folder), [])[:1] for folder in PurePosixPath(path).parents)
        moves = [note for first_note in folders for note in first_note if note.kind == "replace"]
        return writes or recent or moves[:1]
