"""Tells which snapshots a product cannot tell apart, and which differ in what they hold of the sessions."""

import hashlib
import os
import sqlite3
import stat
from collections.abc import Collection, Hashable
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..scan.formats.sqlite.indexes import quoted
from ..scan.formats.sqlite.pages import DATABASE_MAGIC, FRAME_HEADER, JOURNAL, MAIN, WAL, WAL_HEADER
from ..scan.formats.sqlite.snapshot import connect, private_path
from .snapshots import Item, Snapshot
from .stores import tables

_SHARED_MEMORY = "-shm"


class State(NamedTuple):
    """`exact` has every file. `rough` has the words in each, the locks, and what was removed or emptied."""

    exact: frozenset[Hashable]
    rough: frozenset[Hashable]


class States:
    """A database counts by its rows, since most writes to it only lead up to a commit.

    `words` are the sessions' ids and markers.
    """

    def __init__(self, base: Snapshot, words: Collection[str], sandbox: Path) -> None:
        self._base, self._sandbox = base, sandbox
        self._words = [word.encode() for word in words]
        self._rows, self._held = cache(self._read_rows), cache(self._words_in)

    def of(self, snapshot: Snapshot) -> State:
        exact: set[Hashable] = set()
        rough: set[Hashable] = set()
        databases = {
            path: rows
            for path, item in snapshot.items()
            if item.pieces[:1] and item.pieces[0].startswith(DATABASE_MAGIC)
            if (rows := self._rows(item, _committed(snapshot.get(path + WAL)), snapshot.get(path + JOURNAL)))
        }
        parts = {path + suffix for path in databases for suffix in (MAIN, WAL, JOURNAL, _SHARED_MEMORY)}
        for path, item in snapshot.items():
            held = self._held(os.fsencode(path)).union(*map(self._held, item.pieces))
            # Old pages are no rows, but their text can be recovered.
            exact.add((path, held if path in parts else item))
            if held and path not in parts:
                rough.add((path, held))
            # A lock that is left behind holds no text, but can keep a product from starting.
            if "lock" in (name := path.rpartition("/")[2]).lower():
                rough.add(name)
        for path, (digest, by_table) in databases.items():
            exact.add((path, digest))
            rough.update((path, *table) for table in by_table)
        filled = (path for path, item in self._base.items() if item.pieces and stat.S_ISREG(item.mode))
        emptied = (path for path in filled if not (path in snapshot and snapshot[path].pieces))
        rough.update(path for path in emptied if not path.endswith((WAL, JOURNAL, _SHARED_MEMORY)))
        return State(frozenset(exact), frozenset(rough))

    def _words_in(self, data: bytes) -> frozenset[bytes]:
        return frozenset(word for word in self._words if word in data)

    def _read_rows(self, *files: Item | None) -> tuple[bytes, list[tuple[str, frozenset[bytes]]]] | None:
        """Their digest, and the words in each table that has any. None where they cannot be read."""
        digest, by_table = hashlib.sha256(), []
        with private_path([self._sandbox]) as copy:
            for suffix, item in zip((MAIN, WAL, JOURNAL), files, strict=True):
                if item:
                    Path(f"{copy}{suffix}").write_bytes(item.data)
            try:
                with closing(connect(copy)) as connection:
                    names, connection.text_factory = list(tables(connection)), bytes
                    for table in ["sqlite_master", *names]:
                        rows = repr(connection.execute(f"SELECT * FROM {quoted(table)}").fetchall()).encode()
                        digest.update(rows)
                        by_table += [(table, held)] if (held := self._words_in(rows)) else []
            except sqlite3.Error:
                return None
        return digest.digest(), by_table


def _committed(wal: Item | None) -> Item | None:
    """A WAL up to its last commit, so that its database is read once for each transaction, not each write."""
    if not wal or len(data := wal.data) < WAL_HEADER:
        return None
    size, salts, end = FRAME_HEADER + int.from_bytes(data[8:12]), data[16:24], WAL_HEADER
    for start in range(WAL_HEADER, len(data) - size + 1, size):
        if data[start + 8 : start + 16] == salts and any(data[start + 4 : start + 8]):
            end = start + size
    return replace(wal, pieces=(data[:end],))
