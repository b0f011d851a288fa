"""Ends everything that a run started, even when the run itself is killed.

Run as a script, it follows its parent's descendants until its standard input closes, then ends them.
"""

import os
import select
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil

TOKEN_VARIABLE = "WIPECHECK_RUN"


def end(processes: Iterable[psutil.Process]) -> None:
    """Kill these and their descendants. psutil signals none whose id has since been reused."""
    doomed = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running():
                doomed |= {process, *process.children(recursive=True)}
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def end_tagged(token: str) -> None:
    """Kill every process that inherited the run's token, until none is left to start another."""
    for _ in range(100):
        if not (tagged := list(_tagged(token))):
            return
        end(tagged)


def _tagged(token: str) -> Iterator[psutil.Process]:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(TOKEN_VARIABLE) == token:
                yield process


@contextmanager
def guarded(token: str) -> Iterator[None]:
    guardian = subprocess.Popen(
        [sys.executable, "-P", __file__, token],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        started = [child for child in psutil.Process().children(recursive=True) if child.pid != guardian.pid]
        end(started)
        end_tagged(token)
        psutil.wait_procs(started, timeout=2)
        guardian.kill()
        guardian.communicate()


def _guard(token: str) -> None:
    run = psutil.Process(os.getppid())
    # Following descendants catches those that clear their environment; the token catches the newest.
    started: list[psutil.Process] = []
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        with suppress(psutil.Error):
            descendants = [child for child in run.children(recursive=True) if child.pid != os.getpid()]
            if os.getppid() == run.pid:
                started = descendants
    # Some have files to remove before they end by themselves.
    psutil.wait_procs(started, timeout=0.2)
    end(started)
    end_tagged(token)


if __name__ == "__main__":
    _guard(sys.argv[1])
