"""Base64, base32 and hex: runs of their alphabet, which may be wrapped, escaped or begin at any alignment."""

import base64
import binascii
import re
import string
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes

from ..blob import CHUNK, Blob
from ..decoder import Decoder
from ..engines import SHORT_LITERAL, Pattern, literal
from ..limits import KIB, MAX_DEPTH
from ..notes import Note, Reading
from .escapes import unbackslash
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

# A run is decoded when it holds a hint, and also without one when it is long enough. How long that is
# depends on the size of the layer: trying every id of a gigabyte would take ten times the whole scan.
TINY_LAYER, TINY = 256, 12
SMALL_LAYER, LONGER_THAN_UUID = 128 * KIB, 37
LONG = 512

_ALPHABET = (string.ascii_letters + string.digits + "+/-_").encode()
_IN_RUN = bytes(byte in _ALPHABET + b"\r\n\\%" for byte in range(256))
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _ALPHABET)
_STANDARD = bytes.maketrans(b"-_", b"+/")
_NOT_HEX = bytes(byte for byte in range(256) if byte not in string.hexdigits.encode())
_HEX_TO_ONE = bytes(byte not in _NOT_HEX for byte in range(256))
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_NOT_BASE32 = bytes(byte for byte in range(256) if byte not in _BASE32 + _BASE32.lower())
_BASE32_AS_DIGITS = bytes.maketrans(_BASE32 + _BASE32.lower(), b"0123456789abcdefghijklmnopqrstuv" * 2)
_BASE32_TO_ONE = [bytes(byte in case for byte in range(256)) for case in (_BASE32, _BASE32.lower())]
# Brotli has no magic bytes, but its usual settings give one of a few first bytes.
may_be_brotli = re.compile(rb"[\r\n]*(?:[CGHWi][w-z0-9+/_-]|[0158][bB])").match
# No possessive group: before Python 3.11.5, one keeps what its last, failed round had matched.
_ONWARDS = re.compile(rb"(?:[\w+/\\%\r\n-]++|(?:(?<=\n)|(?<=\\n))[ \t]++)*")
_BACKWARDS = re.compile(rb"(?:[\w+/\\%\r\n-]++|[ \t]++(?=\n|n\\))*")
# Leaps as far as a long run would reach, and steps back to a byte that no run has. A space is quickest found.
# This group is possessive for speed. Its last choice fails at once, and so leaves nothing to keep.
_NEXT_LONG_RUN = re.compile(
    rb"(?:.{%d,%d} |.{0,%d}[^\w+/\\%%\r\n-]|(?!))*+([\w+/\\%%\r\n-]*)" % (LONG - 32, LONG - 1, LONG - 1),
    re.DOTALL,
)
_ESCAPE_AT_END = re.compile(rb"(?:[\\%][^\\%]{0,12})+\Z")
_LONGEST_ESCAPE = 64
MOST_REMEMBERED = 20_000


def shortest_tried(layer_size: int) -> int:
    if layer_size <= SMALL_LAYER:
        return TINY if layer_size <= TINY_LAYER else LONGER_THAN_UUID
    return LONG


def find(data: bytes, shortest: int) -> list[tuple[int, int]]:
    """The start and end of each run of at least `shortest` characters."""
    if shortest < LONG:
        return _stretches(data.translate(_IN_RUN), shortest)
    return [found.span(1) for found in _NEXT_LONG_RUN.finditer(data) if len(found[1]) >= shortest]


def _stretches(flags: bytes, shortest: int) -> list[tuple[int, int]]:
    # Backwards, for a run's start: Python can then leap, which makes it twice as quick as forwards.
    spans, opening, before = [], b"\0" + b"\1" * shortest, len(flags) + 1
    padded = b"\0%b\0" % flags
    while (before := padded.rfind(opening, 0, before)) >= 0:
        spans.append((before, padded.index(0, before + 1) - 1))
    return spans[::-1]


def has_run(decoded: bytes, spans: list[tuple[int, int]]) -> bool:
    """Whether the preview of these runs holds another. Long ones decode to a tiny run by chance."""
    are_long = all(end - start >= LONG for start, end in spans)
    return b"\1" * (2 * TINY if are_long else TINY) in decoded.translate(_IN_RUN)


