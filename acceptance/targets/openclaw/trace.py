"""A file-access trace of a running process and its descendants, by strace."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from ...host.entrypoint import find_program
from ...host.host import Host
from ...host.process import Process
from ...host.waiting import poll
from .checks.topic import Access, Trace

_CALL = re.compile(r"^(?:\[pid +\d+\] )?(\w+)\((.*)", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


def accesses(output: str, prefixes: tuple[str, ...]) -> list[Access]:
    """The calls that named a file whose name starts so, whether or not it existed."""
    return [
        Access(call=call, name=name)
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
