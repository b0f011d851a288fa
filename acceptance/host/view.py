"""A sandbox's copy-on-write view of the file system, from wipecheck's side."""

import os
import pwd
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..core.places import OUTSIDE_FOLDER, SYSTEM_TEMP
from .disk import remove, unlock
from .helpers import start_helper

# The id that a user namespace shows for all that it does not know.
_UNMAPPED = 65534


class View:
    """Raises `OSError` where the system allows none.

    Only the sandbox and the `shared` folders are the real ones. `hints` are words that may name places
    where the product writes. `work` is a folder for the kernel, on the sandbox's file system.
    `sealed` says that the network is loopback alone.
    """

    def __init__(
        self, sandbox: Path, work: Path, shared: Sequence[Path], hints: Iterable[str], *, sealed: bool
    ) -> None:
        self.upper, self._work = sandbox / OUTSIDE_FOLDER, work
        for folder in (self.upper, work, *shared):
            folder.mkdir(parents=True, exist_ok=True)
        expected = set(_folders_named([*SYSTEM_TEMP.values(), *_own_folders(), *hints]))
        settings = [self.upper, tempfile.mkdtemp(dir=work), [sandbox, *shared], list(expected), sealed]
        self._holder, self._handles = start_helper("overlay", settings), list[int]()
        self.pid = self._holder.pid
        assert self._holder.stdout
        if (said := self._holder.stdout.readline()) != "\n":
            self.close()
            raise OSError(said.strip())
        # These keep the view open for `seen` when every process in it has ended.
        self._handles = [os.open(f"/proc/{self.pid}/{part}", os.O_RDONLY) for part in ("root", "ns/mnt")]

    def seen(self, path: Path) -> Path:
        """Where wipecheck can read what the product sees at this path."""
        return Path(f"/proc/self/fd/{self._handles[0]}{os.path.realpath(path)}")

    def is_seen_by(self, pid: int) -> bool:
        with suppress(OSError):
            mounts = Path(f"/proc/{pid}/ns/mnt").stat()
            return pid != self.pid and os.path.samestat(mounts, os.fstat(self._handles[1]))
        return False

    def refused(self, path: Path) -> bool:
        """Whether a write to this path failed in the view, though the real file system would allow it."""
        try:
            real = path if path.exists() else path.parent
            if not os.access(real, os.W_OK) or not (path.is_file() or (real != path and real.is_dir())):
                return False
            if os.statvfs(self.seen(real)).f_flag & os.ST_RDONLY:
                return True
            # In a user namespace, the kernel cannot copy up what belongs to another user or group.
            uncopied = (p for p in (real, *real.parents) if not os.path.lexists(f"{self.upper}{p}"))
            owners = {(status.st_uid, status.st_gid) for status in map(os.stat, uncopied)}
        except OSError:
            return False
        mine = (os.geteuid(), os.getegid())
        return any(_UNMAPPED in owner or (mine[0] != 0 and owner != mine) for owner in owners)

    def close(self) -> None:
        """Leaves only what the product wrote."""
        self._holder.communicate()
        for handle in self._handles:
            os.close(handle)
        remove(self._work)
        unlock(self.upper)
        for folder, _, _ in os.walk(self.upper, topdown=False):
            with suppress(OSError):
                if Path("/", Path(folder).relative_to(self.upper)).is_dir():
                    Path(folder).rmdir()


def _own_folders() -> Iterator[str]:
    yield from (str(Path.cwd()), f"/run/user/{os.geteuid()}", "/run/lock", os.environ.get("HOME", ""))
    with suppress(KeyError):
        yield pwd.getpwuid(os.geteuid()).pw_dir


def _folders_named(texts: Iterable[str]) -> Iterator[Path]:
    """The folder of every existing absolute path among these words and path lists."""
    for text in texts:
        for word in {text, text.partition("=")[2], *text.split(os.pathsep)}:
            if word.startswith("/") and os.access(word, os.F_OK):
                path = Path(word).resolve()
                if path.parts[1:2] not in [("proc",), ("sys",)]:
                    yield path if path.is_dir() else path.parent
