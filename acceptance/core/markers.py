"""A run's markers, drawn from one seed before they are needed, so that one matcher serves every search."""

import random
import string
import threading
from collections.abc import Iterable

_BATCH = 128


class MarkerPool:
    def __init__(self, seed: str, taken: Iterable[str] = ()) -> None:
        self._random = random.Random(seed)
        self._unused: list[str] = []
        self._lock = threading.Lock()
        # Every marker, used or not. It changes only when a batch runs out.
        self.all = frozenset(taken)
        self._draw_batch()

    def take(self) -> str:
        with self._lock:
            if not self._unused:
                self._draw_batch()
            return self._unused.pop()

    def _draw_batch(self) -> None:
        wanted = max(_BATCH, len(self.all))
        while len(self._unused) < wanted:
            if (marker := self._draw()) not in self.all:
                self._unused.append(marker)
        self.all |= frozenset(self._unused)

    def _draw(self) -> str:
        """One lower-case word, so that no escaping, wrapping or search index changes it."""
        # A final digit keeps stemmers from cutting the end off.
        return "".join(self._random.choices(string.ascii_lowercase, k=19)) + self._random.choice(
            string.digits
        )
