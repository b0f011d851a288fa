"""ASCII text stored as UTF-16, narrowed so that the encodings inside it can be seen."""

import re
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern
from ..notes import Reading
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

SHORTEST = 16
_TEXT = rb"(?:[\t\n\r -~]\x00){%d}" % SHORTEST
_ONWARDS = re.compile(rb"(?:[\t\n\r -~]\x00)*+")


def read(search: "Search", blob: Blob, offset: int) -> Reading:
    # In big-endian text, the last character has no zero after it.
    end = min(reach(blob, offset, _ONWARDS, blob.size) + 1, blob.size)
    narrowed = (chunk[::2] for chunk in blob.chunks(offset, end))
    return Reading(end, search.within_pieces("UTF-16", narrowed, brief=True))


# Each matches only where a stretch begins, rather than at every character of it.
_BEGINNINGS = (rb"^", rb"^\x00", rb"[^\x00]", rb"[^\t\n\r -~]\x00")
DECODER = Decoder(
    read, patterns=tuple(Pattern(before + _TEXT, 2 * SHORTEST) for before in _BEGINNINGS), role="rewording"
)
