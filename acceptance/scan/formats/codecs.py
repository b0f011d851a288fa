"""Decompresses one stream into a spool, with bounded memory, keeping all that comes before any damage."""

import re
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ..blob import CHUNK, Blob
from ..limits import KIB, MAX_DECODER_MEMORY
from ..spool import Spool

TORN = "is cut short"
CORRUPT = "is corrupt, or needs a dictionary or more memory than the limit"

FIRST_STEP, LARGEST_STEP = 512, 64 * KIB
# Feeding by bytes is slow, so it counts against the limit on expansion as this many bytes each.
COST_OF_A_CAREFUL_BYTE = 64
ZSTD_LARGEST_BLOCK = 128 * KIB
# Zeros read as empty blocks without end.
ZSTD_MOST_EMPTY_BLOCKS = 64
_WORDS = re.compile(rb"[ -~\x80-\xef]{12}|(?:[ -~]\0){8}")


class StreamEnd(NamedTuple):
    end: int
    fault: str = ""
    # Whether so much was in order before the fault that chance cannot have made it.
    is_certain: bool = False


Codec = Callable[[Blob, int, Spool], StreamEnd]


def _inflate(blob: Blob, start: int, out: Spool, window_bits: int, header: int) -> StreamEnd:
    before = out.size
    end, fault = _pump(lambda: zlib.decompressobj(window_bits), zlib.error, blob, start, out)
    if fault == TORN and blob.read(end - 4, 4) == b"\0\0\xff\xff":
        # A log that is still open: its writer has flushed, so nothing is held back.
        return StreamEnd(end)
    # A block with its own Huffman tables is all but impossible to pass by chance. The other kinds are not.
    has_tables = int.from_bytes(blob.read(start + header, 1)) & 0b110 == 0b100
    if not (fault and has_tables and out.size > before):
        return StreamEnd(end, fault)
    # PNG encoders carry such tables as a constant, and what follows that decodes to pixels for a while.
    has_words = _WORDS.search(out.blob().read(before, 4 * KIB)) is not None
    return StreamEnd(end, fault, start == 0 or has_words or end - start > 4 * KIB)


def deflate(blob: Blob, start: int, out: Spool) -> StreamEnd:
    return _inflate(blob, start, out, -zlib.MAX_WBITS, 0)


def zlib_stream(blob: Blob, start: int, out: Spool) -> StreamEnd:
    return _inflate(blob, start, out, zlib.MAX_WBITS, 2)


def gzip(blob: Blob, start: int, out: Spool) -> StreamEnd:
    head = blob.read(start, KIB)
    header = head.find(0, 10) + 1 if head[3:4] == b"\x08" else 10
    return _inflate(blob, start, out, 16 + zlib.MAX_WBITS, header)


def bzip2(blob: Blob, start: int, out: Spool) -> StreamEnd:
    import bz2

    end, fault = _pump(bz2.BZ2Decompressor, OSError, blob, start, out)
    return StreamEnd(end, fault, end - start >= 48)


def xz(blob: Blob, start: int, out: Spool) -> StreamEnd:
    import lzma

    end, fault = _pump(
        lambda: lzma.LZMADecompressor(memlimit=MAX_DECODER_MEMORY), lzma.LZMAError, blob, start, out
    )
    # Getting past the stream header means that its checksum was right.
    return StreamEnd(end, fault, end - start > 12)


def lzma_alone(blob: Blob, start: int, out: Spool) -> StreamEnd:
    """Its header has no checksum. Other bytes behind such a header fail soon, unless they are all zeros."""
    end, fault, _ = xz(blob, start, out)
    return StreamEnd(end, fault, len(set(blob.read(start, min(end - start, KIB)))) > 128)


def _pump(
    new_decompressor: Callable[[], Any], error: type[Exception], blob: Blob, start: int, out: Spool
) -> tuple[int, str]:
    """The standard library drops the output of a call that fails, so that input is fed again by bytes."""
    written, careful_from = 0, blob.size
    while True:
        decompressor, position, produced, step = new_decompressor(), start, 0, FIRST_STEP
        while data := blob.read(position, max(1, min(step, careful_from - position))):
            fed = len(data)
            while True:
                try:
                    piece = decompressor.decompress(data, CHUNK)
                except error:
                    piece = None
                    break
                out.write(piece[max(0, written - produced) :])
                produced += len(piece)
                written = max(written, produced)
                if decompressor.eof:
                    return position + fed - len(decompressor.unused_data), ""
                data = getattr(decompressor, "unconsumed_tail", b"")
                if not data and len(piece) < CHUNK:
                    break
            if piece is None:
                break
            position += fed
            step = min(4 * step, LARGEST_STEP)
        else:
            return position, TORN
        if position >= careful_from:
            return position, CORRUPT
        careful_from = position
        out.allowance.spend(COST_OF_A_CAREFUL_BYTE * fed)


def zstd(blob: Blob, start: int, out: Spool) -> StreamEnd:
    """Feeds a block at a time, which is the only way to bound what zstandard returns from one call."""
    import zstandard

    head = blob.read(start, 18)
    try:
        frame = zstandard.get_frame_parameters(head)
    except zstandard.ZstdError:
        return StreamEnd(start, TORN if len(head) < 6 else CORRUPT)
    fed, position = start, start + zstandard.frame_header_size(head)
    decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_DECODER_MEMORY).decompressobj()
    is_certain, empty_blocks = False, 0
    while not decompressor.eof:
        if fed == blob.size:
            # As with deflate, a frame that stops after a whole block holds nothing back.
            return StreamEnd(
                fed, "" if frame.content_size == zstandard.CONTENTSIZE_UNKNOWN else TORN, is_certain
            )
        header = int.from_bytes(blob.read(position, 3), "little")
        is_last, kind, size = header & 1, header >> 1 & 3, header >> 3
        is_compressed = kind == 2 and 8 <= size <= ZSTD_LARGEST_BLOCK
        empty_blocks = 0 if size else empty_blocks + 1
        if empty_blocks > ZSTD_MOST_EMPTY_BLOCKS:
            return StreamEnd(fed, CORRUPT, is_certain)
        position += 3 + (1 if kind == 1 else size) + 4 * (is_last and frame.has_checksum)
        # The checksum goes in alone, so that a wrong one does not take the last block with it.
        for until in (position - 4, position) if is_last and frame.has_checksum else (position,):
            try:
                out.write(decompressor.decompress(blob.read(fed, until - fed)))
            except zstandard.ZstdError:
                return StreamEnd(fed, CORRUPT, is_certain)
            is_certain |= is_compressed
            if until > blob.size:
                return StreamEnd(fed, TORN, is_certain)
            fed = until
    return StreamEnd(position)
