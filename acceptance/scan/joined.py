"""Many small pieces as one, since a pass over them all costs far less than a pass over each."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, count
from operator import add

# It is no part of any text, so it ends every run and every stretch of UTF-16.
_BETWEEN = b"\xff\xfe\xff"


class Joined:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces
        self.data = _BETWEEN.join(pieces)

    def indexes_at(self, offsets: Sequence[int]) -> set[int]:
        """The pieces that these offsets are in."""
        gaps = count(len(_BETWEEN), len(_BETWEEN))
        ends = list(map(add, accumulate(map(len, self._pieces)), gaps)) if offsets else []
        return {bisect_right(ends, offset) for offset in offsets}
