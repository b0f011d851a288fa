"""Starts mitmdump processes, through one launcher that has loaded mitmproxy for them all."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import TextIO

# By the variables that each was given. One ends when its socket closes, so at the latest with this process.
_launchers: dict[tuple[tuple[str, str], ...], tuple[subprocess.Popen[bytes], socket.socket]] = {}
_lock = threading.Lock()


def start_mitmdump(
    arguments: Sequence[str], markers: Sequence[str], environment: Mapping[str, str]
) -> tuple[TextIO, TextIO]:
    """Its input and its output. It ends when its input closes."""
    (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
    try:
        with _lock:
            socket.send_fds(_launcher(environment), [b"."], [its_input, its_output])
    finally:
        os.close(its_input)
        os.close(its_output)
    lines = os.fdopen(to_it, "w", encoding="utf-8")
    print(json.dumps({"arguments": arguments, "markers": markers}), file=lines, flush=True)
    return lines, os.fdopen(from_it, encoding="utf-8", errors="replace")


def _launcher(environment: Mapping[str, str]) -> socket.socket:
    key = tuple(environment.items())
    if key not in _launchers or _launchers[key][0].poll() is not None:
        ours, theirs = socket.socketpair()
        with theirs:
            launcher = subprocess.Popen(
                [sys.executable, "-P", "-m", "wipecheck.proxy.launcher"],
                env={**os.environ, **environment},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        _launchers[key] = launcher, ours
    return _launchers[key][1]
