"""LevelDB's sorted tables: blocks that are plain or compressed with Snappy or zstd, and an index of them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..limits import MAX_VALUE_BYTES, TOO_LARGE
from ..notes import Note, Reading, without_damage
from .indexeddb import unsnappy
from .leveldb import LevelDbEntry, search_entries
from .varint import read_varint

if TYPE_CHECKING:
    from ..search import Search

MAGIC = bytes.fromhex("57fb808b247547db")
FOOTER = 48
_BLOCK_TRAILER = 5
_DAMAGED = Note("a block of the LevelDB table is corrupt or in an unknown compression", "damaged")


def footer_of(blob: Blob) -> int | None:
    """The footer's offset, if the bytes are one table and nothing else."""
    footer = blob.size - FOOTER
    has_magic = footer >= 0 and blob.read(blob.size - len(MAGIC), len(MAGIC)) == MAGIC
    return footer if has_magic and _start(blob, footer) == 0 else None


def _start(blob: Blob, footer: int) -> int:
    """The index is the last block, which tells where the table begins. Negative if that makes no sense."""
    try:
        return footer - _BLOCK_TRAILER - sum(_index_handle(blob.read(footer, FOOTER)))
    except IndexError:
        return -1


def _handle(data: bytes, position: int = 0) -> tuple[int, int, int]:
    offset, position = read_varint(data, position)
    return offset, *read_varint(data, position)


def _index_handle(footer: bytes) -> tuple[int, int]:
    return _handle(footer, _handle(footer)[2])[:2]


def _unzstd(data: bytes) -> bytes:
    import zstandard

    try:
        # A size in the frame's header overrides max_output_size.
        if zstandard.frame_content_size(data) > MAX_VALUE_BYTES:
            raise ValueError(TOO_LARGE)
        return zstandard.decompress(data, max_output_size=MAX_VALUE_BYTES)
    except zstandard.ZstdError as error:
        raise ValueError(error) from error


_COMPRESSIONS: dict[bytes, Callable[[bytes], bytes]] = {b"\0": bytes, b"\1": unsnappy, b"\2": _unzstd}


def _block(blob: Blob, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    if size > MAX_VALUE_BYTES:
        raise ValueError(TOO_LARGE)
    decompress = _COMPRESSIONS.get(blob.read(offset + size, 1))
    if not decompress:
        raise ValueError("unknown compression")
    data = decompress(blob.read(offset, size))
    end = len(data) - 4 - 4 * int.from_bytes(data[-4:], "little")
    if end < 0:
        raise ValueError("more restart points than bytes")
    key, position = b"", 0
    while position < end:
        shared, position = read_varint(data, position)
        unshared, value_size, position = _handle(data, position)
        key = key[:shared] + data[position : position + unshared]
        if not key:
            raise ValueError("zeros in place of an entry")
        position += unshared + value_size
        yield key, data[position - value_size : position]


def entries(blob: Blob) -> Iterator[LevelDbEntry | Note]:
    try:
        for _, handle in _block(blob, *_index_handle(blob.read(blob.size - FOOTER, FOOTER))):
            try:
                for key, value in _block(blob, *_handle(handle)[:2]):
                    tag = int.from_bytes(key[-8:], "little")
                    yield LevelDbEntry(key[:-8], tag >> 8, value if tag & 0xFF else None)
            except (IndexError, ValueError):
                yield _DAMAGED
    except (IndexError, ValueError):
        yield _DAMAGED


def read(search: "Search", blob: Blob, footer: int) -> Reading | None:
    start, end = _start(blob, footer), footer + FOOTER
    if start < 0:
        return Reading(0, [_DAMAGED], 0) if end == blob.size else None
    notes = search_entries(search, blob if end - start == blob.size else blob.part(start, end), entries)
    if _DAMAGED not in notes:
        return Reading(end, notes, start)
    # Every program that links LevelDB holds the magic number, though not as its last bytes.
    return Reading(0, notes if end == blob.size else without_damage(notes), start)


DECODER = Decoder(read, (MAGIC,), lead=FOOTER - len(MAGIC))
