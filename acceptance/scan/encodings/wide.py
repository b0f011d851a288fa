"""ASCII text stored as UTF-16, narrowed so that the encodings inside it can be seen."""

import re
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..notes import Reading
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

SHORTEST = 16

_CLASSES = bytes(
    0 if byte == 0 else 1 if 0x20 <= byte < 0x7F or byte in b"\t\n\r" else 2 for byte in range(256)
)
# These begin at the first zero, and as literals, because re skips to a literal quickly.
_STRETCH, _THREE_ZEROS, _FOUR_ZEROS = (
    re.compile(b"\0" + b"\1\0" * (n - 1) + b"(?:\1\0)*+") for n in (SHORTEST, 3, 4)
)
_BACKWARDS = re.compile(rb"(?:\x00[\t\n\r -~])*+")
_ONWARDS = re.compile(rb"(?:[\t\n\r -~]\x00)*+")


def find(data: bytes, *, is_large: bool) -> list[int]:
    """Where each stretch begins. As a pattern, this would slow hyperscan tenfold on binary data."""
    if 0 not in data:
        return []
    # Every fifth byte shows any stretch. Every seventh shows those of twice the shortest length.
    stride, sign = (7, _FOUR_ZEROS) if is_large else (5, _THREE_ZEROS)
    starts = []
    for match in sign.finditer(data[::stride].translate(_CLASSES)):
        offset = max(0, (match.start() - 3) * stride)
        starts += [offset + start for start in _starts(data[offset : (match.end() + 2) * stride])]
    return starts


def _starts(data: bytes) -> list[int]:
    """Each a character late, which `read` makes good."""
    return [match.start() + 1 for match in _STRETCH.finditer(data.translate(_CLASSES))]


def read(search: "Search", blob: Blob, offset: int) -> Reading:
    offset = reach(blob, offset, _BACKWARDS, 0)
    # In big-endian text, the last character has no zero after it.
    end = min(reach(blob, offset, _ONWARDS, blob.size) + 1, blob.size)
    narrowed = (chunk[::2] for chunk in blob.chunks(offset, end))
    return Reading(end, search.within_pieces("UTF-16", narrowed, brief=True), offset)


DECODER = Decoder(read, role="rewording")
