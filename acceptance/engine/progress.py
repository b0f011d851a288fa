"""Tells how far a run has come."""

import time
from itertools import count


class Progress:
    """Shared by all sandboxes. `total` is the number of their steps, where that is known."""

    def __init__(self, total: int = 0) -> None:
        self._total, self._numbers, self._started = total, count(1), time.monotonic()

    def line_for(self, step: str) -> str:
        """For a step that begins now, such as `· 0:12  7/31  delete the root`."""
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        number, total = next(self._numbers), str(self._total)
        share = f"{number:{len(total)}}/{total}  " if number <= self._total else ""
        return f"· {minutes}:{seconds:02}  {share}{step}"
