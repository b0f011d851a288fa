"""A run's markers, drawn from one seed before they are needed, so that one matcher serves every search."""

import random
import threading
from collections.abc import Iterable

_BATCH = 128
# No English suffix ends in one of the last letters, so a stemmer leaves the word whole.
_LETTERS = [*["bdfghjklmnprstvz", "aeiou"] * 7, "bfhjkpvz"]
# The scanner takes so many letters at either end for the whole marker.
_END = 12


class MarkerPool:
    def __init__(self, seed: str, taken: Iterable[str] = (), batches: int = 1) -> None:
        self._random = random.Random(seed)
        self._unused: list[str] = []
        self._lock = threading.Lock()
        # Every marker, used or not. It changes only when a batch runs out.
        self.all = frozenset(taken)
        self._draw_batch(batches * _BATCH)

    def take(self) -> str:
        with self._lock:
            if not self._unused:
                self._draw_batch(_BATCH)
            return self._unused.pop()

    def _draw_batch(self, least: int) -> None:
        wanted = max(least, len(self.all))
        stretches = {stretch for marker in self.all for stretch in _stretches(marker)}
        while len(self._unused) < wanted:
            if stretches.isdisjoint(own := _stretches(marker := self._draw())):
                stretches |= own
                self._unused.append(marker)
        self.all |= frozenset(self._unused)

    def _draw(self) -> str:
        """A word that can be spoken, so that no escaping, search index or masking of keys changes it."""
        return "".join(map(self._random.choice, _LETTERS))


def _stretches(marker: str) -> set[str]:
    return {marker[start : start + _END] for start in range(len(marker) - _END + 1)}
