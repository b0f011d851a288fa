"""Cuts a large layer into overlapping windows, and spreads those of a very large one over the cores."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from ..core.cores import usable_cores
from .blob import CHUNK, Blob
from .limits import KIB, MIB

T = TypeVar("T")

# Longer than any pattern and than the shortest run that is tried, so a read boundary hides neither.
OVERLAP = KIB
WORTH_THREADS = 64 * MIB
# About a quarter of the work on a window holds the interpreter's lock.
MOST_THREADS = 4


class Window(NamedTuple):
    start: int
    data: bytes
    # So many of its first bytes were in the window before.
    known: int


def map_windows(function: Callable[[Window], T], blob: Blob) -> Iterator[T]:
    """The result for each window, in order. Holes are left out."""
    if blob.size < WORTH_THREADS:
        yield from map(function, _windows(blob))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    threads, waiting = min(usable_cores(), MOST_THREADS), deque[Future[T]]()
    with ThreadPoolExecutor(threads) as pool:
        for window in _windows(blob):
            waiting.append(pool.submit(function, window))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _windows(blob: Blob) -> Iterator[Window]:
    position = 0
    for first, last in blob.extents(0, blob.size):
        # A pattern may end in zeros, and so reach into the hole that follows.
        position, end = max(position, first), min(last + OVERLAP, blob.size)
        while position < end:
            known = min(position, OVERLAP)
            start, position = position - known, min(position + CHUNK, end)
            yield Window(start, blob.read(start, position - start), known)
