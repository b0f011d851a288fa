"""LevelDB's write-ahead log: batches of entries, cut into fragments at every 32 KiB."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..limits import KIB, MAX_VALUE_BYTES, TOO_LARGE
from ..notes import Note, Reading
from .leveldb import LevelDbEntry, search_entries
from .varint import read_sized

if TYPE_CHECKING:
    from ..search import Search

BLOCK = 32 * KIB
_HEADER = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_DAMAGED = Note("the LevelDB log is corrupt or cut short", "damaged")


@cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [value >> 1 ^ (0x82F63B78 if value & 1 else 0) for value in table]
    return table


def _masked_crc(data: bytes) -> int:
    table, crc = _crc_table(), 0xFFFFFFFF
    for byte in data:
        crc = table[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def is_log(blob: Blob) -> bool:
    """A log has no magic bytes, but it begins with a fragment that has a checksum and holds a batch."""
    head = blob.read(0, BLOCK)
    if len(head) < 20:
        return False
    crc, size, kind = _HEADER.unpack_from(head)
    fragment = head[_HEADER.size : _HEADER.size + size]
    if kind == _WHOLE and len(fragment) == size:
        # A manifest has the same fragments, with something else in them.
        batch = list(_batch(fragment))
        return bool(batch) and _DAMAGED not in batch
    is_first = kind == _FIRST and size == BLOCK - _HEADER.size
    return bool(is_first and _masked_crc(head[_HEADER.size - 1 :]) == crc)


def entries(blob: Blob) -> Iterator[LevelDbEntry | Note]:
    record = bytearray()
    for start in blob.records(0, blob.size, BLOCK):
        block, position = blob.read(start, BLOCK), 0
        while position + _HEADER.size <= len(block):
            _, size, kind = _HEADER.unpack_from(block, position)
            if not _WHOLE <= kind <= _LAST:
                if block[position:].strip(b"\0"):
                    yield _DAMAGED
                break
            if kind in (_WHOLE, _FIRST) and record:
                yield from _batch(bytes(record))
                record.clear()
            position += _HEADER.size + size
            if len(record) > MAX_VALUE_BYTES:
                yield Note(TOO_LARGE, "refused")
            else:
                record += block[position - size : position]
            if kind in (_WHOLE, _LAST):
                yield from _batch(bytes(record))
                record.clear()
    if record:
        yield from _batch(bytes(record))


def _batch(record: bytes) -> Iterator[LevelDbEntry | Note]:
    sequence, count = struct.unpack("<QI", record[:12].ljust(12, b"\xff"))
    position = start = 12
    try:
        for index in range(count):
            start = position
            has_value = (False, True)[record[position]]
            key, position = read_sized(record, position + 1)
            value, position = read_sized(record, position) if has_value else (None, position)
            yield LevelDbEntry(key, sequence + index, value)
    except IndexError:
        yield LevelDbEntry(b"(unknown)", 1 << 64, record[start:])
        yield _DAMAGED
        return
    if position != len(record):
        yield _DAMAGED


def read(search: "Search", blob: Blob, _: int) -> Reading | None:
    return Reading(blob.size, search_entries(search, blob, entries)) if is_log(blob) else None


# A first fragment, the zero high bytes of a sequence number and of a count, then a put or a deletion.
DECODER = Decoder(read, opening=rb".{6}[\x01\x02].{6}\x00\x00...\x00[\x00\x01]")
