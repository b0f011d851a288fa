"""Seccomp user notification: a watcher sees each call that changes a file or sends, before it is made."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress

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
_IO_URING_SETUP, _PIDFD_GETFD, _NO_NEW_PRIVILEGES = 425, 438, 38
_LOAD, _IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLY, _KEEP_SPECULATION = 1, 8, 32, 4
_RECEIVE, _SEND, _SET_FLAGS, _CONTINUE, _SAME_CPU = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# An argument and its test. Event loops wake themselves with countless writes of up to 8 bytes.
_ONLY_IF = {
    "open": (1, _IF_ANY_BIT, _WRITING),
    "openat": (2, _IF_ANY_BIT, _WRITING),
    "write": (2, _IF_ABOVE, 8),
}
_MACHINE = int(os.uname().machine == MACHINES[1])
_NAMES = {number: name for name, numbers in (_NUMBERS | FURTHER).items() if (number := numbers[_MACHINE])}
_LONGEST_READ, _LONGEST_PATH = 1024 * 1024, 4096


def submit_to(watcher: str, *, every_call: bool) -> None:
    """Have this process and its descendants watched. If that is refused, the watcher learns it."""
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(f"\0{watcher}")
        spare = os.dup(line.fileno())
        # First a trial: under a filter that nobody listens to, every watched call would fail.
        line.send(struct.pack("i", spare))
        if not line.recv(1):
            return
        if listener := _install_filter(every_call):
            # Not a write, which would wait for the watcher that it is meant to call.
            os.dup2(listener, spare, inheritable=False)
            line.shutdown(socket.SHUT_WR)
            line.recv(1)
        else:
            line.send(b"n")


def take_listener(line: socket.socket) -> int:
    """The watcher's side of `submit_to`. Raises `OSError` if that process cannot be watched."""
    pid = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    spare = int.from_bytes(line.recv(4), "little")
    os.close(_borrow(pid, spare))
    line.send(b"y")
    if line.recv(1):
        raise OSError(errno.EPERM, "the kernel refused a seccomp filter")
    listener = _borrow(pid, spare)
    line.send(b"y")
    with suppress(OSError):
        fcntl.ioctl(listener, _SET_FLAGS, _SAME_CPU)
    return listener


class Call:
    """The next call on a listener. Its thread waits until `answer`."""

    def __init__(self, listener: int) -> None:
        notice = bytearray(80)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self.listener = listener
        self._id, self.thread, number, *arguments = struct.unpack("QI4xi12x6Q", notice)
        self.name, self.arguments = _NAMES[number], list[int](arguments)

    def answer(self, result: int | None) -> None:
        """Let it go ahead, or return this in its place. A negative result is an error's number."""
        reply = (0, 0, _CONTINUE) if result is None else (max(result, 0), min(result, 0), 0)
        with suppress(FileNotFoundError):
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self._id, *reply))

    def read(self, address: int, size: int) -> bytes:
        size = min(size, _LONGEST_READ)
        buffer = ctypes.create_string_buffer(size)
        here, there = struct.pack("PN", ctypes.addressof(buffer), size), struct.pack("PN", address, size)
        return ctypes.string_at(buffer, libc("process_vm_readv", self.thread, here, 1, there, 1, 0))

    def gather(self, vectors: int, count: int) -> bytes:
        """The bytes of an array of `iovec`."""
        return b"".join(self.read(*each) for each in struct.iter_unpack("PN", self.read(vectors, 16 * count)))

    def path(self, address: int, folder: int | None = None) -> str:
        """The path at this address, made absolute as the call would."""
        return self.absolute(self.read(address, _LONGEST_PATH).partition(b"\0")[0], folder)

    def absolute(self, path: bytes, folder: int | None = None) -> str:
        if path.startswith(b"/"):
            return os.fsdecode(path)
        if folder is None or ctypes.c_int(folder).value < 0:
            return f"{os.readlink(f'/proc/{self.thread}/cwd')}/{os.fsdecode(path)}"
        return f"{self.opened(folder)}/{os.fsdecode(path)}"

    def opened(self, descriptor: int) -> str:
        """What a descriptor stands for: a path, or a name such as `socket:[7]`."""
        try:
            return os.readlink(f"/proc/{self.thread}/fd/{descriptor}")
        except PermissionError:
            # A process that forbids core dumps has closed that folder.
            copy = self.borrow(descriptor)
            try:
                return os.readlink(f"/proc/self/fd/{copy}")
            finally:
                os.close(copy)

    def borrow(self, descriptor: int) -> int:
        """A copy of one of its descriptors, which the caller closes."""
        with open(f"/proc/{self.thread}/status", "rb") as file:
            status = file.read()
        return _borrow(int(status.partition(b"\nTgid:")[2].split()[0]), descriptor)

    def command_line(self) -> bytes:
        with open(f"/proc/{self.thread}/cmdline", "rb", buffering=0) as file:
            return file.read(4 * _LONGEST_PATH)


def _borrow(pid: int, descriptor: int) -> int:
    process = os.pidfd_open(pid)
    try:
        return libc("syscall", _PIDFD_GETFD, process, descriptor, 0)
    finally:
        os.close(process)


def _install_filter(every_call: bool) -> int | None:
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    rules = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE[_MACHINE]), allow, (_LOAD, 0, 0, 0)]
    # What goes through io_uring is out of sight, and its users do without it where it is missing.
    rules += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    for number, name in _NAMES.items():
        if name in FURTHER and not every_call:
            continue
        then = [notify]
        if name in _ONLY_IF and not (every_call and name == "write"):
            argument, test, value = _ONLY_IF[name]
            then = [(_LOAD, 0, 0, 16 + 8 * argument), (test, 0, 1, value), notify, allow]
        rules += [(_IF_EQUAL, 0, len(then), number), *then]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in [*rules, allow]))
    program, flags = (
        struct.pack("HP", len(rules) + 1, ctypes.addressof(code)),
        _NEW_LISTENER | _KEEP_SPECULATION,
    )
    for since_linux_5_19 in (_WAIT_KILLABLY, 0):
        with suppress(OSError):
            libc("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
            return libc("syscall", _SECCOMP[_MACHINE], _SET_FILTER, flags | since_linux_5_19, program)
    return None
