"""Remembers results, since a run scans one sandbox many times and most of it never changes.

It goes by content because a write through a memory map can leave a file's times as they were.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from .blob import Blob, open_regular
from .formats.sqlite.pages import DATABASE_MAGIC, JOURNAL, MAIN, WAL
from .notes import Note

MOST_CLEAN, MOST_WITH_FINDINGS = 100_000, 2000

# For each digest, the markers that the content is known not to hold.
_absent: dict[bytes, frozenset[str]] = {}
_found: dict[tuple[bytes, frozenset[str]], list[Note]] = {}


def search_unless_known(
    blob: Blob, markers: frozenset[str], search: Callable[[Blob], list[Note]]
) -> list[Note]:
    is_database = bool(blob.path) and blob.read(0, len(DATABASE_MAGIC)) == DATABASE_MAGIC
    current = partial(database_digest, Path(blob.path or "")) if is_database else partial(_digest, blob)
    if (digest := current()) in _absent and markers <= _absent[digest]:
        return []
    if (digest, markers) in _found:
        return list(_found[digest, markers])
    notes = search(blob)
    # Findings in other files can depend on their neighbours, as Git's do.
    is_sound = all(note.is_finding and (is_database or _is_in_text(note)) for note in notes)
    if is_sound and current() == digest:
        if not notes and len(_absent) < MOST_CLEAN:
            _absent[digest] = markers
        elif notes and len(_found) < MOST_WITH_FINDINGS:
            _found[digest, markers] = list(notes)
    return notes


def _is_in_text(note: Note) -> bool:
    return len(note.steps) == 1 and note.steps[0].startswith("line ")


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
