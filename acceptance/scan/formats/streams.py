"""Compressed streams: gzip, zlib, zstd, xz, .lzma and bzip2."""

import re
import zlib
from functools import partial
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..engines import Pattern, literal
from ..limits import KIB, TOO_EXPANSIVE
from ..notes import Note, Reading
from ..spool import Exhausted, Spool
from . import codecs, git

if TYPE_CHECKING:
    from ..search import Search

_GZIP = (b"\x1f\x8b\x08",)
# Four bytes, which is enough to be known inside base64, for the headers without and with a file name.
_USUAL_GZIP = (b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08")
_OTHER_GZIP = Pattern(rb"\x1f\x8b\x08[^\x00\x08]", 4)
_ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_ZSTD = (b"\x28\xb5\x2f\xfd",)
_XZ = (b"\xfd7zXZ\0",)
# An .lzma header holds settings, a dictionary size and a length. Only the usual ones count amid other bytes.
_USUAL_LZMA = (b"\x5d\0\0\x80\0\xff\xff",)
_OTHER_LZMA = tuple(
    literal(b"\x5d" + (1 << n).to_bytes(4, "little") + b"\xff" * 8) for n in range(18, 27) if n != 23
)
_POWER = rb"[\x01-\x04\x06\x08\x0c\x10\x18\x20\x30\x40\x60\x80\xc0]"
_DICTIONARY = rb"\x00(?:%s\x00\x00|\x00%s\x00|\x00\x00%s)" % (_POWER, _POWER, _POWER)
_LZMA_OPENING = rb"\x5d%s(?!\x00{4})....\x00{5}(?!\x00{4})|[\x00-\xe0]%s\xff{8}\x00" % (
    _DICTIONARY,
    _DICTIONARY,
)
_BZIP2 = (b"1AY&SY",)
_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18....", re.DOTALL)
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n"


def unpack(
    search: "Search", name: str, codec: codecs.Codec, blob: Blob, start: int, magics: tuple[bytes, ...] = ()
) -> Reading:
    """Search a stream, together with those straight after it that begin with one of `magics`.

    Programs and random data hold magic bytes too, so a fault counts only in a stream that is surely one.
    """
    with Spool(search.allowance) as out:
        try:
            outcome = codec(blob, start, out)
            is_real = not outcome.fault or outcome.is_certain or _is_expected(name, blob, start)
            while not outcome.fault and (following := _next_member(blob, outcome.end, magics)):
                before, outcome = outcome, codec(blob, following, out)
                if outcome.fault and name == "zlib" and not outcome.is_certain:
                    outcome = before
                    break
        except Exhausted:
            return Reading(start, [Note(TOO_EXPANSIVE, "refused"), *search.plainly(name, out.blob())])
        content = out.blob()
        if not is_real and not _is_text(content.read(0, 32)):
            # What a stored block holds is searched where it stands.
            is_new = content.size and content.read(0, 16) not in blob.read(start, 64)
            return Reading(start, search.plainly(name, content) if is_new else [])
        notes = search.within(name, content)
    if outcome.fault:
        notes.append(Note(f"the {name} data {outcome.fault}", "damaged"))
    return Reading(outcome.end, notes)


def _is_expected(name: str, blob: Blob, start: int) -> bool:
    if name == "zlib":
        return start == 0 and git.loose_object_id(blob.path) is not None
    return start == 0


def _is_text(head: bytes) -> bool:
    return len(head) == 32 and len(head.translate(None, _TEXT)) <= 1 and len(set(head)) >= 12


def _next_member(blob: Blob, offset: int, magics: tuple[bytes, ...]) -> int | None:
    head = blob.read(offset, 8)
    while magics == _ZSTD and _SKIPPABLE_FRAME.match(head):
        offset += 8 + int.from_bytes(head[4:], "little")
        head = blob.read(offset, 8)
    return offset if head.startswith(magics) else None


def _read(
    name: str, codec: codecs.Codec, magics: tuple[bytes, ...], search: "Search", blob: Blob, start: int
) -> Reading:
    return unpack(search, name, codec, blob, start, magics)


def _read_lzma(search: "Search", blob: Blob, start: int) -> Reading:
    return unpack(search, "LZMA", codecs.lzma_alone, blob, start, (blob.read(start, 5),))


def _read_bzip2(search: "Search", blob: Blob, start: int) -> Reading | None:
    magics = tuple(b"BZh%d1AY&" % level for level in range(1, 10))
    if not blob.read(start, 8).startswith(magics):
        return None
    return unpack(search, "bzip2", codecs.bzip2, blob, start, magics)


def _read_zlib(search: "Search", blob: Blob, start: int) -> Reading | None:
    before = blob.read(max(0, start - 8), min(start, 8))
    if before.endswith(b"IDAT") or before.startswith(b"fdAT"):
        # The pixels of a PNG, which its chunk headers interrupt.
        return None
    if start:
        # Random data has a zlib header every 16 KB. Nearly all of them fail at once, or else at the
        # end of what reads as a stored block.
        is_stored = int.from_bytes(blob.read(start + 2, 1)) & 0b110 == 0
        try:
            trial = zlib.decompressobj()
            trial.decompress(blob.read(start, 24))
            if is_stored:
                trial.decompress(blob.read(start + 24, 68 * KIB), 128 * KIB)
        except zlib.error:
            return None
    reading = unpack(search, "zlib", codecs.zlib_stream, blob, start, (blob.read(start, 2),))
    if start == 0 and reading.notes and (object_id := git.loose_object_id(blob.path)):
        return reading._replace(notes=git.judged(search, blob, object_id, reading.notes))
    return reading


# A smaller window gives other headers, so common in binary data that they count only at the start.
_SMALL_WINDOWS = [(n * 31).to_bytes(2) for n in range(0x7000 // 31) if n * 31 & 0x0F20 == 0x0800]

DECODERS = (
    Decoder(partial(_read, "gzip", codecs.gzip, _GZIP), _USUAL_GZIP, (_OTHER_GZIP,)),
    Decoder(_read_zlib, _ZLIB, opening=b"|".join(map(re.escape, _SMALL_WINDOWS)), opens_like_text=True),
    Decoder(partial(_read, "zstd", codecs.zstd, _ZSTD), _ZSTD),
    Decoder(partial(_read, "xz", codecs.xz, _XZ), _XZ),
    Decoder(_read_lzma, _USUAL_LZMA, _OTHER_LZMA, opening=_LZMA_OPENING),
    Decoder(_read_bzip2, _BZIP2, lead=len(b"BZh9")),
)
