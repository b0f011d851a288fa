"""How far an encoded stretch reaches from a point inside it."""

import re

from ..blob import CHUNK, Blob

FIRST_STEP = 256
# A match that stops this near the end of what was read may have stopped only for that reason.
MARGIN = 64


def reach(blob: Blob, offset: int, pattern: re.Pattern[bytes], limit: int) -> int:
    """Where the pattern stops matching on the way to `limit`. Going back, it sees the bytes reversed."""
    step = FIRST_STEP
    while True:
        count = min(step, abs(limit - offset))
        is_last = count == abs(limit - offset)
        data = blob.read(offset, count) if limit > offset else blob.read(offset - count, count)[::-1]
        match = pattern.match(data)
        length = match.end() if match else 0
        offset += length if limit > offset else -length
        if is_last or length < count - MARGIN:
            return offset
        step = min(4 * step, CHUNK)
