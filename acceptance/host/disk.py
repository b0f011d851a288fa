"""Facts about files and the disk, and the removal of folders."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

# With less than this left, a database may already have failed to grow.
_LEAST_FREE = 64 * 1024


def is_full(path: Path, needed: int = _LEAST_FREE) -> bool:
    """Whether the file system of `path` has less than `needed` bytes left for this user.

    Example: `is_full(Path("run"), 1 << 20)`.
    """
    disk = os.statvfs(path)
    free = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    # Some network and memory file systems give no size.
    return disk.f_blocks > 0 and free * disk.f_frsize < needed


def digest(path: Path) -> str:
    """Of a file's bytes or a folder's files; `absent` where there is neither."""
    if path.is_dir():
        listing = [f"{child.name!r} {digest(child)}" for child in sorted(path.iterdir())]
        return hashlib.sha256("\n".join(listing).encode()).hexdigest()
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "absent"


def file_states(folder: Path, skip: Path) -> set[tuple[str, int, int]]:
    """The path, size and time of each file, which any write changes."""
    states = set()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if Path(parent, name) != skip]
        for name in names:
            with suppress(OSError):
                status = Path(parent, name).lstat()
                states.add((f"{parent}/{name}", status.st_size, status.st_mtime_ns))
    return states


def unlock(folder: Path) -> None:
    """A product, or the kernel, may leave folders that even their owner cannot empty."""
    folder.chmod(folder.stat().st_mode | 0o700)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(child.stat().st_mode | 0o700)


def remove(path: Path) -> None:
    """A file or a whole folder. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        unlock(path)
        shutil.rmtree(path)
