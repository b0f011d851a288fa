"""The large IndexedDB values that Chromium compresses with Snappy."""

from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import literal
from ..limits import MAX_VALUE_BYTES
from ..notes import Reading
from .varint import read_varint

if TYPE_CHECKING:
    from ..search import Search

WRAPPER = b"\xff\x11\x02"
# Snappy's best case is 64 bytes from 3.
_BEST_RATIO = 22


def unsnappy(data: bytes) -> bytes:
    """Raises ValueError for data that is corrupt or too large."""
    import cramjam

    try:
        if read_varint(data, 0)[0] > MAX_VALUE_BYTES:
            raise ValueError("too large")
        return bytes(cramjam.snappy.decompress_raw(data))
    except (IndexError, cramjam.DecompressionError) as error:
        raise ValueError(error) from error


def read(search: "Search", blob: Blob, start: int) -> Reading | None:
    # The compressed bytes run to the end of the value, and have no mark of their own for it.
    begin = start + len(WRAPPER)
    size = blob.size - begin
    try:
        claimed = read_varint(blob.read(begin, 5), 0)[0]
        if not size // 2 <= claimed <= min(size * _BEST_RATIO, MAX_VALUE_BYTES):
            return None
        content = unsnappy(blob.read(begin, size))
    except (IndexError, ValueError):
        return None
    return Reading(blob.size, search.within_pieces("Snappy", [content]))


DECODER = Decoder(read, patterns=(literal(WRAPPER),))
