"""A child process that is talked to a line at a time, over its standard input and output."""

import io
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from ..core.escapes import without_escapes
from .process import MAX_OUTPUT, Process, read_tail
from .waiting import poll

_MAX_ERRORS = 64 * 1024


class Pipe(Process):
    """Its `output` is standard output alone. `last_lines` are those of standard error."""

    _STDIN = _STDERR = subprocess.PIPE

    def __init__(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float
    ) -> None:
        # An empty one is the end. A line past `MAX_OUTPUT` comes in pieces.
        self.lines = SimpleQueue[bytes]()
        self._errors = bytearray()
        super().__init__(command, cwd, environment, timeout)
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()
        threading.Thread(target=self._await_exit, daemon=True).start()

    @property
    def errors(self) -> str:
        """The end of its standard error."""
        if not self.alive:
            self._error_reader.join(1)
        return without_escapes(self._errors.decode(errors="replace"))

    def last_lines(self) -> str:
        return "\n".join(line[-500:] for line in self.errors.splitlines()[-30:])

    def write(self, data: bytes) -> None:
        """That nobody reads it shows as the end of `lines`, or as an answer that never comes."""
        assert self._child.stdin
        with suppress(OSError, ValueError):
            while data:
                data = data[self._child.stdin.write(data) :]

    def hang_up(self, timeout: float) -> None:
        """End its input, which asks it to exit."""
        assert self._child.stdin
        self._child.stdin.close()
        poll(lambda: not self.alive, timeout)

    def kill(self) -> None:
        super().kill()
        self.hang_up(0)

    def _read(self) -> None:
        assert isinstance(self._child.stdout, io.RawIOBase)
        with io.BufferedReader(self._child.stdout) as pipe:
            while line := pipe.readline(MAX_OUTPUT):
                self._output += line
                del self._output[:-MAX_OUTPUT]
                self.lines.put(line)

    def _read_errors(self) -> None:
        assert self._child.stderr
        read_tail(self._child.stderr, self._errors, _MAX_ERRORS)

    def _await_exit(self) -> None:
        self._child.wait()
        # A daemon that it left behind may hold the pipe open for good.
        self._reader.join(1)
        self.lines.put(b"")
