"""Linux namespaces: a network with loopback alone, and private system temp folders.

Run as a script, it gives one command its private folders. It then has only the standard library.
"""

import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path

_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 0x1
_SET_CHILD_SUBREAPER = 36


def _libc(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _unshare(kind: int) -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        _libc("unshare", kind)
    except PermissionError:
        _libc("unshare", kind | _NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _enter_loopback_network() -> None:
    _unshare(_NEW_NETWORK)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))


def _enter_own_mounts() -> None:
    _unshare(_NEW_MOUNTS)
    _libc("mount", None, b"/", None, ctypes.c_ulong(_RECURSIVE | _SLAVE), None)


def _allowed(enter: Callable[[], None]) -> bool:
    """Try it in a child, since a namespace that was entered only halfway cannot be left."""
    if sys.platform != "linux":
        return False
    if (child := os.fork()) == 0:
        try:
            enter()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def seal_network() -> bool:
    """Confine this process and all that it starts to a loopback of their own. Call it before any thread."""
    if allowed := _allowed(_enter_loopback_network):
        _enter_loopback_network()
    return allowed


def private_mounts_allowed() -> bool:
    return _allowed(_enter_own_mounts)


def adopt_orphans() -> None:
    """Keep daemons that detach among this process's descendants, where they can be found."""
    if sys.platform == "linux":
        _libc("prctl", _SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def _exec_with_mounts(mounts: dict[str, str], command: list[str]) -> None:
    _enter_own_mounts()
    # Opened first: the early mounts hide the sources of the later ones.
    sources = {place: os.open(source, os.O_RDONLY) for place, source in mounts.items()}
    for place, source in sources.items():
        flags = ctypes.c_ulong(_BIND | _RECURSIVE)
        _libc("mount", f"/proc/self/fd/{source}".encode(), os.fsencode(place), None, flags, None)
    os.chdir(Path.cwd())
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        _exec_with_mounts(json.loads(sys.argv[1]), sys.argv[2:])
    except OSError as error:
        print(f"wipecheck: Cannot start {sys.argv[2]}: {error.strerror}.", file=sys.stderr)
        sys.exit(127)
