"""Remembers clean content, since a run scans one sandbox many times and most of it never changes.

It goes by content because a write through a memory map can leave a file's times as they were.
"""

from collections.abc import Callable

from .blob import Blob
from .formats.sqlite.pages import DATABASE_MAGIC
from .notes import Note

MOST_REMEMBERED = 100_000

# For each digest, the markers that the content is known not to hold.
_absent: dict[bytes, frozenset[str]] = {}


def search_unless_clean(
    blob: Blob, markers: frozenset[str], search: Callable[[Blob], list[Note]]
) -> list[Note]:
    if blob.read(0, len(DATABASE_MAGIC)) == DATABASE_MAGIC:
        # What a database holds depends on the files beside it.
        return search(blob)
    digest = _digest(blob)
    if digest in _absent and markers <= _absent[digest]:
        return []
    notes = search(blob)
    if not notes and len(_absent) < MOST_REMEMBERED and _digest(blob) == digest:
        _absent[digest] = markers
    return notes


def _digest(blob: Blob) -> bytes:
    from hashlib import sha256

    digest = sha256(b"%d;" % blob.size)
    for offset, chunk in blob.data_chunks(0, blob.size):
        digest.update(b"%d+%d;" % (offset, len(chunk)))
        digest.update(chunk)
    return digest.digest()
