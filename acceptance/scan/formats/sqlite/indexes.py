"""Full-text indexes. They store words cut up, folded and without the start they share with the one before."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ...blob import Blob
from ...limits import MAX_PLACES, MIN_MARKER_BYTES
from ...notes import Note
from ..varint import read_sized, read_varint

if TYPE_CHECKING:
    from ...search import Search

_MODULE = re.compile(r"create\s+virtual\s+table.*?\busing\s+\W?fts([345])\b", re.IGNORECASE | re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
# In the id of an FTS5 block: it is a leaf of a segment when these bits are clear and higher ones set.
_NOT_LEAF, _FIRST_SEGMENT = 0x3F << 31, 1 << 37
# What the Porter stemmer is likely to take off the end of a random word.
_ENDINGS = (b"s", b"e", b"l", b"es", b"ed", b"er", b"al", b"ic", b"ing")
_ENDING, _SHORTEST_STEM = 3, 14


class Index(NamedTuple):
    name: str
    version: int
    has_trigrams: bool

    @property
    def term_tables(self) -> list[str]:
        suffixes = ("_data", "_idx") if self.version == 5 else ("_segments", "_segdir")
        return [self.name + suffix for suffix in suffixes]


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def recognise(name: str, sql: str) -> Index | None:
    match = _MODULE.match(sql)
    return Index(name, int(match[1]), "trigram" in sql.lower()) if match else None


def search_index(search: "Search", connection: sqlite3.Connection, index: Index) -> Iterator[Note]:
    """What a query finds is live. A word that is stored but that no query finds is recoverable."""
    place = f"search index {index.name}"
    found = set()
    for marker in search.matcher.markers:
        for row in _query(connection, index, marker) or ():
            found.add(marker)
            yield Note(marker, "live", (f"{place}, row {row}",))
    stems = {
        m.lower()[:-_ENDING].encode(): m for m in search.matcher.markers if len(m) - _ENDING >= _SHORTEST_STEM
    }
    stem_sizes = {len(stem) for stem in stems}
    for terms in _terms(connection, index):
        text = b"\n".join(terms) + b"\n"
        holding = [
            (target.marker, text[text.rfind(b"\n", 0, offset) + 1 : text.find(b"\n", offset)])
            for offset, target in search.matcher.plain_hits(Blob(text))
        ]
        holding += [
            (stems[term[:size]], term)
            for size in stem_sizes
            for term in terms
            if term[:size] in stems and _is_stem(term, stems[term[:size]])
        ]
        for marker, term in holding:
            if marker not in found:
                is_gone = _query(connection, index, term.decode(errors="replace")) == []
                yield Note(marker, "recoverable" if is_gone else "live", (f"{place}, stored word",))


def _is_stem(term: bytes, marker: str) -> bool:
    word = marker.lower().encode()
    return word.removeprefix(term) in _ENDINGS or (word.endswith(b"y") and term == word[:-1] + b"i")


def _query(connection: sqlite3.Connection, index: Index, text: str) -> list[int] | None:
    """The rows that hold the text, or None if the index cannot be asked, as with a custom tokenizer."""
    words = _WORD.findall(text)
    if len("".join(words).encode()) < MIN_MARKER_BYTES:
        return None
    # An index without positions refuses phrases, but can say which rows have all the parts.
    parts = [text[at : at + 3] for at in range(len(text) - 2)] if index.has_trigrams else words
    phrase = text if index.version == 5 else re.sub(r'["*^]', " ", text)
    table = quoted(index.name)
    for query in (quoted(phrase), " ".join(map(quoted, parts))):
        with suppress(sqlite3.OperationalError):
            sql = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT {MAX_PLACES}"
            return [row for (row,) in connection.execute(sql, (query,))]
    return None


def _terms(connection: sqlite3.Connection, index: Index) -> Iterator[list[bytes]]:
    first, second = map(quoted, index.term_tables)
    if index.version == 5:
        sql = f"SELECT block FROM {first} WHERE id >= {_FIRST_SEGMENT} AND id & {_NOT_LEAF} = 0"
    else:
        sql = f"SELECT block FROM {first} UNION ALL SELECT root FROM {second}"
    for (block,) in connection.execute(sql):
        if isinstance(block, bytes):
            try:
                yield list(_fts5_terms(block) if index.version == 5 else _fts3_terms(block))
            except IndexError:
                raise sqlite3.DatabaseError("a block of the index is malformed") from None


def _fts5_terms(leaf: bytes) -> Iterator[bytes]:
    # The leaf ends with the distances from each term to the next.
    footer, offset, term = int.from_bytes(leaf[2:4]), 0, b""
    while footer < len(leaf):
        distance, footer = _big_endian_varint(leaf, footer)
        shared, position = _big_endian_varint(leaf, offset + distance) if offset else (0, distance)
        offset += distance
        size, position = _big_endian_varint(leaf, position)
        term = term[:shared] + leaf[position : position + size]
        # The first byte says which of the table's indexes the term is in.
        yield term[1:]


def _big_endian_varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    while data[position] & 0x80:
        value = (value << 7 | data[position] & 0x7F) & 0xFFFFFFFF
        position += 1
    return value << 7 | data[position], position + 1


def _fts3_terms(node: bytes) -> Iterator[bytes]:
    # A leaf begins with its height, zero, which reads as the first term's shared length.
    position, term = 0, b""
    while position < len(node) and node[0] == 0:
        shared, position = read_varint(node, position)
        suffix, position = read_sized(node, position)
        term = term[:shared] + suffix
        yield term
        size, position = read_varint(node, position)
        position += size
