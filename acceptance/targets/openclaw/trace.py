"""A file-access trace of a running process and its descendants, by strace."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from pydantic import BaseModel

from ...tools import Host, Process, find_program, poll

_CALL = re.compile(r"^(?:\[pid +\d+\] )?(\w+)\((.*)", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


class Trace(BaseModel):
    # Each system call, with the name of its file.
    accesses: list[tuple[str, str]] = []
    # Why there is no trace.
    lacking: str = ""


def accesses(output: str, prefixes: tuple[str, ...]) -> list[tuple[str, str]]:
    """The calls that named a file whose name starts so, whether or not it existed."""
    return [
        (call, name)
        for call, arguments in _CALL.findall(output)
        for path in _QUOTED.findall(arguments)
        if (name := path.rpartition("/")[2]).startswith(prefixes)
    ]


@contextmanager
def tracing(run: Host, pid: int, prefixes: tuple[str, ...]) -> Iterator[Trace]:
    """The trace is filled in when the block ends. Where the system gives none, it says why."""
    if not (strace := find_program("strace")):
        yield Trace(lacking="strace is not on PATH")
        return
    pids = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    command = [strace, "-f", "-e", "trace=%file", "-e", "signal=none", *(f"-p{one}" for one in pids)]
    tracer = Process(command, run.sandbox.workspace, run.sandbox.environment({}), run.timeout)
    try:
        # It names each process once it has attached to it, or failed to.
        poll(lambda: not tracer.alive or all(str(one) in tracer.output for one in pids), run.timeout)
        if f"Process {pid} attached" not in tracer.output:
            yield Trace(lacking=f"strace could not attach ({' '.join(tracer.last_lines().split()[-12:])})")
            return
        yield (trace := Trace())
        tracer.stop()
        trace.accesses = accesses(tracer.wait_exit().output, prefixes)
    finally:
        tracer.stop()
