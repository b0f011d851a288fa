"""Bytes that can be read at any offset, whether they are in memory or far too many for it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .limits import KIB

CHUNK = 512 * KIB
# The first two are for a file that has become a link or a pipe since it was listed. No system has all three.
READ_ONLY = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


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
        return _pread(self._source, count, self._start + offset) if count > 0 else b""

    def part(self, start: int, end: int) -> "Blob":
        end = max(start, min(end, self.size))
        if isinstance(self._source, int) and end - start > CHUNK:
            return Blob(self._source, end - start, self._start + start)
        return Blob(self.read(start, end - start))

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, CHUNK):
            yield self.read(offset, min(CHUNK, end - offset))

    def extents(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch in this range that is not a hole. Holes read as zeros."""
        if not isinstance(self._source, int) or not hasattr(os, "SEEK_DATA") or end - start <= CHUNK:
            yield start, end
            return
        while extent := _next_extent(self._source, self._start + start, self._start + end):
            start = extent[1] - self._start
            yield extent[0] - self._start, start

    def data_chunks(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Like `chunks`, but with the offset of each, and without the holes."""
        for first, last in self.extents(start, end):
            yield from zip(range(first, last, CHUNK), self.chunks(first, last), strict=True)

    def data_size(self) -> int:
        """The size without the holes."""
        return sum(end - start for start, end in self.extents(0, self.size))

    def records(self, start: int, end: int, size: int) -> Iterator[int]:
        """Like `range(start, end, size)`, but without the records that lie wholly in a hole."""
        following = start
        for first, last in self.extents(start, end):
            for offset in range(max(following, first - (first - start) % size), last, size):
                yield offset
                following = offset + size


@contextmanager
def _keeping_position(descriptor: int) -> Iterator[None]:
    """A spool goes on writing to the file that is being read."""
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        yield
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def _seek_and_read(descriptor: int, count: int, offset: int) -> bytes:
    with _keeping_position(descriptor):
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, count)


_pread = os.pread if hasattr(os, "pread") else _seek_and_read


def _next_extent(descriptor: int, start: int, end: int) -> tuple[int, int] | None:
    if start >= end:
        return None
    try:
        with _keeping_position(descriptor):
            first = os.lseek(descriptor, start, os.SEEK_DATA)
            last = os.lseek(descriptor, first, os.SEEK_HOLE)
    except OSError as error:
        # Any other error is from a file system that cannot tell, so everything is read.
        return None if error.errno == errno.ENXIO else (start, end)
    if not start <= first < last:
        return start, end
    return (first, min(last, end)) if first < end else None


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
        passed = self._blob.data_chunks(min(offset, self._offset), max(offset, self._offset))
        # bytes.replace finds line ends with memchr, several times faster than bytes.count.
        lines = sum(len(chunk) - len(chunk.replace(b"\n", b"")) for _, chunk in passed)
        self._line += lines if offset > self._offset else -lines
        self._offset = offset
        return f"line {self._line}"
