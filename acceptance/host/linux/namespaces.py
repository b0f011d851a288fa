"""Linux namespaces: making them, joining them, and a network with loopback alone."""

import _socket
import ctypes
import fcntl
import os
import struct
import sys

# Each start of a product loads this module, and `typing` is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 0x1
_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *arguments: object) -> int:
    """Call a function of the C library. Numbers go as whole words, as variadic functions need."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_LIBC, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def unshare(kind: int) -> None:
    try:
        libc("unshare", kind)
    except PermissionError:
        _enter_user_namespace(kind)


def _enter_user_namespace(also: int = 0) -> None:
    user, group = os.geteuid(), os.getegid()
    libc("unshare", _NEW_USERS | also)
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in settings.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def join_mounts(pid: str) -> None:
    """See the files as that process does, from the same working folder."""
    folder, users, mounts = os.getcwd(), f"/proc/{pid}/ns/user", os.open(f"/proc/{pid}/ns/mnt", 0)
    if not os.path.samefile(users, "/proc/self/ns/user"):
        libc("setns", os.open(users, os.O_RDONLY), _NEW_USERS)
    libc("setns", mounts, NEW_MOUNTS)
    os.chdir(folder)


def _enter_loopback_network() -> None:
    unshare(_NEW_NETWORK)
    handle = _socket.socket()
    fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    handle.close()


def seal_network() -> bool:
    """Confine this process and all that it starts to a loopback of their own. Call it before any thread."""
    return _entered(_enter_loopback_network)


def pass_own_permissions() -> None:
    """Let this process read its user's files whatever their mode, as root can. Call it before any thread."""
    if os.geteuid():
        _entered(_enter_user_namespace)


def _entered(enter: "Callable[[], None]") -> bool:
    if sys.platform != "linux":
        return False
    # A child tries first, since a namespace that was entered only halfway cannot be left.
    if (child := os.fork()) == 0:
        try:
            enter()
            os._exit(0)
        finally:
            os._exit(1)
    if allowed := os.waitpid(child, 0)[1] == 0:
        enter()
    return allowed


def adopt_orphans() -> None:
    """Keep daemons that detach among this process's descendants, where they can be found."""
    if sys.platform == "linux":
        libc("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
