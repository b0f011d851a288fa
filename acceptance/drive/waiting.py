"""Waits on conditions, each with a deadline, and counts the time that the product took."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ..errors import Stalled

Found = TypeVar("Found")


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._running = False

    @contextmanager
    def __call__(self) -> Iterator[None]:
        nested, self._running, started = self._running, True, time.monotonic()
        try:
            yield
        finally:
            if not nested:
                self._running = False
                self.seconds += time.monotonic() - started


# `with waiting():` books a blocking call as the product's time rather than the harness's.
waiting = _Stopwatch()


def poll(condition: Callable[[], Found | None], timeout: float, interval: float = 0.02) -> Found | None:
    """The condition's first true value, or None at the deadline."""
    deadline = time.monotonic() + timeout
    with waiting():
        while not (found := condition()):
            if time.monotonic() > deadline:
                return None
            time.sleep(interval)
    return found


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
