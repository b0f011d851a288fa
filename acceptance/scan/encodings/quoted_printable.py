"""Quoted-printable, as in mail. Text needs no decoding to be found, but binary data and UTF-16 do."""

import quopri
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern, literal
from ..limits import KIB, MIB
from ..notes import Reading, without_damage
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

_TEXT = re.compile(rb"[\t\r\n -~]*+")


def _read(search: "Search", blob: Blob, offset: int) -> Reading:
    start = reach(blob, offset, _TEXT, max(0, offset - KIB))
    end = reach(blob, offset + 1, _TEXT, min(blob.size, offset + MIB))
    plain = quopri.decodestring(blob.read(start, end - start))
    return Reading(end, without_damage(search.within_pieces("quoted-printable", [plain], brief=True)), start)


def _encoded(magic: bytes) -> Iterator[Pattern]:
    if len(magic) >= 3 and (text := quopri.encodestring(magic)).count(b"=") >= 2:
        yield literal(text)


DECODER = Decoder(_read, patterns=(Pattern(rb"=00[a-zA-Z]=00", 7),), encoded_magic=_encoded, role="rewording")
