"""A child process without a terminal: a server, or a command that runs to its end."""

import re
import secrets
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from ..core.errors import Stalled
from ..core.escapes import without_escapes
from .guardian import end
from .waiting import poll, wait_until

MAX_OUTPUT = 64 * 1024 * 1024
# Below the ports that systems hand out by themselves, which any socket may get while a server is down.
_PORTS = range(12_000, 32_000)
_tried_ports: set[int] = set()
_port_lock = threading.Lock()


def free_port() -> int:
    """For a server that has to keep its address over restarts. No port is given out twice."""
    with _port_lock:
        while len(_tried_ports) < len(_PORTS):
            # Drawn at each call: runs that are forks of one process would otherwise all try the same.
            if (port := secrets.choice(_PORTS)) not in _tried_ports:
                _tried_ports.add(port)
                with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                    return port
    raise Stalled("No port on loopback is free.")


@dataclass(frozen=True)
class Finished:
    status: int
    output: str


class Process:
    """Standard output and standard error are read as one text, and kept in memory only."""

    _STDIN, _STDERR = subprocess.DEVNULL, subprocess.STDOUT

    def __init__(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float
    ) -> None:
        try:
            self._child = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                stdin=self._STDIN,
                stdout=subprocess.PIPE,
                stderr=self._STDERR,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise Stalled(f"Cannot start {command[0]}: {error.strerror}.") from None
        self.pid = self._child.pid
        self._timeout = timeout
        self._output = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    @property
    def exit_status(self) -> int | None:
        """Negative for a signal."""
        return self._child.poll()

    @property
    def output(self) -> str:
        return without_escapes(self._output.decode(errors="replace"))

    def last_lines(self) -> str:
        return "\n".join(self.output.splitlines()[-30:])

    def wait_for(self, pattern: str, what: str) -> re.Match[str]:
        def printed() -> re.Match[str] | None:
            if not self.alive:
                ended = self.wait_exit()
                raise Stalled(
                    f"The process ended with status {ended.status} before {what}.", self.last_lines()
                )
            return re.search(pattern, self.output)

        return wait_until(printed, what, self._timeout, screen=self.last_lines)

    def wait_exit(self) -> Finished:
        try:
            wait_until(lambda: not self.alive, "a command to end", self._timeout, screen=self.last_lines)
        except Stalled:
            self.kill()
            raise
        # A daemon that it left behind may hold the pipe open for good.
        self._reader.join(1)
        return Finished(self._child.returncode, self.output)

    def stop(self) -> None:
        """Ask it to end, and insist at the deadline."""
        self._child.terminate()
        poll(lambda: not self.alive, self._timeout)
        self.kill()

    def kill(self) -> None:
        if self.alive:
            with suppress(psutil.Error):
                end([psutil.Process(self.pid)])
        self._child.wait()

    def _read(self) -> None:
        assert self._child.stdout
        read_tail(self._child.stdout, self._output, MAX_OUTPUT)


def read_tail(pipe: IO[bytes], tail: bytearray, most: int) -> None:
    """Read a pipe to its end and close it. `tail` has the last `most` bytes so far."""
    with pipe:
        while chunk := pipe.read(65536):
            tail.extend(chunk)
            del tail[:-most]
