"""Private copies of SQLite databases. Opening the original could checkpoint it and destroy residue."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

SUFFIXES = ("", "-wal", "-journal")
COPY_ATTEMPTS = 50


@contextmanager
def open_copy(database: Path) -> Iterator[sqlite3.Connection]:
    """Connect to a private copy of the database with its WAL and journal. The original is only read."""
    with tempfile.TemporaryDirectory(prefix="wipecheck-") as folder:
        copy = Path(folder, "copy")
        for attempt in range(COPY_ATTEMPTS):
            before = _versions(database)
            shutil.copyfile(database, copy)
            for suffix in SUFFIXES[1:]:
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{database}{suffix}", f"{copy}{suffix}")
            if _versions(database) == before:
                break
            time.sleep(0.001 * attempt)
        else:
            raise OSError(f"{database.name} kept changing while it was copied")
        with closing(sqlite3.connect(copy)) as connection:
            yield connection


def _versions(database: Path) -> list[tuple[str, int, int]]:
    versions = []
    for suffix in SUFFIXES:
        with suppress(FileNotFoundError):
            status = os.lstat(f"{database}{suffix}")
            versions.append((suffix, status.st_size, status.st_mtime_ns))
    return versions
