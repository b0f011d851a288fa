"""The residue scanner: finds markers in a tree of files, whatever they are wrapped in."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from .blob import Blob, open_regular
from .limits import KIB
from .matcher import matcher_for
from .notes import markers_of
from .results import ScanFinding, ScanResult, Unreadable
from .search import Search
from .spool import Allowance
from .tree import scan

if TYPE_CHECKING:
    import sqlite3

__all__ = [
    "ScanFinding",
    "ScanResult",
    "Unreadable",
    "markers_in",
    "open_copy",
    "read_without_holes",
    "scan_tree",
]


def scan_tree(
    root: Path, markers: Iterable[str], *, skip: Iterable[Path] = (), planted: Iterable[str] = ()
) -> ScanResult:
    """Search every file, name and link under `root`, except the files and folders in `skip`.

    `markers` must be there in full. One that a run has `planted` also counts by either end, and in pieces.
    It works in the calling thread, and is safe to call while the tree is being written.
    """
    return scan(root, matcher_for(frozenset(markers), frozenset(planted)), skip=skip, remembers=True)


def markers_in(data: bytes, markers: Iterable[str] = (), *, planted: Iterable[str] = ()) -> set[str]:
    """The markers that these bytes hold, in any form that a scan would find."""
    search = Search(matcher_for(frozenset(markers), frozenset(planted)), Allowance(len(data), ()), {})
    return markers_of(search.layer(Blob(data)))


def read_without_holes(path: Path) -> bytes:
    """A regular file's bytes, with each hole cut to 4 KiB of zeros. Anything else is FileNotFoundError."""
    pieces, end = [], 0
    with open_regular(path) as blob:
        for offset, chunk in blob.data_chunks(0, blob.size):
            pieces += [bytes(min(offset - end, 4 * KIB)), chunk]
            end = offset + len(chunk)
        return b"".join([*pieces, bytes(min(blob.size - end, 4 * KIB))])


def open_copy(database: Path) -> AbstractContextManager["sqlite3.Connection"]:
    """Connect to a private copy of the database with its WAL and journal. The original is only read."""
    from .formats.sqlite import snapshot

    return snapshot.open_copy(database)
