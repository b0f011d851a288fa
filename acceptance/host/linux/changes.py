"""Tells whether a call is about to change a file, and which."""

import os
import stat

from .calls import Call

# The argument with the descriptor that is written to, and what the call goes by on every machine.
_ON_DESCRIPTORS = {
    **dict.fromkeys(
        ("write", "pwrite", "writev", "pwritev", "pwritev2", "sendfile", "fallocate"), (0, "write")
    ),
    **dict.fromkeys(("splice", "copy_file_range"), (2, "write")),
    **dict.fromkeys(("fsync", "fdatasync"), (0, "sync")),
    "ftruncate": (0, "truncate"),
}
# The arguments with each path and with the folder that it counts from.
_ON_PATHS: dict[str, list[tuple[int, int | None]]] = {
    **{name: [(0, None)] for name in ("open", "creat", "mkdir", "unlink", "rmdir", "truncate")},
    **{name: [(1, 0)] for name in ("openat", "openat2", "mkdirat", "unlinkat")},
    **{name: [(1, 0), (3, 2)] for name in ("renameat", "renameat2")},
    **{name: [(1, None)] for name in ("link", "symlink")},
    "rename": [(0, None), (1, None)],
    "linkat": [(3, 2)],
    "symlinkat": [(2, 1)],
}


def change_of(call: Call) -> list[str] | None:
    """The call's plain name, then its paths. None where it changes nothing, as a second `mkdir`."""
    if call.name in _ON_DESCRIPTORS:
        position, name = _ON_DESCRIPTORS[call.name]
        path = call.opened(call.arguments[position] & 0xFFFFFFFF)
        return [name, path] if _is_stored(path) and not path.endswith(" (deleted)") else None
    if call.name not in _ON_PATHS:
        return None
    arguments, root = call.arguments, f"/proc/{call.thread}/root"
    paths = [
        call.path(arguments[at], None if of is None else arguments[of]) for at, of in _ON_PATHS[call.name]
    ]
    paths = [_resolved(path.replace("/proc/self/", f"/proc/{call.thread}/")) for path in paths]
    found: os.stat_result | None
    try:
        found = os.lstat(root + paths[0])
    except PermissionError:
        # A process that forbids core dumps has closed that folder.
        found = os.lstat(paths[0]) if os.path.lexists(paths[0]) else None
    except OSError:
        found = None
    name = _name(call, found)
    return [name, *paths] if name and _is_stored(paths[-1]) else None


def _resolved(path: str) -> str:
    """The last part stays, since the call may be about a link itself."""
    folder, name = os.path.split(path.rstrip("/"))
    return os.path.normpath(f"{os.path.realpath(folder).rstrip('/')}/{name}")


def _name(call: Call, found: os.stat_result | None) -> str:
    name = "creat" if call.name == "creat" else call.name.removesuffix("2").removesuffix("at")
    if name in ("open", "creat"):
        flags = _flags(call)
        if found:
            return "truncate" if flags & os.O_TRUNC and found.st_size else ""
        return "create" if flags & os.O_CREAT else ""
    if bool(found) == (name in ("mkdir", "link", "symlink")):
        return ""
    return "rmdir" if name == "unlink" and found and stat.S_ISDIR(found.st_mode) else name


def _flags(call: Call) -> int:
    if call.name == "creat":
        return os.O_CREAT | os.O_TRUNC
    flags = call.arguments[1 if call.name == "open" else 2]
    return int.from_bytes(call.read(flags, 8), "little") if call.name == "openat2" else flags


def _is_stored(path: str) -> bool:
    kernels = path.startswith(("/proc/", "/sys/", "/dev/")) and not path.startswith("/dev/shm/")
    return path.startswith("/") and not kernels
