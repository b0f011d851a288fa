"""Bytes that were taken for Latin-1 and saved as UTF-8, as by pickle's older protocols or a binary string."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern, literal
from ..limits import MIB
from ..notes import Reading, without_damage
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

_RUN = re.compile(rb"(?:[\x00-\x7f]|[\xc2\xc3][\x80-\xbf])*+")
REACH = 16 * MIB


def _read(search: "Search", blob: Blob, offset: int) -> Reading:
    end = reach(blob, offset, _RUN, min(blob.size, offset + REACH))
    plain = blob.read(offset, end - offset).decode().encode("latin-1")
    return Reading(end, without_damage(search.within_pieces("Latin-1 as UTF-8", [plain], brief=True)))


def _encoded(magic: bytes) -> Iterator[Pattern]:
    # One of two bytes, such as zlib's, would otherwise be met in any French text.
    if re.search(rb"[\x80-\x9f]", magic) or (len(magic) > 2 and not magic.isascii()):
        yield literal(magic.decode("latin-1").encode())


DECODER = Decoder(_read, encoded_magic=_encoded, role="encoding")
