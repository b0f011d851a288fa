"""Finds a session's id and its records in files and SQLite databases, by reading alone."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.events import Record
from ...core.manifest import SHORTEST_ID, UUID, Session, is_inherited
from ...core.places import OUTSIDE_FOLDER, fits
from ...host.stores import is_database, rows_naming, tables
from ...scan import open_copy, read_without_holes
from ...scan.formats.sqlite.indexes import quoted
from .schema import SessionsTable

ANYWHERE = ("home/*", "workspace/*", "tmp/*", "system-tmp/*")


class SessionStore:
    def __init__(
        self, sandbox: Path, declared: SessionsTable, markers_in: Callable[[bytes], set[str]]
    ) -> None:
        self._sandbox = sandbox
        self._declared = declared
        self._markers_in = markers_in
        # A record that has been emptied is still one.
        self._held_text: set[str] = set()

    def ids_beside(self, marker: str) -> set[str]:
        """The ids of the files and rows that hold this marker."""
        files, databases = self._survey()
        ids = {id for database in databases for id in self._ids_of_rows(database, marker)}
        holding = {path: data for path in files if marker in self._markers_in(data := self._read(path))}
        ids.update(id for path, data in holding.items() for id in self._ids_of_file(path, data))
        if ids or self._declared.id:
            return ids
        return {id for path in holding for id in _numbered_names(path)[-1:]}

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        files, databases = self._survey(self._declared.indexes)
        rows = rows_naming(
            self._sandbox,
            [self._sandbox / database for database in databases],
            sessions,
            ["id", *self._declared.id_columns],
            is_record=lambda table: table not in self._declared.tombstones,
        )
        owned = [(session, path) for path in files for session in self._owners(path, sessions)]
        return [Record(session=s.name, path=path) for s, path in owned if self._is_record(path)] + rows

    def _is_record(self, path: str) -> bool:
        """A lock, a pid file or a link may be named after a session too. Declared files need no proof."""
        if self._declared.records or _any_glob(path, self._declared.indexes):
            return True
        if path not in self._held_text and self._markers_in(self._read(path)):
            self._held_text.add(path)
        return path in self._held_text

    def _owners(self, path: str, sessions: Sequence[Session]) -> list[Session]:
        declared = self._declared
        data = self._read(path) if declared.id or declared.records else b""
        if ids := self._ids_of_file(path, data):
            owners = [session for session in sessions if session.id in ids]
            if owners or declared.id:
                return owners
        # Some products shorten the id in a file's name.
        length = SHORTEST_ID if declared.records and not ids else None
        named = [s for s in sessions if names(path, s.id) or names(Path(path).name, s.id[:length])]
        if named or not declared.records:
            return named
        # A write after the delete can bring a file back without the header that held its id.
        held = self._markers_in(data)
        return [session for session in sessions if held.intersection(own_markers(session))]

    def _ids_of_file(self, path: str, data: bytes) -> list[str]:
        """In a path the last id counts, since a sub-agent's file may lie in its parent's folder."""
        pattern = self._declared.id
        if pattern is None:
            return UUID.findall(path)[-1:]
        return pattern.findall(path)[-1:] or pattern.findall(data.decode(errors="replace"))

    def _ids_of_rows(self, database: str, marker: str) -> Iterator[str]:
        with suppress(FileNotFoundError), open_copy(self._sandbox / database) as connection:
            for table, columns in tables(connection).items():
                holds = " OR ".join(f"instr(CAST({quoted(column)} AS TEXT), :marker)" for column in columns)
                for column in set(columns) & set(self._declared.id_columns):
                    query = f"SELECT DISTINCT {quoted(column)} FROM {quoted(table)} WHERE {holds}"
                    yield from (str(id) for (id,) in connection.execute(query, {"marker": marker}) if id)

    def _survey(self, also: Sequence[str] = ()) -> tuple[list[str], list[str]]:
        """The plain files and the databases where sessions may be, as paths in the sandbox."""
        globs = [*(self._declared.records or ANYWHERE), *also]
        # Each glob starts with one of the sandbox's own folders, so other sandboxes are never entered.
        paths = [
            os.path.relpath(Path(parent, entry), self._sandbox)
            for folder in {OUTSIDE_FOLDER, *(glob.partition("/")[0] for glob in globs)}
            if not (self._sandbox / folder).is_symlink()
            for parent, _, entries in os.walk(self._sandbox / folder)
            for entry in entries
        ]
        excluded = [*self._declared.tombstones, "*-wal", "*-shm", "*-journal"]
        wanted = sorted(path for path in paths if _any_glob(path, globs) and not _any_glob(path, excluded))
        databases = [path for path in wanted if is_database(self._sandbox / path)]
        return [path for path in wanted if path not in databases], databases

    def _read(self, path: str) -> bytes:
        """A link may lead out of the sandbox and a pipe may never end, so only their names count."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return read_without_holes(self._sandbox / path)
        return b""


def names(text: str, id: str) -> bool:
    """As a whole word, so that session 1 is not found in session 12."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])", text))


def own_markers(session: Session) -> list[str]:
    """A fork's inherited text is in its source too."""
    return [marker for channel, marker in session.markers.items() if not is_inherited(channel)]


def _numbered_names(path: str) -> list[str]:
    stems = [part.partition(".")[0] for part in path.split("/")]
    return [stem for stem in stems if re.search(r"\d", stem)]


def _any_glob(path: str, globs: Collection[str]) -> bool:
    return any(fits(path, glob) for glob in globs)
