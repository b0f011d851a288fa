"""Backslash escapes as in JSON, percent escapes as in URLs, and HTML entities."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus, unquote_to_bytes

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern, literal
from ..limits import KIB, MIB
from ..notes import Note, Reading, markers_of, without_damage
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

LOOK_BACK = 64 * KIB
LOOK_AHEAD = MIB
# A hint is at most so many bytes of a marker, and with fewer than the least it names the escape too.
HINT_MOST = 12
HINT_LEAST = 6

_LINE = re.compile(rb"[^\x00-\x08\n]*+")
_BY_NUMBER = re.compile(
    rb"\\(?:u(d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|[0-9a-f]{4})|u\{([0-9a-f]{1,5})\}|x([0-9a-f]{2}))",
    re.IGNORECASE,
)
# Stands in for an escaped backslash while the other escapes are undone.
_BACKSLASH = b"\xff\0\xfe\1\xfd\2"
_SHORT = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}
_SHORT |= {same: same for same in (b'"', b"'", b"/", b"\\")}
_ESCAPED_BINARY = re.compile(rb"\\u00(?:0[01]|[89])")
_is_never_escaped = re.compile(r"[A-Za-z0-9_.-]+").fullmatch


def unbackslash(data: bytes, encoding: str = "utf-8") -> bytes:
    def meaning(match: re.Match[bytes]) -> bytes:
        units, code_point, byte = match.groups()
        if byte:
            return bytes([int(byte, 16)])
        if code_point:
            return chr(int(code_point, 16)).encode(encoding, "replace")
        text = bytes.fromhex((units[:4] + units[6:]).decode()).decode("utf-16-be", "replace")
        return text.encode(encoding, "replace")

    data = data.replace(b"\\\\", _BACKSLASH)
    for letter, character in _SHORT.items():
        data = data.replace(b"\\" + letter, character)
    return _BY_NUMBER.sub(meaning, data).replace(_BACKSLASH, b"\\")


def _readings(line: bytes, markers: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    # Web pages hold text that was escaped again dozens of times. Each time is not worth a layer.
    line = re.sub(rb"%2525(?:25)++", b"%2525", re.sub(rb"&amp;amp;(?:amp;)++", b"&amp;amp;", line))
    if b"\\" in line:
        yield "JSON escapes", unbackslash(line)
        if _ESCAPED_BINARY.search(line):
            yield "JSON escapes", unbackslash(line, "latin-1")
    if b"%" in line:
        yield "URL escapes", unquote_to_bytes(line)
    if all(map(_is_never_escaped, markers)):
        return
    if b"+" in line:
        yield "URL escapes", unquote_to_bytes(line.replace(b"+", b" "))
    if b"&" in line:
        from html import unescape

        # Python refuses to convert a number of thousands of digits, and no entity has one.
        text = re.sub(r"&#(?=\d{9})", "& #", line.decode(errors="surrogateescape"))
        yield "HTML entities", unescape(text).encode(errors="surrogateescape")


def read(search: "Search", blob: Blob, offset: int) -> Reading:
    start = reach(blob, offset, _LINE, max(0, offset - LOOK_BACK))
    # A hint may hold a line end of the marker's own.
    end = reach(blob, min(offset + HINT_MOST, blob.size), _LINE, min(blob.size, offset + LOOK_AHEAD))
    line = blob.read(start, end - start)
    notes: list[Note] = []
    # Undoing two kinds of escape in either order gives the same bytes, which need only one look.
    is_outermost = "unescaped" not in search.memo
    seen: set[int] = search.memo.setdefault("unescaped", set())
    seen.add(hash(line))
    try:
        for step, plain in _readings(line, search.matcher.markers):
            if hash(plain) not in seen:
                seen.add(hash(plain))
                known = markers_of(notes)
                found = search.within_pieces(step, [plain], brief=True)
                notes += [note for note in found if note.subject not in known]
    finally:
        if is_outermost:
            del search.memo["unescaped"]
    if end == offset + LOOK_AHEAD:
        return Reading(end - LOOK_BACK, notes, start)
    # The wrong reading of a line spoils what it holds, so damage here is no evidence.
    return Reading(end, without_damage(notes), start)


def hints(marker: str) -> Iterator[Pattern]:
    """For each character that may be the first to be escaped: the text before it, and the escape."""
    if _is_never_escaped(marker):
        return
    for text in {marker, marker.lower(), marker.upper(), marker.capitalize(), marker.title()}:
        for index, character in enumerate(text):
            if _is_never_escaped(character):
                continue
            before = text[:index].encode()[-HINT_MOST:]
            if len(before) >= HINT_LEAST:
                escapes = [b"\\", b"%", b"&"] + [b"+"] * (character == " ")
            else:
                escapes = _escapes_of(character, begins_marker=not before)
            yield from (literal(before + escape, caseless=True) for escape in escapes)


def _escapes_of(character: str, *, begins_marker: bool) -> list[bytes]:
    code, first_byte = ord(character), character.encode()[0]
    unit = character.encode("utf-16-be")[:2].hex()
    escapes = [f"\\u{unit}", f"\\u{{{code:x}}}", f"\\x{first_byte:02x}", f"%{first_byte:02x}"]
    escapes += [f"&#{code};", f"&#x{code:x};"]
    escapes += ["\\" + short.decode() for short, plain in _SHORT.items() if plain == character.encode()]
    escapes += {" ": ["+"], '"': ["&quot;"], "'": ["&apos;", "&#039;"], "&": ["&amp;"]}.get(character, [])
    escapes += {"<": ["&lt;"], ">": ["&gt;"]}.get(character, [])
    if not begins_marker:
        escapes.append("\\\\")
    return [escape.encode() for escape in escapes]


def encoded_magic(magic: bytes) -> Iterator[Pattern]:
    """A container's magic bytes in a URL, a Python literal, and JSON of one or two levels."""
    in_json = json.dumps(magic.decode("latin-1"))[1:-1]
    in_python = repr(magic)[2:-1]
    for text in {quote(magic), quote(magic, safe=""), quote_plus(magic), in_json, in_python}:
        if text.encode() != magic:
            yield literal(text.encode(), caseless=True)
            yield literal(text.replace("\\", "\\\\").encode(), caseless=True)


# Escapes that no ordinary encoder writes for text: of letters and digits, of UTF-16, and of other escapes.
_NEEDLESS = rb"(?:3[0-9]|[46][1-9a-f]|[57][0-9a]|2[de]|5f)"
DECODER = Decoder(
    read,
    patterns=(
        # Spelled out, since hyperscan is slow on a pattern with fewer than three fixed bytes.
        *(
            literal(b"%%%02x" % byte, caseless=True)
            for byte in range(128)
            if re.match(_NEEDLESS, b"%02x" % byte)
        ),
        Pattern(rb"\\u00" + _NEEDLESS, 6, caseless=True),
        Pattern(rb"\\x" + _NEEDLESS, 4, caseless=True),
        *(literal(text, caseless=True) for text in (b"%25", b"%5c", b"%00")),
        Pattern(rb"\\u0000[a-z0-9]\\u0000", 13, caseless=True),
        Pattern(rb"\\x00[a-z0-9]\\x00", 9, caseless=True),
    ),
    hints=hints,
    encoded_magic=encoded_magic,
    role="rewording",
)
