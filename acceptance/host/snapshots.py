"""Copies of a sandbox in memory, and the way back to one."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import Stalled
from ..core.manifest import CASES_FOLDER
from ..core.places import OUTSIDE_FOLDER
from .disk import remove
from .sandbox import Sandbox

# Snapshots share their equal pieces.
_PIECE = 64 * 1024
_MOST_BYTES, _MOST_TRIES = 1 << 30, 50
_TOO_LARGE = (
    f"The sandbox's files are too large to be copied at each call: more than {_MOST_BYTES >> 30} GiB."
)


@dataclass(frozen=True)
class Item:
    """A file of any kind. The content of a symbolic link is where it leads."""

    mode: int
    pieces: tuple[bytes, ...]
    attributes: tuple[tuple[str, bytes], ...]
    # An earlier path that it is a hard link of.
    same_as: str
    modified: int = field(compare=False)

    @property
    def data(self) -> bytes:
        return b"".join(self.pieces)


# By path in the sandbox. A folder comes before what is in it.
Snapshot = dict[str, Item]
_Stamp = tuple[int, int, int, int]


class Snapshots:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._pieces: dict[bytes, bytes] = {}
        self._held = 0
        # Only files as they were put back: a further write through a memory map may leave the times alone.
        self._untouched: dict[_Stamp, Item] = {}

    def take(self) -> Snapshot:
        """Another thread's call may still be under way, so it reads until nothing has moved meanwhile."""
        for _ in range(_MOST_TRIES):
            with _as_stall(), suppress(FileNotFoundError):
                found = dict(self._walk())
                if sum(status.st_size for status in found.values()) > _MOST_BYTES:
                    raise Stalled(_TOO_LARGE)
                first: dict[int, str] = {}
                taken = {p: self._item(p, s, first.setdefault(s.st_ino, p)) for p, s in found.items()}
                if [*map(_stamp, found.values())] == [_stamp(status) for _, status in self._walk()]:
                    return taken
        raise Stalled("The sandbox's files kept changing by calls that cannot be watched.")

    def restore(self, wanted: Snapshot) -> None:
        """No program of the sandbox may be running."""
        now = self.take()
        outside = any(now.get(p) != wanted.get(p) for p in {*now, *wanted} if p.startswith(OUTSIDE_FOLDER))
        with self._sandbox.confinement.view_closed() if outside else nullcontext(), _as_stall():
            self._change(self.take() if outside else now, wanted)
        files = ((path, status) for path, status in self._walk() if stat.S_ISREG(status.st_mode))
        self._untouched = {_stamp(s): wanted[path] for path, s in files if path in wanted and s.st_nlink == 1}

    def _change(self, now: Snapshot, wanted: Snapshot) -> None:
        root = self._sandbox.path
        linked = {item.same_as for item in (*now.values(), *wanted.values())}
        for path, item in reversed(now.items()):
            stays_a_folder = path in wanted and stat.S_ISDIR(item.mode) and stat.S_ISDIR(wanted[path].mode)
            if not stays_a_folder and (item != wanted.get(path) or item.same_as or path in linked):
                remove(root / path)
        for path, item in wanted.items():
            if not os.path.lexists(root / path):
                _make(root, path, item)
        for path, item in reversed(wanted.items()):
            if stat.S_ISDIR(item.mode):
                (root / path).chmod(stat.S_IMODE(item.mode))
            os.utime(root / path, ns=(item.modified, item.modified), follow_symlinks=False)

    def _walk(self, folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
        for name in sorted(os.listdir(f"{self._sandbox.path}/{folder}")):  # noqa: PTH208
            if (path := folder + name) != CASES_FOLDER:
                yield path, (status := os.lstat(f"{self._sandbox.path}/{path}"))
                if stat.S_ISDIR(status.st_mode):
                    yield from self._walk(f"{path}/")

    def _item(self, path: str, status: os.stat_result, first: str) -> Item:
        if known := self._untouched.get(_stamp(status)):
            return known
        file, pieces, attributes = self._sandbox.path / path, [], []
        if stat.S_ISLNK(status.st_mode):
            pieces = [os.fsencode(file.readlink())]
        elif stat.S_ISREG(status.st_mode):
            with file.open("rb") as opened:
                pieces = [self._shared(piece) for piece in iter(lambda: opened.read(_PIECE), b"")]
        with suppress(OSError):
            names = sorted(n for n in os.listxattr(file, follow_symlinks=False) if n.startswith("user."))
            attributes = [(name, os.getxattr(file, name)) for name in names]
        same_as = first if first != path and stat.S_ISREG(status.st_mode) else ""
        return Item(status.st_mode, tuple(pieces), tuple(attributes), same_as, status.st_mtime_ns)

    def _shared(self, piece: bytes) -> bytes:
        self._held += len(piece) * (piece not in self._pieces)
        if self._held > _MOST_BYTES:
            raise Stalled(_TOO_LARGE)
        return self._pieces.setdefault(piece, piece)


@contextmanager
def _as_stall() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise Stalled(f"Cannot copy {error.filename}, or put it back: {error.strerror}.") from None


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _make(root: Path, path: str, item: Item) -> None:
    file = root / path
    if item.same_as:
        file.hardlink_to(root / item.same_as)
    elif stat.S_ISDIR(item.mode):
        file.mkdir()
    elif stat.S_ISLNK(item.mode):
        file.symlink_to(os.fsdecode(item.data))
    elif stat.S_ISREG(item.mode):
        file.write_bytes(item.data)
    else:
        # A pipe, a socket that nobody serves, or the view's mark for a removed file.
        os.mknod(file, item.mode)
    for name, value in item.attributes:
        os.setxattr(file, name, value)
    if stat.S_ISREG(item.mode):
        file.chmod(stat.S_IMODE(item.mode))
