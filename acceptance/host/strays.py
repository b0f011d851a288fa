"""With no view of its own, a product writes to the real disk. This searches the likely places, read-only."""

import os
import re
import stat
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..core.manifest import CASES_FOLDER
from ..core.places import OUTSIDE_FOLDER, SYSTEM_TEMP
from ..scan import ScanFinding, scan_tree

MOST_ENTRIES, LARGEST_FILE = 50_000, 64 * 1024 * 1024
# The scanner's copies of databases.
_OWN_COPIES = re.compile(r"wipecheck-[0-9a-f]{16}-[0-9a-f]{16}")


def temp_folders() -> list[Path]:
    return [Path(folder).resolve() for folder in (*SYSTEM_TEMP.values(), tempfile.gettempdir())]


def outward_links(sandbox: Path, run: Path) -> Iterator[Path]:
    """Where the sandbox's links lead, if that is outside the run directory."""
    for parent, folders, files in os.walk(sandbox):
        folders[:] = [name for name in folders if Path(parent, name) != sandbox / CASES_FOLDER]
        for link in filter(os.path.islink, (f"{parent}/{name}" for name in (*folders, *files))):
            if not (end := Path(os.path.realpath(link))).is_relative_to(run):
                yield end


class Strays:
    """Most files there are other people's, so one that cannot be searched is only counted."""

    def __init__(self) -> None:
        self.passed_over: set[Path] = set()
        self.cut_short = False

    def search(self, roots: Iterable[Path], since: float, markers: frozenset[str]) -> Iterator[ScanFinding]:
        """In the files at or under `roots` that changed after `since`. Paths are as in a view."""
        for path, status in self._changed(roots, since):
            if status.st_size > LARGEST_FILE:
                self.passed_over.add(path)
                continue
            findings, whole = _search(path, (status.st_size, status.st_ctime_ns), markers)
            self.passed_over.update([] if whole else [path])
            yield from findings

    def _changed(self, roots: Iterable[Path], since: float) -> Iterator[tuple[Path, os.stat_result]]:
        """The shallowest first. wipecheck's own output may be redirected to a file there."""
        waiting, visited = deque(map(str, roots)), {_identity(os.fstat(stream)) for stream in (1, 2)}
        while waiting and len(visited) < MOST_ENTRIES:
            with suppress(OSError):
                status = os.lstat(path := waiting.popleft())
                if _identity(status) in visited:
                    continue
                visited.add(_identity(status))
                if stat.S_ISREG(status.st_mode) and status.st_ctime >= since:
                    yield Path(path), status
                elif stat.S_ISDIR(status.st_mode) and path not in ("/proc", "/sys"):
                    names = os.listdir(path)  # noqa: PTH208
                    if not {"facts.json", "evidence"} <= set(names):
                        waiting += (f"{path.rstrip('/')}/{n}" for n in names if not _OWN_COPIES.fullmatch(n))
        self.cut_short |= bool(waiting)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


@lru_cache(maxsize=MOST_ENTRIES)
def _search(path: Path, state: object, markers: frozenset[str]) -> tuple[list[ScanFinding], bool]:
    """`state` spares an unchanged file another search."""
    found, folder = scan_tree(path, markers), f"{OUTSIDE_FOLDER}{path.parent}".rstrip("/")
    return [replace(each, path=f"{folder}/{each.path}") for each in found.findings], not found.unreadable
