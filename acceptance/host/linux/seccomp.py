"""Seccomp user notification: a watcher sees each call that changes a file or sends, before it is made."""

# Every program starts through this module, and `socket` or `contextlib` would double the time that takes.
import _socket
import ctypes
import errno
import os
import struct

from .namespaces import libc

MACHINES = ("x86_64", "aarch64")
# Each has a value for each of the machines.
_ARCHITECTURE, _SECCOMP = (0xC000003E, 0xC00000B7), (317, 277)
_NUMBERS = {
    "write": (1, 64),
    "pwrite": (18, 68),
    "writev": (20, 66),
    "pwritev": (296, 70),
    "pwritev2": (328, 287),
    "open": (2, None),
    "openat": (257, 56),
    "creat": (85, None),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
}
# These bring no text that the journal could note, so they are watched only where every call counts.
FURTHER = {
    "truncate": (76, 45),
    "ftruncate": (77, 46),
    "fallocate": (285, 47),
    "fsync": (74, 82),
    "fdatasync": (75, 83),
    "rmdir": (84, None),
    "sendfile": (40, 71),
    "splice": (275, 76),
    "copy_file_range": (326, 285),
    "openat2": (437, 437),
}
_IO_URING_SETUP, _NO_NEW_PRIVILEGES = 425, 38
_LOAD, _IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLY, _KEEP_SPECULATION = 1, 8, 32, 4
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# An argument and its test. Event loops and SQLite's journals make countless writes of up to 8 bytes.
_ONLY_IF = {
    "open": (1, _IF_ANY_BIT, _WRITING),
    "openat": (2, _IF_ANY_BIT, _WRITING),
    "write": (2, _IF_ABOVE, 8),
    "pwrite": (2, _IF_ABOVE, 8),
}
_MACHINE = int(os.uname().machine == MACHINES[1])
NAMES = {number: name for name, numbers in (_NUMBERS | FURTHER).items() if (number := numbers[_MACHINE])}


def submit_to(watcher: str, *, every_call: bool) -> None:
    """Have this process and its descendants watched. If that is refused, the watcher learns it."""
    # Like every descriptor here, it is closed when the process becomes the command.
    line = _socket.socket(_socket.AF_UNIX)
    line.connect(f"\0{watcher}")
    spare = os.dup(line.fileno())
    # First a trial: under a filter that nobody listens to, every watched call would fail.
    line.send(struct.pack("i", spare))
    if not line.recv(1):
        return
    if listener := _install_filter(every_call):
        # Not a write, which would wait for the watcher that it is meant to call.
        os.dup2(listener, spare, inheritable=False)
        line.shutdown(_socket.SHUT_WR)
        line.recv(1)
    else:
        line.send(b"n")


def _install_filter(every_call: bool) -> int | None:
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    rules = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE[_MACHINE]), allow, (_LOAD, 0, 0, 0)]
    # What goes through io_uring is out of sight, and its users do without it where it is missing.
    rules += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    for number, name in NAMES.items():
        if name in FURTHER and not every_call:
            continue
        then = [notify]
        if name in _ONLY_IF and not (every_call and "write" in name):
            argument, test, value = _ONLY_IF[name]
            then = [(_LOAD, 0, 0, 16 + 8 * argument), (test, 0, 1, value), notify, allow]
        rules += [(_IF_EQUAL, 0, len(then), number), *then]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in [*rules, allow]))
    program, flags = (
        struct.pack("HP", len(rules) + 1, ctypes.addressof(code)),
        _NEW_LISTENER | _KEEP_SPECULATION,
    )
    for since_linux_5_19 in (_WAIT_KILLABLY, 0):
        try:
            libc("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
            return libc("syscall", _SECCOMP[_MACHINE], _SET_FILTER, flags | since_linux_5_19, program)
        except OSError:
            continue
    return None
