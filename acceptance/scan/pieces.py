"""Planted markers that are stored in pieces: in the same field of one record after another."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, filterfalse
from typing import NamedTuple

from .blob import CHUNK, Blob
from .limits import KIB
from .matcher import Matcher
from .notes import Note
from .spellings import END, Spelling

STEP = "in pieces"
OVERLAP = 32 * KIB
MOST_COLUMNS = 16
LONGEST_MESSAGE = 200
MOST_REMEMBERED = 100_000

_AS_SPACES = bytes.maketrans(b"=,|:;[]()<>", b" " * 11)
_NAME = re.compile(rb"(\w*) ?[:=] ?\Z")
_KINDS = frozenset({b"type", b"event", b"kind", b"msg", b"method"})
_BETWEEN_VALUES = re.compile(rb'\n|[{,] ?"\w')
_is_code = re.compile(rb"""(?:\t| {4})\s*+(?![-"'{\[]|\w+: ['"].{0,40}['"],?$)""").match

# A run searches the same records again and again. These are the hashes of those that held nothing.
_clean: set[int] = set()


class Rejoined(NamedTuple):
    """A marker, and the indexes of the records with its first and last piece."""

    note: Note
    first: int
    last: int


def in_blob(matcher: Matcher, blob: Blob) -> Iterator[tuple[int, Note]]:
    """Each marker that the lines hold in pieces, with the offset of its first line."""
    for offset, chunk in blob.data_chunks(0, blob.size):
        if b"\0" in chunk and b'":"' not in chunk and b'": "' not in chunk:
            continue
        start = offset
        if offset and (edge := _BETWEEN_VALUES.search(blob.read(max(0, offset - OVERLAP), OVERLAP))):
            start = max(0, offset - OVERLAP) + edge.start()
        lines = blob.read(start, offset - start + CHUNK).split(b"\n")
        # Bundled programs are most of the large texts, and far too slow to read as records.
        records = [b"" if _is_code(line) else line for line in lines] if blob.size > CHUNK else lines
        if found := in_records(matcher, records):
            starts = list(accumulate((len(line) + 1 for line in lines), initial=start))
            yield from ((starts[first], note) for note, first, _ in found)


def in_records(matcher: Matcher, records: Sequence[bytes]) -> list[Rejoined]:
    """The markers that appear once each field is joined to itself, and that no single piece shows."""
    if (digest := hash((matcher.planted, *records))) in _clean:
        return []
    fields: dict[Hashable, list[tuple[int, bytes]]] = defaultdict(list)
    for index, record in enumerate(records):
        for line in filterfalse(bytes.isdigit, filter(None, record.split(b"\n"))):
            for field, piece in (_remembered_fields if len(line) < 2 * KIB else _fields)(line):
                fields[field].append((index, piece))
    pieces = [piece for field in fields.values() if len(field) > 1 for piece in (*field, (0, b"\0"))]
    found = {(each.note.subject, each.first): each for each in _search(matcher, pieces, records)}
    if not found and len(_clean) < MOST_REMEMBERED:
        _clean.add(digest)
    return sorted(found.values(), key=lambda each: each.first)


def _search(
    matcher: Matcher, pieces: list[tuple[int, bytes]], records: Sequence[bytes]
) -> Iterator[Rejoined]:
    text = b"".join([piece for _, piece in pieces])
    blob, ends = Blob(text), list[int]()
    for offset, spelling in matcher.signs_in(text):
        if not isinstance(spelling, Spelling) or spelling.marker not in matcher.planted:
            continue
        if span := spelling.span_at(blob, offset):
            ends = ends or list(accumulate(len(piece) for _, piece in pieces))
            held = pieces[bisect_right(ends, span[0]) : bisect_right(ends, span[1] - 1) + 1]
            first, last = held[0][0], held[-1][0]
            if not _is_accounted_for(
                spelling, [piece for _, piece in held], records[max(0, first - 1) : last + 1]
            ):
                note = Note(spelling.marker, "live", (STEP,), excerpt=spelling.excerpt(blob, offset))
                yield Rejoined(note, first, last)


def _is_accounted_for(spelling: Spelling, pieces: list[bytes], records: Sequence[bytes]) -> bool:
    """A piece that shows the marker is found as it stands. Halves given to printf are how a run hides one."""
    marker = spelling.marker.encode()
    ends = (marker[:END], marker[-END:]) if spelling.before else (marker,)
    if len(pieces) == 1 or any(end in piece.lower() for piece in pieces for end in ends):
        return True
    are_halves = len(pieces) == 2 and pieces[0].endswith(marker[: len(marker) // 2])
    return are_halves and pieces[1].startswith(marker[len(marker) // 2 :]) and b"%s%s" in b"".join(records)


@lru_cache(maxsize=4096)
def _remembered_fields(line: bytes) -> list[tuple[Hashable, bytes]]:
    """A log or a table that grows is read again from its start."""
    return list(_fields(line))


def _fields(line: bytes) -> Iterator[tuple[Hashable, bytes]]:
    """Every way to read the line as fields. A wrong reading only joins text that holds no marker."""
    plain = line.removesuffix(b"\r")
    yield "line", plain.removesuffix(b"=")
    if not line.startswith(b'{"'):
        yield "text of a hex dump", plain.removesuffix(b"|")[-16:].lstrip(b" |")
        yield from _columns(line, b"")
    if b'\\"' in line:
        # JSON within a JSON string.
        yield from _quoted(line, b'\\"')
        line = line.replace(b"\\\\", b"//").replace(b'\\"', b"//")
    for quote in (b'"', b"'"):
        if quote in line:
            yield from _quoted(line, quote)


def _quoted(line: bytes, quote: bytes) -> Iterator[tuple[Hashable, bytes]]:
    """Each string, by its name. Also by its position, since a name may occur twice in a record."""
    parts = line.split(quote)
    # Events of another type may use the same name in between.
    kind = next((parts[n + 2] for n in range(1, min(len(parts) - 2, 32), 2) if parts[n] in _KINDS), b"")
    for index in range(1, len(parts) - 1, 2):
        before, value = parts[index - 1], parts[index]
        if parts[index + 1].startswith(b":"):
            continue
        if before in (b":", b": "):
            name = parts[index - 2]
        else:
            name = named[1] if (named := _NAME.search(before[-24:])) else b""
        yield (quote, name), value
        if kind:
            yield (quote, name, kind), value
        if index < 16 * MOST_COLUMNS:
            yield (quote, name, index), value
        if b" " in value and len(value) < LONGEST_MESSAGE:
            yield from _columns(value, name)


def _columns(text: bytes, name: bytes) -> Iterator[tuple[Hashable, bytes]]:
    """Each word, by its position and the label before it: alone, and as the start of the rest of the text."""
    words = text.translate(_AS_SPACES).split(None, MOST_COLUMNS)
    label, end = b"", b" " + text[-END - 3 :].rstrip(b"\r")
    is_open = end[-1:].isalpha()
    for index, word in enumerate(words[:MOST_COLUMNS], 1):
        if is_open or word[:1].isalpha():
            yield (name, index, label), word
            yield (name, -index, label), word if index == len(words) else word + end
        label = word if word.isalpha() else b""
