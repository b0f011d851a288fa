"""The ways in which a marker stands in the bytes with nothing to decode first."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .blob import Blob
from .engines import Pattern, literal

# Only so many characters go into the pattern. The whole marker is compared at each match.
HEAD = 32
# Of a planted marker of this length, so many letters at either end count as the whole.
PLANTED, END = 15, 12
EXCERPT = 80

_WIDTHS = {"utf-16": 2, "utf-32": 4}
_CUT_WORD = re.compile(r"[\w+/=-]*")


class Spelling(NamedTuple):
    marker: str
    text: str
    encoding: str
    size: int
    steps: tuple[str, ...] = ()
    # Where `text` is only the middle of the marker: the bytes on each side, one of which must be there too.
    before: bytes = b""
    after: bytes = b""

    def span_at(self, blob: Blob, offset: int) -> tuple[int, int] | None:
        """The start and end of as much of the marker as is there, if that is enough."""
        data = blob.read(offset, self.size)
        data += bytes(-self.size % _WIDTHS.get(self.encoding[:6], 1))
        if data.decode(self.encoding, "replace").casefold() != self.text.casefold():
            return None
        start, end = offset, offset + self.size
        if (
            start >= len(self.before)
            and blob.read(start - len(self.before), len(self.before)).lower() == self.before
        ):
            start -= len(self.before)
        if blob.read(end, len(self.after)).lower() == self.after:
            end += len(self.after)
        return None if self.before and end - start == self.size else (start, end)

    def excerpt(self, blob: Blob, offset: int) -> str:
        """The text around a match, as one printable line."""
        width = _WIDTHS.get(self.encoding[:6], 1)
        reach = max(0, EXCERPT - len(self.text)) // 2 * width
        start, end = max(offset % width, offset - reach), offset + min(self.size, EXCERPT * width) + reach
        text = blob.read(start, end - start + (start - end) % width).decode(self.encoding, "replace")
        return _as_excerpt(text, self.text, start >= width, end < blob.size)


@lru_cache(maxsize=4096)
def _as_excerpt(text: str, kept: str, is_cut_before: bool, is_cut_after: bool) -> str:
    """A key that is cut in two could not be redacted, so a word that the edge cuts is left out."""
    if is_cut_before:
        text = _without_first_word(text, kept)
    if is_cut_after:
        text = _without_first_word(text[::-1], kept[::-1])[::-1]
    return " ".join("".join(c if c.isprintable() and c != "\ufffd" else " " for c in text).split())


def _without_first_word(text: str, kept: str) -> str:
    at = text.lower().find(kept.lower())
    word = _CUT_WORD.match(text, 0, max(0, at - (PLANTED - END)))
    return text[word.end() :] if word else text


def variants(marker: str) -> list[str]:
    """The marker with composed and decomposed accents, either kind of line end, and quotes doubled."""
    forms = {marker, unicodedata.normalize("NFC", marker), unicodedata.normalize("NFD", marker)}
    # As in CSV and SQL.
    forms |= {form.replace(quote, 2 * quote) for form in forms for quote in "\"'"}
    unix = {form.replace("\r\n", "\n") for form in forms}
    return sorted(forms | unix | {form.replace("\n", "\r\n") for form in unix})


def spellings(marker: str, *, is_planted: bool = False) -> Iterator[tuple[Pattern, Spelling]]:
    if not (is_planted and len(marker) == PLANTED):
        yield from _exact_spellings(marker)
        return
    # Both ends hold the middle, so one pattern finds either, and finds the whole marker once.
    for (_, whole), (pattern, middle) in zip(
        _exact_spellings(marker), _exact_spellings(marker[-END:END]), strict=True
    ):
        # Not from the very start, where the middle of a word such as "bababababababab" stands too.
        stored = _stored(whole)
        start = stored.index(_stored(middle), PLANTED - END)
        before, after = stored[:start], stored[start + middle.size :]
        yield pattern, middle._replace(marker=marker, before=before, after=after)


def _stored(spelling: Spelling) -> bytes:
    return spelling.text.lower().encode(spelling.encoding)[: spelling.size]


def _exact_spellings(marker: str) -> Iterator[tuple[Pattern, Spelling]]:
    for text in variants(marker):
        yield _spelled(marker, text, "utf-8")
        for name, width in _WIDTHS.items():
            if text.isascii():
                # Without its last zeros, this is part of both byte orders.
                wide = text.encode(f"{name}-le")[: 1 - width]
                spelling = Spelling(marker, text, f"{name}-le", len(wide), (name.upper(),))
                yield literal(wide[: 2 * HEAD], caseless=True), spelling
            else:
                yield from (_spelled(marker, text, f"{name}-{order}", name.upper()) for order in ("le", "be"))
        if "\x80" <= max(text) <= "\xff":
            yield _spelled(marker, text, "latin-1", "Latin-1")
    # As Node writes a Buffer and Rust a Vec<u8>.
    for separator in (",", ", "):
        yield _spelled(marker, separator.join(map(str, marker.encode())), "utf-8", "list of bytes")


def _spelled(marker: str, text: str, encoding: str, *steps: str) -> tuple[Pattern, Spelling]:
    spelling = Spelling(marker, text, encoding, len(text.encode(encoding)), steps)
    head = text[:HEAD]
    if head.isascii():
        return literal(head.encode(encoding), caseless=True), spelling
    source = b"".join(_either_case(character, encoding) for character in head)
    return Pattern(source, len(head.encode(encoding)), caseless=True), spelling


def _either_case(character: str, encoding: str) -> bytes:
    """The engines fold ASCII alone."""
    size = len(character.encode(encoding))
    cases = (character, character.lower(), character.upper(), character.casefold())
    forms = {case.encode(encoding, "ignore").lower() for case in cases}
    sources = sorted(literal(form).source for form in forms if len(form) == size)
    return sources[0] if len(sources) == 1 else b"(?:%s)" % b"|".join(sources)
