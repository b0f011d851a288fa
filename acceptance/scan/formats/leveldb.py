"""What LevelDB's logs and tables share: entries, of which only the newest for each key is live."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..blob import Blob, open_regular
from ..limits import TOO_EXPANSIVE
from ..notes import Note, Notes, as_remains, under
from ..spool import Exhausted

if TYPE_CHECKING:
    from ..search import Search


class LevelDbEntry(NamedTuple):
    key: bytes
    sequence: int
    # None for a deletion.
    value: bytes | None


# Yields the entries of a file, and a note for each part that cannot be read.
Entries = Callable[[Blob], Iterator[LevelDbEntry | Note]]


def search_entries(search: "Search", blob: Blob, entries: Entries) -> list[Note]:
    notes = Notes()
    holding: list[tuple[LevelDbEntry, list[Note]]] = []
    count = 0
    for entry in entries(blob):
        if isinstance(entry, Note):
            notes.add([entry])
            continue
        try:
            search.allowance.spend(len(entry.key) + len(entry.value or b""))
        except Exhausted:
            notes.add([Note(TOO_EXPANSIVE, "refused")])
            break
        count += 1
        found = search.within("in the key", Blob(entry.key), brief=True)
        found += search.within("", Blob(entry.value or b""), brief=True)
        if found:
            holding.append((entry._replace(value=None if entry.value is None else b""), found))
    if not holding:
        return notes.to_list()
    newest = dict.fromkeys((entry.key for entry, _ in holding), 0)
    searched = islice((entry for entry in entries(blob) if isinstance(entry, LevelDbEntry)), count)
    for other in (searched, _neighbours(blob.path)):
        for entry in other:
            if isinstance(entry, LevelDbEntry) and entry.key in newest:
                newest[entry.key] = max(newest[entry.key], entry.sequence)
    for entry, found in holding:
        is_live = entry.value is not None and entry.sequence == newest[entry.key]
        notes.add(under(f"LevelDB key {_shown(entry.key)}", found if is_live else as_remains(found)))
    return notes.to_list()


def _shown(key: bytes) -> str:
    return repr(key[:80])[2:-1]


def _neighbours(path: str | None) -> Iterable[LevelDbEntry | Note]:
    """The entries in the database's other files. One that cannot be read only leaves more as live."""

    from . import leveldb_log, leveldb_table

    if path is None or not os.path.lexists(Path(path).with_name("CURRENT")):
        return
    for file in Path(path).parent.iterdir():
        if file.stem.isdigit() and file != Path(path):
            with suppress(OSError), open_regular(file) as blob:
                if leveldb_table.footer_of(blob) is not None:
                    yield from leveldb_table.entries(blob)
                elif leveldb_log.is_log(blob):
                    yield from leveldb_log.entries(blob)
