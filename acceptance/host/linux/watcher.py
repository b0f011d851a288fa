"""A helper process: it notes each call by which a sandbox's programs change a file or send."""

import errno
import json
import marshal
import os
import select
import socket
import struct
import sys
import time
from contextlib import suppress

from .calls import Call, take_listener
from .changes import change_of
from .journal import Journal, Kind
from .seccomp import FURTHER
from .sends import Sends

# What a call does to a path, and which arguments hold that path and the folder that it counts from.
_ON_PATHS: dict[str, tuple[Kind, int, int | None]] = {
    "open": ("open", 0, None),
    "openat": ("open", 1, 0),
    "mkdir": ("open", 0, None),
    "mkdirat": ("open", 1, 0),
    "creat": ("replace", 0, None),
    "rename": ("replace", 1, None),
    "renameat": ("replace", 3, 2),
    "renameat2": ("replace", 3, 2),
    "link": ("replace", 1, None),
    "linkat": ("replace", 3, 2),
    "symlink": ("replace", 1, None),
    "symlinkat": ("replace", 2, 1),
    "unlink": ("remove", 0, None),
    "unlinkat": ("remove", 1, 0),
}
# The caller has ended, or its call is about to fail anyway.
_HARMLESS = (errno.ESRCH, errno.ENOENT, errno.EBADF, errno.EFAULT, errno.ENOTSOCK)
# Calls, each with the moment at which it may go on.
Delayed = list[tuple[float, Call]]


def main() -> None:
    entrance_number, journal_number, gate_number, *surroundings = json.loads(sys.argv[1])
    entrance, journal = socket.socket(fileno=entrance_number), Journal(journal_number)
    try:
        _watch(entrance, journal, Sends(journal, *surroundings), socket.socket(fileno=gate_number))
    except Exception as error:
        journal.add("blind", f"the watcher failed ({error!r})")


def _watch(entrance: socket.socket, journal: Journal, sends: Sends, gate: socket.socket) -> None:
    ready, gated = select.poll(), False
    for descriptor in (sys.stdin, entrance, gate):
        ready.register(descriptor, select.POLLIN)
    delayed: Delayed = []
    while True:
        while delayed and delayed[0][0] <= time.monotonic():
            _serve(delayed.pop(0)[1], journal, sends)
        milliseconds = max(0, delayed[0][0] - time.monotonic()) * 1000 if delayed else None
        for number, events in ready.poll(milliseconds):
            if number == sys.stdin.fileno():
                return
            if number == entrance.fileno():
                _admit(entrance, ready, journal)
            elif number == gate.fileno():
                # From its first word on, wipecheck is asked about every change.
                gated = bool(gate.recv(1))
                ready.unregister(number)
            elif events & select.POLLIN:
                with suppress(FileNotFoundError):
                    call = Call(number)
                    if not gated or _passes(gate, call, journal, delayed):
                        _serve(call, journal, sends)
            else:
                delayed[:] = [each for each in delayed if each[1].listener != number]
                ready.unregister(number)
                os.close(number)


def _admit(entrance: socket.socket, ready: "select.poll", journal: Journal) -> None:
    with entrance.accept()[0] as line:
        user = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]
        try:
            if user == os.geteuid():
                ready.register(take_listener(line), select.POLLIN)
        except OSError as error:
            if error.errno not in (errno.ESRCH, errno.EBADF, errno.EPIPE, errno.ECONNRESET):
                journal.add("blind", f"a program could not be watched ({error.strerror})")


def _serve(call: Call, journal: Journal, sends: Sends) -> None:
    result = None
    try:
        if call.name in _ON_PATHS:
            _note_path(call, journal)
        elif "write" in call.name:
            _note_write(call, journal, sends)
        elif call.name not in FURTHER:
            result = sends.connect(call) if call.name == "connect" else sends.send(call)
    except Exception as error:
        _note_unreadable(call, error, journal)
    call.answer(result)


def _passes(gate: socket.socket, call: Call, journal: Journal, delayed: Delayed) -> bool:
    """False if wipecheck has it fail, or wait. Until that is decided, every watched call waits."""
    try:
        if not (change := change_of(call)):
            return True
        gate.send(marshal.dumps(change))
        failure, delay = marshal.loads(gate.recv(64))
    except Exception as error:
        _note_unreadable(call, error, journal)
        return True
    if failure:
        call.answer(-failure)
    elif delay:
        delayed.append((time.monotonic() + delay, call))
    return not (failure or delay)


def _note_unreadable(call: Call, error: Exception, journal: Journal) -> None:
    if getattr(error, "errno", None) not in _HARMLESS:
        journal.add("blind", f"a call of {call.name} could not be read ({type(error).__name__})")


def _note_path(call: Call, journal: Journal) -> None:
    kind, position, folder = _ON_PATHS[call.name]
    path = call.path(call.arguments[position], None if folder is None else call.arguments[folder])
    flags = call.arguments[position + 1] if call.name.startswith("open") else os.O_CREAT
    if flags & os.O_CREAT or os.access(path, os.F_OK):
        journal.add("replace" if flags & os.O_TRUNC else kind, path, b"", call.command_line())


def _note_write(call: Call, journal: Journal, sends: Sends) -> None:
    descriptor, address, size = call.arguments[:3]
    place, read = call.opened(descriptor), call.gather if "writev" in call.name else call.read
    if place in sends.peers:
        sends.note(sends.peers[place], read(address, size))
    elif place.startswith("/") and not place.startswith(("/dev/pts/", "/dev/null", "/dev/tty")):
        journal.add("write", place, read(address, size), call.command_line())
