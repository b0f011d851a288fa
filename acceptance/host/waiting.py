"""Waits on conditions, each with a deadline, and counts the time that the product took."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ..core.background import raise_deferred
from ..core.errors import Stalled

Found = TypeVar("Found")


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._running = False

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        nested, self._running, started = self._running, True, time.monotonic()
        try:
            yield
        finally:
            if not nested:
                self._running = False
                self.seconds += time.monotonic() - started


# `with waiting():` books a blocking call as the product's time rather than the harness's.
# Only the main thread counts, so that the sum stays within the run's time.
waiting = _Stopwatch()


def poll(condition: Callable[[], Found | None], timeout: float, interval: float = 0.02) -> Found | None:
    """The condition's first true value, or None if it is still false after the deadline.

    A try can be slow: the first may have to start a browser. So the time counts from the end of the first
    try, and the last one begins after the deadline.
    """
    with waiting():
        found, deadline, overdue = condition(), time.monotonic() + timeout, False
        while not found and not overdue:
            raise_deferred()
            # Most waits are short, so the pauses begin short too.
            time.sleep(min(interval, max(interval, time.monotonic() - (deadline - timeout)) / 8))
            overdue = time.monotonic() > deadline
            found = condition()
    return found or None


def grace_period(timeout: float) -> float:
    """How long a product gets for something that a faulty one never does, such as a redraw."""
    return min(timeout, max(10.0, timeout / 6))


def wait_until(
    condition: Callable[[], Found | None],
    what: str,
    timeout: float,
    *,
    screen: Callable[[], str] = str,
    interval: float = 0.02,
) -> Found:
    if found := poll(condition, timeout, interval):
        return found
    raise Stalled(f"Waited {timeout:g} s for {what}. If it is only slow, raise --timeout.", screen())
