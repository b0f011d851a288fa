"""The watcher's notes. They lie in memory, where wipecheck reads them when it needs them."""

import marshal
import os
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

# `replace` leaves nothing of what was at the path; `blind` tells of something that could not be watched.
Kind = Literal["open", "write", "replace", "remove", "send", "blind"]
# Past these many bytes, only the place of a write or a send is noted.
_ROOM = {"write": 128 * 1024 * 1024, "send": 64 * 1024 * 1024}
# Each note follows its length, in so many bytes.
_LENGTH = 8


class JournalEntry(NamedTuple):
    kind: Kind
    # A path, an address, or the reason for `blind`.
    place: str
    data: bytes
    command_line: bytes
    # On the monotonic clock.
    at: float


class Journal:
    """One process adds, and another reads."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._room = dict(_ROOM)
        self._read = 0

    def add(self, kind: Kind, place: str, data: bytes = b"", command_line: bytes = b"") -> None:
        if data:
            self._room[kind] -= len(data)
            if kind == "send" and 0 > self._room[kind] >= -len(data):
                self.add("blind", f"more than {_ROOM[kind] >> 20} MiB were sent")
            data = data if self._room[kind] >= 0 else b""
        note = marshal.dumps((kind, place, data, command_line, time.monotonic()))
        os.writev(self._descriptor, [len(note).to_bytes(_LENGTH), note])

    def news(self) -> Iterator[JournalEntry]:
        # Opened anew, for a position of its own. The last note may be only half written.
        with open(f"/proc/self/fd/{self._descriptor}", "rb") as file:  # noqa: PTH123
            file.seek(self._read)
            while len(head := file.read(_LENGTH)) == _LENGTH:
                if len(note := file.read(size := int.from_bytes(head))) < size:
                    return
                self._read += _LENGTH + size
                yield JournalEntry(*marshal.loads(note))
