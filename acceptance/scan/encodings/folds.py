"""Text that is folded over lines, as by YAML, mail, a calendar file or a word wrap."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern, literal
from ..notes import Note, Reading
from ..spellings import variants

if TYPE_CHECKING:
    from ..search import Search

SHORTEST, LONGEST_HINT = 8, 12
MARGIN = 256

_LINE_END = r"(?:\r?\n|(?:\\r)?\\n)"
# With the indentation, and the sign of a quotation or a comment.
_FOLD = rf"[=\\]?{_LINE_END}[ \t>#]*"
# Within a word, only a full line or a continuation sign makes a fold. Short lines are separate texts.
_IN_WORD = rf"(?:(?:(?<=[^\n]{{20}})|(?=[=\\]\r?\n|\r\n )){_FOLD})?"
_BETWEEN_WORDS = rf"(?:[ \t]|[=\\]?{_LINE_END}(?:[ \t]*+(?:[>#*\\]|//)+(?= ))?)+"
_HAS_LINE_END = re.compile(_LINE_END)
_PART_OF_A_FOLD = re.compile(r"[\s=\\>#*/rn]")


def signs(marker: str) -> Iterator[tuple[Pattern, Decoder]]:
    """The start, the middle and the end of the marker, which folds will hardly all cut."""
    data = marker.encode()
    if len(data) >= SHORTEST:
        size = min(LONGEST_HINT, len(data) // 2)
        starts = {0, len(data) - size} | ({(len(data) - size) // 2} if len(data) > 3 * size else set())
        decoder = _decoder(marker)
        yield from ((literal(data[start : start + size], caseless=True), decoder) for start in sorted(starts))


@cache
def _decoder(marker: str) -> Decoder:
    return Decoder(partial(_read, marker), role="encoding")


@cache
def _folded(marker: str) -> re.Pattern[str]:
    words = (_IN_WORD.join(map(re.escape, word)) for word in marker.split())
    return re.compile(_BETWEEN_WORDS.join(words), re.IGNORECASE)


def _read(marker: str, _: "Search", blob: Blob, offset: int) -> Reading | None:
    size = len(plain := marker.encode())
    if plain in blob.read(first := max(0, offset - size + 1), offset + size - first):
        return None
    reach = 2 * size + MARGIN
    start = max(0, offset - reach)
    text = blob.read(start, offset - start + reach).decode(errors="surrogateescape")
    # This rules out nearly all, and spares compiling the marker's expression.
    if _PART_OF_A_FOLD.sub("", marker.casefold()) not in _PART_OF_A_FOLD.sub("", text.casefold()):
        return None
    for match in _folded(marker).finditer(text):
        first, end = (start + len(text[:at].encode(errors="surrogateescape")) for at in match.span())
        if end > offset and _HAS_LINE_END.search(match[0]) and not _is_plain(match[0], marker):
            return Reading(
                end, [Note(marker, "live", ("folded",), excerpt=" ".join(marker.split())[:80])], first
            )
    return None


def _is_plain(text: str, marker: str) -> bool:
    return any(text.casefold() == variant.strip().casefold() for variant in variants(marker))
