"""Ascii85 and the base85 of RFC 1924 and Git. Much plain text is in their alphabets, so a hint is needed."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from string import ascii_letters
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import SHORT_LITERAL, Pattern, literal
from ..limits import MIB
from ..notes import Note, Reading, without_damage
from .escapes import unbackslash
from .extent import reach

if TYPE_CHECKING:
    from ..search import Search

GROUP, SHORTEST = 5, 9
REACH = 2 * MIB
_ALL_BASE64 = re.compile(rb"[\w+/\\\r\n-]{128}")
_FIRST_OF_LINE = re.compile(rb"\n.")
_BARE_QUOTE = re.compile(rb"""(?<!\\)"|(?<=\\\\)\"""")


class _Alphabet:
    def __init__(self, name: str, encode: Callable[[bytes], bytes], *patterns: Pattern) -> None:
        self._name, self._encode = name, encode
        self._digits = encode(b"".join(value.to_bytes(4) for value in range(85, 170)))[GROUP - 1 :: GROUP]
        self._values = bytes.maketrans(self._digits, bytes(range(85)))
        self._run = re.compile(rb"[%sz\\\r\n]*+" % re.escape(self._digits))
        self._other = bytes(set(range(256)) - set(self._digits))
        # The first three digits of a zlib stream, at the start of a string or a line.
        heads = encode(b"".join(b"x%c%c\0" % (level, third) for level in b"\x9c\xda" for third in range(256)))
        starts = {heads[at : at + 3] for at in range(0, len(heads), GROUP)}
        zlib = [literal(b"%c%b" % (before, start)) for before in b"\n \"',:=~" for start in starts]
        self.decoder = Decoder(
            self._read,
            patterns=(*zlib, *patterns),
            hints=self._hints,
            encoded_magic=self._encoded,
            role="encoding",
        )

    def _hints(self, marker: str) -> Iterator[Pattern]:
        """At each alignment, both ends of the whole groups, since a line end can cut one."""
        for data in {marker.encode(), marker.lower().encode()}:
            for shift in range(min(4, len(data) - 3)):
                text = self._encode(data[shift : len(data) - (len(data) - shift) % 4])
                size = max(GROUP, min(SHORT_LITERAL, len(text) // 2))
                yield from chain(_plain_and_in_json(text[:size]), _plain_and_in_json(text[-size:]))

    def _encoded(self, magic: bytes) -> Iterator[Pattern]:
        if len(magic) >= 4 and len(group := self._encode(magic[:4])) == GROUP:
            yield from _plain_and_in_json(group)

    def _read(self, search: "Search", blob: Blob, offset: int) -> Reading | None:
        if _ALL_BASE64.match(blob.read(max(0, offset - 64), 128)):
            return None
        start = reach(blob, offset, self._run, max(0, offset - REACH))
        end = reach(blob, offset + 1, self._run, min(blob.size, offset + REACH))
        if end - start < SHORTEST:
            return None
        notes: list[Note] = []
        for digits in self._readings(blob.read(start, end - start)):
            for shift in range(5):
                known = {note.subject for note in notes}
                found = search.within_pieces(self._name, [_decoded(digits[shift:])], brief=True)
                notes += [note for note in found if note.subject not in known]
        # A wrong reading spoils what it holds, so damage counts only where the limit cut the run.
        return Reading(end, notes if end == offset + REACH else without_damage(notes), offset)

    def _readings(self, text: bytes) -> list[bytes]:
        """The digits' values, as one wrapped text, as one text to a line or string, and as a Git patch."""
        # The largest digits, with which a last, short group is filled up.
        filling = self._digits[-1:] * 4
        texts = [text, unbackslash(_BARE_QUOTE.sub(filling, text))]
        for lines in [each.splitlines() for each in texts]:
            texts.append(filling.join(lines))
            # A wrapped text ends in a shorter line.
            pairs = pairwise([b"", *lines])
            texts.append(b"".join(line + filling * (len(line) < len(above)) for above, line in pairs))
        if b"z" in self._digits:
            texts.append(_FIRST_OF_LINE.sub(b"", texts[1]))
        else:
            texts = [each.replace(b"z", b"!!!!!") for each in texts]
        return list(dict.fromkeys(each.translate(self._values, self._other) for each in texts))


def _plain_and_in_json(text: bytes) -> Iterator[Pattern]:
    return map(literal, {text, json.dumps(text.decode())[1:-1].encode()})


def _decoded(values: bytes) -> bytes:
    """All groups at once, as one number. The standard library is far slower, and refuses a wrong shift."""
    values += b"\x54" * (4 + -(len(values) + 4) % 5)
    number, lowest = int.from_bytes(values), int.from_bytes(b"\0\0\0\0\xff" * (len(values) // 5))
    groups = sum((number >> 8 * place & lowest) * 85**place for place in range(5))
    data = bytearray(groups.to_bytes(len(values)))
    del data[::5]
    return bytes(data)


DECODERS = (
    _Alphabet("Ascii85", base64.a85encode).decoder,
    # Git begins each line with its length, and compresses at the lowest level.
    _Alphabet("base85", base64.b85encode, *(literal(b"\n%ccm" % c) for c in ascii_letters.encode())).decoder,
)
