"""Helper processes that serve all the sandboxes of a run: the scanner, and the launcher of mitmdump.

Each has a socket for its standard input, and gets a pair of pipes over it for every request. It ends when
that socket closes, and so at the latest with this process.
"""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

import psutil

_running: dict[tuple[object, ...], tuple[psutil.Popen, socket.socket]] = {}
_lock = threading.Lock()


def connect(module: str, environment: Mapping[str, str] = {}) -> tuple[int, int]:
    """A descriptor to write a request to, and one to read the answer from. The server starts if it has to."""
    (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
    key = module, *environment.items()
    with _lock:
        if key not in _running or _running[key][0].poll() is not None:
            _running[key] = _start(module, environment)
        # If it has just ended, the answer is empty.
        with suppress(BrokenPipeError):
            socket.send_fds(_running[key][1], [b"."], [its_input, its_output])
    os.close(its_input)
    os.close(its_output)
    return to_it, from_it


def stop_servers() -> None:
    """Unlike a kill, this lets a scan that was cut short remove its copies of databases."""
    ending = []
    with _lock:
        while _running:
            _, (server, line) = _running.popitem()
            with suppress(psutil.Error):
                ending += [server, *server.children()]
            line.close()
    psutil.wait_procs(ending, timeout=0.5)


def _start(module: str, environment: Mapping[str, str]) -> tuple[psutil.Popen, socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        server = psutil.Popen(
            [sys.executable, "-P", "-m", module],
            env={**os.environ, **environment},
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    return server, ours
