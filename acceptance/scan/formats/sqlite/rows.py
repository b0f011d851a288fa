"""The live rows of a database, as SQLite itself reads them."""

import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from itertools import chain, compress, count
from typing import TYPE_CHECKING, NamedTuple

from ... import pieces
from ...blob import CHUNK
from ...encodings.runs import LONGER_THAN_UUID
from ...joined import Joined
from ...limits import KIB, MAX_VALUE_BYTES, TOO_LARGE
from ...matcher import has_opening
from ...notes import Note, Notes, under
from . import indexes
from .indexes import quoted

if TYPE_CHECKING:
    from ...search import Search

Row = tuple[bytes, ...]

_COLLATION = re.compile(r"""collate\s+["'`\[]?(\w+)""", re.IGNORECASE)
_COMPUTED_ON_READING = 2
# Any value as bytes. The first is quicker, but would leave the text of a UTF-16 database as that.
_AS_STORED = "CAST(ifnull({0}, '') AS BLOB)"
_AS_UTF8 = "CASE typeof({0}) WHEN 'blob' THEN {0} WHEN 'null' THEN '' ELSE CAST({0} AS TEXT) END"
# So many rows of one batch are joined to the next, for a marker in pieces.
_CARRIED_ROWS = 64


def search_rows(search: "Search", connection: sqlite3.Connection) -> list[Note]:
    """Raises sqlite3.Error if not even the schema can be read."""
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    connection.text_factory = bytes
    listed = connection.execute(
        "SELECT name, rootpage, coalesce(sql, '') FROM sqlite_master WHERE type = 'table'"
    )
    tables = [
        (name.decode(errors="replace"), root, sql.decode(errors="replace")) for name, root, sql in listed
    ]
    for name in {name.lower() for *_, sql in tables for name in _COLLATION.findall(sql)}:
        if name not in ("binary", "nocase", "rtrim"):
            # A table is only walked here, so any order will do for the product's own collation.
            connection.create_collation(name, lambda left, right: (left > right) - (left < right))
    notes = Notes()
    stored = ["sqlite_master"] + [name for name, root, _ in tables if root]
    for name, _, sql in tables:
        if index := indexes.recognise(name, sql):
            stored = [table for table in stored if table not in index.term_tables]
            try:
                notes.add(indexes.search_index(search, connection, index))
            except sqlite3.Error as error:
                notes.add([_failure(error, f"search index {name}")])
    for table in stored:
        try:
            _search_table(search, connection, table, notes)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            notes.add([_failure(error, f"table {table}")])
    return notes.to_list()


def _failure(error: Exception, place: str) -> Note:
    if isinstance(error, sqlite3.DataError):
        return Note(TOO_LARGE, "refused", (place,))
    return Note(f"SQLite says: {error}", "damaged", (place,))


def _search_table(search: "Search", connection: sqlite3.Connection, table: str, notes: Notes) -> None:
    described = connection.execute(f"PRAGMA table_xinfo({quoted(table)})").fetchall()
    if not described:
        raise sqlite3.DatabaseError(f"version {sqlite3.sqlite_version} cannot read the table's definition")
    columns = [
        column[1].decode(errors="replace") for column in described if column[6] != _COMPUTED_ON_READING
    ]
    (encoding,) = connection.execute("PRAGMA encoding").fetchone()
    values = ", ".join(map((_AS_STORED if encoding == b"UTF-8" else _AS_UTF8).format, map(quoted, columns)))
    taken = {name.lower() for name in columns}
    row_id = next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), "''")
    try:
        cursor = connection.execute(
            f"SELECT CAST({row_id} AS TEXT), {values} FROM {quoted(table)} NOT INDEXED"
        )
    except sqlite3.OperationalError:
        # A table WITHOUT ROWID. Its rows are counted in the order of its key.
        cursor = connection.execute(f"SELECT '', {values} FROM {quoted(table)}")
    rows: list[Row] = []
    rows_before = 0
    for batch in _batches(cursor):
        carried = [
            tuple(cell[-KIB:] for cell in row) for row in rows[-_CARRIED_ROWS:] if search.matcher.planted
        ]
        rows_before += len(rows) - len(carried)
        rows = carried + batch
        stretch = _Stretch(table, columns, rows, rows_before, len(carried))
        found = search.remembered(tuple(stretch), partial(stretch.search, search))
        notes.add(_without_rejoined_twice(found, notes))


class _Stretch(NamedTuple):
    """Rows in their order, each with its id in front. The first `carried` ended the stretch before."""

    table: str
    columns: list[str]
    rows: list[Row]
    rows_before: int
    carried: int

    def search(self, search: "Search") -> list[Note]:
        notes = Notes()
        cells = list(chain.from_iterable(self.rows[self.carried :]))
        del cells[:: len(self.columns) + 1]
        for index in _worth_a_look(search, cells):
            if found := search.within_value("", cells[index]):
                row, column = divmod(index, len(self.columns))
                notes.add(under(self._place(self.carried + row, column), found))
        for column in range(len(self.columns)) if search.matcher.planted else ():
            # A larger value is searched by itself.
            values = [row[column + 1] if len(row[column + 1]) <= CHUNK else b"" for row in self.rows]
            for note, first, _ in pieces.in_records(search.matcher, values):
                notes.add(under(self._place(first, column), [note]))
        return notes.to_list()

    def _place(self, row: int, column: int) -> str:
        name = self.rows[row][0].decode() or f"{self.rows_before + row + 1} in key order"
        return f"table {self.table}, column {self.columns[column]}, row {name}"


def _without_rejoined_twice(found: list[Note], earlier: Notes) -> Iterator[Note]:
    """Pieces within one value show in that value's own search, and again when its column is joined."""
    notes = [*earlier.to_list(), *found] if found else []
    within = {(note.subject, note.steps[0]) for note in notes if pieces.STEP in note.steps[2:]}
    return (n for n in found if n.steps[1:] != (pieces.STEP,) or (n.subject, n.steps[0]) not in within)


def _batches(cursor: sqlite3.Cursor) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    try:
        for row in cursor:
            batch.append(row)
            size += sum(map(len, row)) + 16 * len(row)
            if size > CHUNK:
                yield batch
                batch, size = [], 0
    except sqlite3.Error:
        yield batch
        raise
    if batch:
        yield batch


def _worth_a_look(search: "Search", cells: list[bytes]) -> list[int]:
    alone = list(compress(count(), map(has_opening, cells)))
    if max(map(len, cells), default=0) > CHUNK:
        alone += [index for index, cell in enumerate(cells) if len(cell) > CHUNK]
    # Those get their own look anyway, and a pass over text alone is the quickest.
    texts = cells.copy()
    for index in alone:
        texts[index] = b""
    joined = Joined(texts)
    hits = search.matcher.hits_in(joined.data, LONGER_THAN_UUID)
    return sorted({*alone, *joined.indexes_at([offset for offset, _ in hits])})
