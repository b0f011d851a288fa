"""Standard output and standard error, made so that no reader, encoding or text can change a result."""

import io
import json
import os
import sys
from typing import Any, TextIO

import click

from .text import log_line


class _Outlet(io.FileIO):
    """Drops what cannot be written, so that a command still reaches its end and tidies up."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


def protect_streams() -> None:
    """From here on, no write to `sys.stdout` or `sys.stderr` raises."""
    sys.stdout, sys.stderr = _protected(sys.stdout), _protected(sys.stderr)


def lost_output() -> OSError | None:
    """Why standard output is incomplete. A reader that closed its pipe wanted no more, so that is no loss."""
    sys.stdout.flush()
    outlet = getattr(sys.stdout.buffer, "raw", None)
    error = outlet.error if isinstance(outlet, _Outlet) else None
    return None if isinstance(error, BrokenPipeError) else error


def echo(*lines: str, err: bool = False) -> None:
    """Print each text as exactly one line, whatever it holds. With `err`, on standard error.

    Example: `echo(f"Found in {path}")`.
    """
    click.echo("\n".join(map(log_line, lines)), err=err)


def echo_json(value: object, indent: int | None = None) -> None:
    """Print `value` as JSON in ASCII, which reads the same in every encoding.

    Example: `echo_json({"stage": "passed"})`.
    """
    echo(*json.dumps(value, indent=indent).split("\n"))


def _protected(stream: TextIO | None) -> TextIO:
    # Python gives None for a stream that was closed before it started.
    outlet = _Outlet(stream.fileno() if stream else os.open(os.devnull, os.O_WRONLY), "w", closefd=False)
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(outlet), encoding, "backslashreplace", line_buffering=True)