def preview(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    """Every decoding of the runs, one after another: enough to tell whether any deserves a real look."""
    # The space keeps a backslash at the end of one run from escaping the start of the next.
    text = _unescaped(b" ".join([data[start:end] for start, end in spans]))
    digits = text.translate(_STANDARD, _NOT_BASE64)
    decoded = [_from_base64(digits[shift:]) for shift in range(4)]
    if _has_hex(text):
        digits = text.translate(None, _NOT_HEX)
        decoded += [_from_hex(digits), _from_hex(digits[1:])]
    if _has_base32(text, LONGER_THAN_UUID):
        digits = text.translate(_BASE32_AS_DIGITS, _NOT_BASE32)
        decoded += [_from_base32(digits[shift:]) for shift in range(8)]
    return b"".join(decoded)


def read(search: "Search", blob: Blob, offset: int) -> Reading:
    start, end = reach(blob, offset, _BACKWARDS, 0), reach(blob, offset, _ONWARDS, blob.size)
    whole = [_unescaped(blob.read(start, end - start))] if end - start <= CHUNK else None

    if whole and whole[0] in search.matcher.clean_runs:
        return Reading(end, [], offset)

    def text() -> Iterable[bytes]:
        return whole or _unescaped_pieces(blob.chunks(start, end))

    notes: list[Note] = []
    for shift in range(4):
        digits = (piece.translate(_STANDARD, _NOT_BASE64) for piece in text())
        notes += search.within_pieces("base64", _decoded(digits, shift, 4, _from_base64), brief=True)
    if any(map(_has_hex, text())):
        for shift in range(2):
            digits = (piece.translate(None, _NOT_HEX) for piece in text())
            notes += search.within_pieces("hex", _decoded(digits, shift, 2, _from_hex), brief=True)
    # A long stretch of base64 has a few such digits in a row by chance.
    if any(_has_base32(piece, 10 if end - start < LONG else LONGER_THAN_UUID) for piece in text()):
        for shift in range(8):
            digits = (piece.translate(_BASE32_AS_DIGITS, _NOT_BASE32) for piece in text())
            notes += search.within_pieces("base32", _decoded(digits, shift, 8, _from_base32), brief=True)
    is_clean = not notes and search.is_thorough
    if whole and is_clean and len(whole[0]) < LONG and len(search.matcher.clean_runs) < MOST_REMEMBERED:
        search.matcher.clean_runs.add(whole[0])
    # The line ends before a run are no part of it.
    head = blob.read(start, _LONGEST_ESCAPE)
    return Reading(end, notes, min(offset, start + len(head) - len(head.lstrip())))


def _has_hex(text: bytes) -> bool:
    return b"\1" * TINY in text.translate(_HEX_TO_ONE, b"\r\n")


def _has_base32(text: bytes, length: int) -> bool:
    return any(b"\1" * length in text.translate(case, b"\r\n") for case in _BASE32_TO_ONE)


def _unescaped(text: bytes) -> bytes:
    for _ in range(MAX_DEPTH):
        plain = unquote_to_bytes(text) if b"%" in text else text
        plain = unbackslash(plain) if b"\\" in plain else plain
        if len(plain) == len(text):
            break
        text = plain
    return text


def _unescaped_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        text = held + chunk
        unfinished = _ESCAPE_AT_END.search(text, max(0, len(text) - _LONGEST_ESCAPE))
        cut = unfinished.start() if unfinished else len(text)
        held = text[cut:]
        yield _unescaped(text[:cut])
    yield _unescaped(held)


def _decoded(
    pieces: Iterable[bytes], shift: int, group: int, decode: Callable[[bytes], bytes]
) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        digits, shift = held + piece[shift:], max(0, shift - len(piece))
        cut = len(digits) - len(digits) % group
        held = digits[cut:]
        yield decode(digits[:cut])
    yield decode(held)


def _from_base64(digits: bytes) -> bytes:
    return binascii.a2b_base64(digits[:-1] if len(digits) % 4 == 1 else digits + b"==")


def _from_hex(digits: bytes) -> bytes:
    return binascii.a2b_hex(digits[:-1] if len(digits) % 2 else digits)


def _from_base32(digits: bytes) -> bytes:
    """As one number, which is many times quicker than `base64.b32decode`."""
    size, spare_bits = divmod(5 * len(digits), 8)
    return (int(digits or b"0", 32) >> spare_bits).to_bytes(size)


def _in_base32(data: bytes, shift: int) -> Pattern:
    text = base64.b32encode(bytes(shift) + data)
    return literal(text[-(-shift * 8 // 5) : (shift + len(data)) * 8 // 5][:SHORT_LITERAL], caseless=True)


def _in_base64(data: bytes) -> Iterator[bytes]:
    """At each alignment, the characters that depend on these bytes alone."""
    for shift in range(3):
        text = binascii.b2a_base64(bytes(shift) + data, newline=False)
        yield text[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3]


def _either_alphabet(text: bytes) -> set[Pattern]:
    forms = {text, text.replace(b"+", b"-").replace(b"/", b"_"), text.replace(b"/", b"\\/")}
    forms.add(text.replace(b"+", b"%2B").replace(b"/", b"%2F"))
    return set(map(literal, forms))


def _halves(text: bytes) -> list[bytes]:
    """A line end can cut one half, but not both."""
    middle = len(text) // 2
    return [text[:middle], text[middle:]] if middle >= 8 else [text]


def hints(marker: str) -> Iterator[Pattern]:
    # The end, because markers of one family tend to begin alike.
    for data in {marker.encode()[-24:], marker.lower().encode()[-24:]}:
        for text in _in_base64(data):
            for half in _halves(text):
                yield from _either_alphabet(half)
        yield from (literal(half, caseless=True) for half in _halves(data.hex().encode()))
        middle = data[max(0, len(data) // 2 - 4) :][:9]
        yield from (_in_base32(middle, shift) for shift in range(5))


def encoded_magic(magic: bytes) -> Iterator[Pattern]:
    for text in _in_base64(magic):
        if len(text) >= 4:
            yield from _either_alphabet(text)
    if len(magic) >= 4:
        yield _in_base32(magic, 0)
    digits = literal(magic.hex().encode(), caseless=True)
    if len(magic) > 2:
        yield digits
    else:
        # Four digits turn up in times and UUIDs, where too few follow them to hold a marker.
        yield Pattern(digits.source + rb"[0-9a-z\\%\s]{10}", digits.length + 10, caseless=True)


# Two bytes of zlib header make too short a hint, except at the start of a string.
# Spelled out, since hyperscan compiles and finds literals soonest.
_ZLIB = tuple(
    Pattern(literal(b"%ce%c%c" % (before, second, third)).source, 3)
    for before in b"\n \"',:="
    for second, *thirds in (b"Jwxyz", b"Nopqr", b"AEFGH", b"F4567")
    for third in thirds
)
DECODER = Decoder(read, patterns=_ZLIB, hints=hints, encoded_magic=encoded_magic, role="encoding")
