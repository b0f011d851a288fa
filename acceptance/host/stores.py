"""Finds sessions' records in the two kinds of store that most products use."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..core.events import Record
from ..core.manifest import Session
from ..scan import open_copy
from ..scan.cache import database_digest
from ..scan.formats.sqlite.indexes import quoted
from ..scan.formats.sqlite.pages import DATABASE_MAGIC


def is_database(path: Path) -> bool:
    """By content. A link may lead out of the sandbox and a pipe may never end, so neither is opened."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return file.read(len(DATABASE_MAGIC)) == DATABASE_MAGIC
    return False


def tables(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Each stored table with its columns. Virtual tables may need a module that this SQLite lacks."""
    names = connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    ).fetchall()
    columns = "SELECT name FROM pragma_table_info(?)"
    return {name: [column for (column,) in connection.execute(columns, (name,))] for (name,) in names}


def files_named(sandbox: Path, paths: Iterable[Path], sessions: Sequence[Session]) -> list[Record]:
    """Those of the paths that have a session's id in their name."""
    return [
        Record(session=session.name, path=str(path.relative_to(sandbox)))
        for path in sorted(paths)
        for session in sessions
        if session.id in path.name
    ]


def rows_naming(
    sandbox: Path,
    databases: Iterable[Path],
    sessions: Sequence[Session],
    columns: Collection[str],
    *,
    is_record: Callable[[str], bool] = lambda table: True,
) -> list[Record]:
    """Every table, known or not, in which one of these columns holds a session's id or alias."""
    owners = {key: session.name for session in sessions for key in (*session.ids, *session.aliases)}
    found: set[tuple[str, str, str]] = set()
    for database in databases:
        with suppress(FileNotFoundError):
            keys = _keys_in(database, database_digest(database.resolve()), frozenset(columns))
            path = str(database.relative_to(sandbox))
            found |= {
                (owners[k], path, f"table {table}") for table, k in keys if k in owners and is_record(table)
            }
    return [Record(session=name, path=path, location=location) for name, path, location in sorted(found)]


@lru_cache(maxsize=64)
def _keys_in(database: Path, contents: bytes, columns: frozenset[str]) -> list[tuple[str, object]]:
    """Each table's values in these columns. `contents` spares an unchanged database another copy."""
    with open_copy(database) as connection:
        return [
            (table, key)
            for table, its_columns in tables(connection).items()
            for column in columns.intersection(its_columns)
            for (key,) in connection.execute(f"SELECT DISTINCT {quoted(column)} FROM {quoted(table)}")
        ]
