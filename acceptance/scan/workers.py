"""Spreads batches of files over the cores. It forks, so it is only for a process without threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, as_completed, wait
from contextlib import suppress
from itertools import chain, islice

from ..core.cores import usable_cores
from .files import FileSearcher
from .limits import KIB
from .results import ScanResult
from .tree import batches, in_this_process

MOST_WORKERS = 16
WAITING_PER_WORKER = 4
LARGE_FILE = 128 * KIB

# Inherited by the workers, since a compiled matcher cannot be pickled.
_searcher: FileSearcher


def _start_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Ctrl-C reaches the parent too, which passes it on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _search(batch: list[str]) -> tuple[int, ScanResult]:
    return len(batch), _searcher.search_files(batch)


def _is_large(path: str) -> bool:
    """Large files are shared out singly, so that the cores finish together."""
    with suppress(OSError):
        return os.lstat(path).st_size >= LARGE_FILE
    return False


def on_all_cores(searcher: FileSearcher, files: Iterable[str]) -> Iterator[tuple[int, ScanResult]]:
    global _searcher
    remaining = iter(files)
    first = list(islice(remaining, min(usable_cores(), MOST_WORKERS)))
    if len(first) < 2:
        yield from in_this_process(searcher, chain(first, remaining))
        return
    _searcher = searcher
    with ProcessPoolExecutor(len(first), multiprocessing.get_context("fork"), _start_worker) as pool:
        waiting: set[Future[tuple[int, ScanResult]]] = set()
        try:
            for batch in batches(chain(first, remaining), _is_large):
                waiting.add(pool.submit(_search, batch))
                if len(waiting) >= WAITING_PER_WORKER * len(first):
                    done, waiting = wait(waiting, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            yield from (future.result() for future in as_completed(waiting))
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise
