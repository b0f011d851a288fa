"""Searches a private copy of a database: first its bytes, then its rows."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...blob import Blob, open_regular
from ...limits import EXPANSION_RATIO
from ...notes import Note, Reading, without_damage
from .pages import JOURNAL, JOURNAL_MAGIC, MAIN, WAL, Pages, orphan_page_size, page_size_of
from .remains import Remains
from .rows import search_rows
from .snapshot import connect, copy_database, private_path, write_file

if TYPE_CHECKING:
    from ...search import Search


def read_database(search: "Search", blob: Blob, start: int) -> Reading | None:
    header = blob.read(start, 100)
    if not (page_size := page_size_of(header)):
        return Reading(0, [Note("the SQLite header is corrupt", "damaged")]) if start == 0 else None
    end = start + page_size * int.from_bytes(header[28:32]) if start else blob.size
    if not start < end <= blob.size:
        return None
    with private_path(search.allowance.roots) as copy:
        if blob.path and start == 0:
            copy_database(Path(blob.path), copy)
        else:
            database = blob.part(start, end)
            search.allowance.spend(database.data_size())
            write_file(database, copy)
        notes = _search_copy(search, copy, page_size)
    if start and any(note.kind == "damaged" for note in notes):
        # Journals and memory dumps hold a first page without the rest.
        return Reading(start, without_damage(notes))
    return Reading(end, notes, leaves_nothing=end == blob.size)


def _search_copy(search: "Search", copy: Path, page_size: int) -> list[Note]:
    with ExitStack() as stack:
        files = {}
        for suffix in (MAIN, WAL, JOURNAL):
            with suppress(FileNotFoundError):
                files[suffix] = stack.enter_context(open_regular(Path(f"{copy}{suffix}")))
        beside = sum(files[side].data_size() for side in files if side != MAIN)
        search.allowance.left += EXPANSION_RATIO * beside
        remains = Remains(search, Pages(files, page_size))
        try:
            with closing(connect(copy)) as connection:
                rows = search_rows(search, connection)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            rows = [Note(f"SQLite says: {error}", "damaged")]
    return rows + [n._replace(side_file=file) for file, notes in remains.notes(rows).items() for n in notes]


def read_orphan(search: "Search", blob: Blob) -> Reading | None:
    """Without its database, all of a WAL or a journal is left over."""
    file = JOURNAL if blob.read(0, 8) == JOURNAL_MAGIC else WAL
    if not (page_size := orphan_page_size(file, blob)):
        return None
    return Reading(blob.size, Remains(search, Pages({file: blob}, page_size)).notes([])[file])
