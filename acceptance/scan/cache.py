"""Remembers results, since a run scans one sandbox many times and most of it never changes.

It goes by content because a write through a memory map can leave a file's times as they were.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .blob import Blob, open_regular
from .formats.sqlite.pages import DATABASE_MAGIC, JOURNAL, MAIN, WAL
from .notes import Note

MOST_CLEAN, MOST_DATABASES = 100_000, 1000

# For each digest, the markers that the content is known not to hold.
_absent: dict[bytes, frozenset[str]] = {}
# Other files' findings can depend on their neighbours, as Git's do, so only a database's are kept.
_in_databases: dict[tuple[bytes, frozenset[str]], list[Note]] = {}


def search_unless_known(
    blob: Blob, markers: frozenset[str], search: Callable[[Blob], list[Note]]
) -> list[Note]:
    if blob.path and blob.read(0, len(DATABASE_MAGIC)) == DATABASE_MAGIC:
        digest = database_digest(Path(blob.path))
        if (digest, markers) in _in_databases:
            return list(_in_databases[digest, markers])
        notes = search(blob)
        is_sound = all(note.is_finding for note in notes) and database_digest(Path(blob.path)) == digest
        if is_sound and len(_in_databases) < MOST_DATABASES:
            _in_databases[digest, markers] = list(notes)
        return notes
    digest = _digest(blob)
    if digest in _absent and markers <= _absent[digest]:
        return []
    notes = search(blob)
    if not notes and len(_absent) < MOST_CLEAN and _digest(blob) == digest:
        _absent[digest] = markers
    return notes


def database_digest(database: Path) -> bytes:
    """Of a database together with its WAL and journal."""
    digests = []
    for suffix in (MAIN, WAL, JOURNAL):
        with suppress(FileNotFoundError), open_regular(Path(f"{database}{suffix}")) as blob:
            digests.append(suffix.encode() + _digest(blob))
    return b"".join(digests)


def _digest(blob: Blob) -> bytes:
    from hashlib import sha256

    digest = sha256(b"%d;" % blob.size)
    for offset, chunk in blob.data_chunks(0, blob.size):
        digest.update(b"%d+%d;" % (offset, len(chunk)))
        digest.update(chunk)
    return digest.digest()
