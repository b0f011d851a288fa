"""Private copies of SQLite databases. Opening the original could checkpoint it and destroy residue."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...blob import Blob, open_regular
from ...temp import private_folder
from .pages import JOURNAL, JOURNAL_MAGIC, MAIN, WAL

COPY_ATTEMPTS = 60


@contextmanager
def open_copy(database: Path) -> Iterator[sqlite3.Connection]:
    with private_path([database.parent]) as copy:
        copy_database(database.resolve(), copy)
        with closing(connect(copy)) as connection:
            yield connection


@contextmanager
def private_path(outside: Sequence[Path]) -> Iterator[Path]:
    with private_folder(outside) as folder:
        yield folder / "copy"


def connect(copy: Path) -> sqlite3.Connection:
    journal = Path(f"{copy}{JOURNAL}")
    if journal.exists():
        with open_regular(journal) as blob:
            if blob.size > 16 and blob.read(blob.size - 8, 8) == JOURNAL_MAGIC:
                # It names a super-journal, a file elsewhere that SQLite would delete after the rollback.
                os.truncate(journal, blob.size - 8)
    connection = sqlite3.connect(copy)
    # Products bundle a newer SQLite. This skips definitions that ours cannot parse, instead of all tables.
    connection.execute("PRAGMA writable_schema = ON")
    # Or closing it would wait for the disk. If the schema is damaged, the caller's first query says so.
    with suppress(sqlite3.Error):
        connection.execute("PRAGMA synchronous = OFF")
    return connection


def write_file(blob: Blob, path: Path) -> None:
    """Holes stay holes."""
    with path.open("wb") as file:
        for offset, chunk in blob.data_chunks(0, blob.size):
            file.seek(offset)
            file.write(chunk)
        file.truncate(blob.size)


def copy_database(database: Path, copy: Path) -> None:
    """Copy the three files as they were at one moment, even while they are being written."""
    for attempt in range(COPY_ATTEMPTS):
        before = _state(database)
        for suffix in (MAIN, WAL, JOURNAL):
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            try:
                with open_regular(Path(f"{database}{suffix}")) as blob:
                    write_file(blob, Path(f"{copy}{suffix}"))
            except FileNotFoundError:
                if suffix == MAIN:
                    raise
        if _state(database) == before:
            return
        time.sleep(0.001 * attempt)
    raise OSError("the database kept changing while it was copied; scan it when its writer is idle")


def _state(database: Path) -> object:
    """What must be the same before and after a copy. Times alone are too coarse, so headers count too."""
    state: dict[str, tuple[bytes, int, int]] = {}
    for suffix, header_size in ((MAIN, 100), (WAL, 32), (JOURNAL, 28)):
        path = Path(f"{database}{suffix}")
        try:
            with open_regular(path) as blob:
                state[suffix] = (blob.read(0, header_size), blob.size, path.lstat().st_mtime_ns)
        except FileNotFoundError:
            continue
    if WAL in state and len(state[WAL][0]) == 32:
        # Until a WAL starts over, under a new header, it only grows. It is copied last, so it has every
        # page that a checkpoint wrote to the database meanwhile.
        return state[WAL][0]
    return state
