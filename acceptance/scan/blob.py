"""Bytes that can be read at any offset, whether they are in memory or far too many for it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .limits import KIB

CHUNK = 512 * KIB
# The last two are for a file that has become a link or a pipe since it was listed.
READ_ONLY = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class Blob:
    __slots__ = ("_source", "_start", "path", "size")

    def __init__(self, source: bytes | int, size: int = 0, start: int = 0, path: str | None = None) -> None:
        """`source` is the bytes, or an open file of which `size` bytes from `start` count.

        `path` is set only for a whole file of the scanned tree, whose neighbours may say what is live.
        """
        self._source = source
        self._start = start
        self.size = size if isinstance(source, int) else len(source)
        self.path = path

    def read(self, offset: int, count: int) -> bytes:
        if not isinstance(self._source, int):
            return self._source[offset : offset + count]
        count = min(count, self.size - offset)
        return os.pread(self._source, count, self._start + offset) if count > 0 else b""

    def part(self, start: int, end: int) -> "Blob":
        end = max(start, min(end, self.size))
        if isinstance(self._source, int) and end - start > CHUNK:
            return Blob(self._source, end - start, self._start + start)
        return Blob(self.read(start, end - start))

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, CHUNK):
            yield self.read(offset, min(CHUNK, end - offset))


@contextmanager
def open_regular(path: Path) -> Iterator[Blob]:
    """Anything but a regular file counts as missing, and is not opened."""
    if not stat.S_ISREG(path.lstat().st_mode):
        raise FileNotFoundError(f"{path.name} is not a regular file")
    descriptor = os.open(path, READ_ONLY)
    try:
        yield Blob(descriptor, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)


class Positions:
    """Names offsets for a person: by line in text, by byte in anything else."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        head = blob.read(0, KIB)
        self._is_text = b"\0" not in head or head.startswith((b"\xff\xfe", b"\xfe\xff"))
        self._offset = 0
        self._line = 1

    def name(self, offset: int) -> str:
        if not self._is_text:
            return f"byte {offset}"
        passed = self._blob.chunks(min(offset, self._offset), max(offset, self._offset))
        # bytes.replace finds line ends with memchr, several times faster than bytes.count.
        lines = sum(len(chunk) - len(chunk.replace(b"\n", b"")) for chunk in passed)
        self._line += lines if offset > self._offset else -lines
        self._offset = offset
        return f"line {self._line}"
