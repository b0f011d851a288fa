"""The watcher's side of seccomp user notification: it takes a listener, and reads and answers its calls."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress
from functools import lru_cache
from typing import BinaryIO

from .namespaces import libc
from .seccomp import NAMES

_PIDFD_GETFD = 438
_RECEIVE, _SEND, _SET_FLAGS, _CONTINUE, _SAME_CPU = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_LONGEST_READ, _LONGEST_PATH = 1024 * 1024, 4096
_BUFFER = ctypes.create_string_buffer(_LONGEST_READ)
_HERE = struct.pack("PN", ctypes.addressof(_BUFFER), _LONGEST_READ)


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
        self.name, self.arguments = NAMES[number], list[int](arguments)

    def answer(self, result: int | None) -> None:
        """Let it go ahead, or return this in its place. A negative result is an error's number."""
        reply = (0, 0, _CONTINUE) if result is None else (max(result, 0), min(result, 0), 0)
        with suppress(FileNotFoundError):
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self._id, *reply))

    def read(self, address: int, size: int) -> bytes:
        there = struct.pack("PN", address, min(size, _LONGEST_READ))
        return ctypes.string_at(_BUFFER, libc("process_vm_readv", self.thread, _HERE, 1, there, 1, 0))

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
        # The same few threads write again and again. An open file follows an exec, but not a reused id.
        try:
            return os.pread(_command_line_file(self.thread).fileno(), 4 * _LONGEST_PATH, 0)
        except ProcessLookupError:
            _command_line_file.cache_clear()
            return _command_line_file(self.thread).read(4 * _LONGEST_PATH)


@lru_cache(maxsize=32)
def _command_line_file(thread: int) -> BinaryIO:
    return open(f"/proc/{thread}/cmdline", "rb", buffering=0)


def _borrow(pid: int, descriptor: int) -> int:
    process = os.pidfd_open(pid)
    try:
        return libc("syscall", _PIDFD_GETFD, process, descriptor, 0)
    finally:
        os.close(process)
