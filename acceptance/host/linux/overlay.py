"""A helper process: it mounts a copy-on-write view of the whole file system, and holds it open.

In a user namespace the kernel refuses to overlay a folder with a mount below it. So the root and all such
folders are rebuilt in memory, as a scaffold, and each folder in them gets an overlay of its own.
"""

import json
import os
import re
import shutil
import stat
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .namespaces import NEW_MOUNTS, libc, unshare

_BIND, _MOVE, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x2000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_RECURSIVE, _READ_ONLY = 442, 0x8000, struct.pack("4Q", 1, 0, 0, 0)
_ROOT, _PROCESSES, _DEVICES, _SHARED_MEMORY = map(Path, ("/", "/proc", "/dev", "/dev/shm"))
_KERNELS = (_PROCESSES, _DEVICES, Path("/sys"))
_RESOLVER_SETTINGS = Path("/etc/resolv.conf")
_LARGEST_COPY = 1024 * 1024


def main() -> None:
    upper, work, shared, expected, sealed = json.loads(sys.argv[1])
    try:
        unshare(NEW_MOUNTS)
        _mount("none", _ROOT, flags=_RECURSIVE | _PRIVATE)
        _View(Path(upper), Path(work)).enter(map(Path, shared), map(Path, expected), sealed=sealed)
        # This drops the capabilities that would keep other processes from joining.
        os.execv("/bin/sh", ["sh", "-c", "echo; read _"])
    except OSError as error:
        print(error.strerror)


class _View:
    def __init__(self, upper: Path, work: Path) -> None:
        self._upper, self._work, self._mounts = upper, work, _mount_points()
        self._above_mounts = {parent for point in self._mounts for parent in point.parents}
        self._memory = _made(work / "memory")
        _mount("tmpfs", self._memory, "tmpfs")
        self._scaffold, self._root = _made(self._memory / "scaffold"), _made(self._memory / "root")
        self._overlaid = [] if _SHARED_MEMORY.is_symlink() else list(filter(Path.is_dir, [_SHARED_MEMORY]))
        self._bound: list[Path] = []

    def enter(self, shared: Iterable[Path], expected: Iterable[Path], *, sealed: bool) -> None:
        """`shared` folders stay the real ones. In `expected` ones a product is likely to write."""
        self._rebuild(_ROOT)
        self._mirror([*self._overlaid, *expected])
        # These come before the root's, or the kernel would log that their upper folders are in use.
        layers = {folder: self._layer(folder, number) for number, folder in enumerate(self._overlaid)}
        _overlay(self._scaffold, self._upper, self._work / "root", self._root)
        for path in self._bound:
            with suppress(FileNotFoundError):
                _bind(path, _under(self._root, path), read_only=path != _PROCESSES)
        for folder, layer in layers.items():
            _mount(layer, _under(self._root, folder), flags=_MOVE)
        for device in _DEVICES.iterdir():
            if not device.is_symlink() and (device.is_socket() or device.name == "kmsg"):
                _bind(Path(os.devnull), _under(self._root, device))
        for folder in shared:
            _bind(folder, _under(self._root, folder))
        if sealed:
            self._shorten_name_lookups()
        # Not chroot, after which a product could make no user namespace of its own.
        os.chdir(self._root)
        libc("syscall", {"x86_64": 155}.get(os.uname().machine, 41), b".", b".")
        libc("umount2", b".", _DETACH)

    def _shorten_name_lookups(self) -> None:
        """No name server can answer. musl would wait five seconds for one, and hold up a program's exit."""
        with suppress(OSError):
            real, copy = _RESOLVER_SETTINGS.resolve(), self._memory / _RESOLVER_SETTINGS.name
            copy.write_bytes(real.read_bytes() + b"\noptions timeout:1\n")
            _bind(copy, _under(self._root, real), read_only=True)

    def _rebuild(self, folder: Path) -> None:
        entries = {path for path in self._mounts | self._above_mounts if path.parent == folder != path}
        with suppress(OSError):
            entries.update(folder.iterdir())
        for entry in entries:
            # What this user cannot look at, or has just vanished, is left out.
            with suppress(OSError):
                self._rebuild_entry(entry, _under(self._scaffold, entry))

    def _rebuild_entry(self, entry: Path, copy: Path) -> None:
        status, writable = entry.lstat(), os.access(entry, os.W_OK)
        if stat.S_ISLNK(status.st_mode):
            copy.symlink_to(entry.readlink())
        elif stat.S_ISREG(status.st_mode) and writable and status.st_size <= _LARGEST_COPY:
            shutil.copy2(entry, copy)
        elif stat.S_ISREG(status.st_mode):
            copy.touch()
            self._bound.append(entry)
        elif stat.S_ISDIR(status.st_mode):
            copy.mkdir()
            if entry in _KERNELS:
                self._bound.append(entry)
            elif entry in self._above_mounts:
                self._rebuild(entry)
            elif os.statvfs(entry).f_flag & os.ST_RDONLY or not os.access(entry, os.X_OK):
                self._bound.append(entry)
            else:
                self._overlaid.append(entry)

    def _mirror(self, folders: list[Path]) -> None:
        """Make their upper folders now: in a user namespace, the kernel cannot copy up another user's."""
        paths = {path for folder in folders for path in (folder, *folder.parents)}
        for path in sorted(paths, reverse=True):
            with suppress(OSError):
                status, copy = path.stat(), _made(_under(self._upper, path))
                # This user may own the copy, and is to have no more right to it than to the original.
                writable = stat.S_IWUSR * os.access(path, os.W_OK)
                copy.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IWUSR | 0o500 | writable)
                os.chown(copy, status.st_uid, status.st_gid)

    def _layer(self, folder: Path, number: int) -> Path:
        point = _made(self._memory / str(number))
        try:
            _overlay(folder, _under(self._upper, folder), self._work / str(number), point)
        except OSError:
            # Some file systems, such as FAT, take no overlay.
            with suppress(FileNotFoundError):
                _bind(folder, point, read_only=True)
                return point
            _bind(point, point)
        return point


def _mount_points() -> set[Path]:
    points = (line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    plain = (re.sub(rb"\\(\d{3})", lambda octal: bytes([int(octal[1], 8)]), point) for point in points)
    return {Path(os.fsdecode(point)) for point in plain}


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to(_ROOT)


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _mount(source: Path | str, point: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    libc("mount", os.fsencode(source), os.fsencode(point), kind.encode(), flags, options.encode())


def _bind(source: Path, point: Path, *, read_only: bool = False) -> None:
    _mount(source, point, flags=_BIND | _RECURSIVE)
    if read_only:
        libc("syscall", _MOUNT_SETATTR, -1, os.fsencode(point), _AT_RECURSIVE, _READ_ONLY, len(_READ_ONLY))


def _overlay(lower: Path, upper: Path, work: Path, point: Path) -> None:
    # By descriptor, since a path may hold a comma. Unless it is volatile, each unmount syncs the whole disk.
    folders = [os.open(folder, os.O_PATH) for folder in (lower, upper, _made(work))]
    layers = "lowerdir={},upperdir={},workdir={}".format(*(f"/proc/self/fd/{each}" for each in folders))
    try:
        _mount("overlay", point, "overlay", options=f"{layers},userxattr,index=off,volatile")
    finally:
        for folder in folders:
            os.close(folder)
