"""A progress bar on standard error, once a scan has taken a second and only on a terminal."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY, INTERVAL = 1.0, 0.25


class _Bar:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._done = 0
        self.shown: Progress | None = None

    def advance(self, files: int) -> None:
        self._done += files

    def draw(self, *_: object) -> None:
        self.shown = self.shown or self._show()
        self.shown.update(self.shown.task_ids[0], completed=self._done, refresh=True)
        signal.setitimer(signal.ITIMER_REAL, INTERVAL)

    def _show(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = ("Scanning", BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
        progress = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
        total = sum(len(files) for root in self._roots for _, _, files in os.walk(root))
        progress.add_task("", total=total + sum(root.is_file() for root in self._roots))
        progress.start()
        return progress


@contextmanager
def progress_bar(roots: Sequence[Path]) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each number of files done."""
    bar = _Bar(roots)
    if not (sys.stderr and sys.stderr.isatty() and hasattr(signal, "setitimer")):
        yield bar.advance
        return
    # A timer signal rather than a thread, because the scan forks.
    previous = signal.signal(signal.SIGALRM, bar.draw)
    signal.setitimer(signal.ITIMER_REAL, DELAY)
    try:
        yield bar.advance
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        if bar.shown:
            bar.shown.stop()
