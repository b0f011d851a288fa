"""The ways in which a marker stands in the bytes with nothing to decode first."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from .blob import Blob
from .engines import Pattern, literal

# Only so many characters go into the pattern. The whole marker is compared at each match.
HEAD = 32


class Spelling(NamedTuple):
    marker: str
    text: str
    encoding: str
    size: int
    steps: tuple[str, ...] = ()

    def is_at(self, blob: Blob, offset: int) -> bool:
        data = blob.read(offset, self.size)
        if self.size % 2 and self.encoding == "utf-16-le":
            data += b"\0"
        return data.decode(self.encoding, "replace").casefold() == self.text.casefold()


def variants(marker: str) -> list[str]:
    """The marker with composed and decomposed accents, and with either kind of line end."""
    forms = {marker, unicodedata.normalize("NFC", marker), unicodedata.normalize("NFD", marker)}
    unix = {form.replace("\r\n", "\n") for form in forms}
    return sorted(forms | unix | {form.replace("\n", "\r\n") for form in unix})


def spellings(marker: str) -> Iterator[tuple[Pattern, Spelling]]:
    for text in variants(marker):
        yield _spelled(marker, text, "utf-8")
        if text.isascii():
            # Without its last zero byte, this is part of both byte orders.
            wide = text.encode("utf-16-le")[:-1]
            spelling = Spelling(marker, text, "utf-16-le", len(wide), ("UTF-16",))
            yield literal(wide[: 2 * HEAD], caseless=True), spelling
            continue
        yield _spelled(marker, text, "utf-16-le", "UTF-16")
        yield _spelled(marker, text, "utf-16-be", "UTF-16")
        if max(text) <= "\xff":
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
