"""Zip, read by its local headers: they also serve in a torn archive, or one inside something else."""

import struct
import zlib
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..limits import TOO_EXPANSIVE
from ..notes import Note, Reading, under
from ..spool import Exhausted, Spool
from . import codecs

if TYPE_CHECKING:
    from ..search import Search

LOCAL, CENTRAL, END = b"PK\3\4", b"PK\1\2", b"PK\5\6"
_LOCAL_HEADER = struct.Struct("<4xBxHH4xIIIHH")
_ENCRYPTED, _SIZES_FOLLOW = 0x01, 0x08
_IN_ZIP64_FIELD = 0xFFFFFFFF
_STORED, _LZMA = 0, 14
_KNOWN_METHODS = {*range(10), 12, 14, 18, 19, 20, *range(93, 100)}


def _lzma(blob: Blob, start: int, out: Spool) -> codecs.StreamEnd:
    """Zip's header for LZMA is that of an .lzma file, with a version in front and without the size."""
    with Spool(out.allowance) as rebuilt:
        rebuilt.write(blob.read(start + 4, 5) + b"\xff" * 8)
        for chunk in blob.chunks(start + 9, blob.size):
            rebuilt.write(chunk)
        outcome = codecs.xz(rebuilt.blob(), 0, out)
    return outcome._replace(end=start + outcome.end - 4)


_CODECS = {8: codecs.deflate, 12: codecs.bzip2, _LZMA: _lzma, 93: codecs.zstd, 95: codecs.xz}


def read_member(search: "Search", blob: Blob, start: int) -> Reading | None:
    header = blob.read(start, _LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size, b"\xff")
    version, flags, method, crc, size, _, name_size, extra_size = _LOCAL_HEADER.unpack(header)
    name = blob.read(start + _LOCAL_HEADER.size, name_size)
    if version > 63 or method not in _KNOWN_METHODS or not 0 < len(name) == name_size or min(name) < 0x20:
        return Reading(0, [Note("the zip header is corrupt", "damaged")]) if start == 0 else None
    begin = start + _LOCAL_HEADER.size + name_size + extra_size
    extra = blob.read(begin - extra_size, extra_size)
    if size == _IN_ZIP64_FIELD and extra.startswith(b"\1\0"):
        size = int.from_bytes(extra[12:20], "little")
    notes = search.within("name", Blob(name), brief=True)
    end = begin
    if flags & _ENCRYPTED:
        notes.append(Note("the zip member is encrypted", "damaged"))
    elif method == _STORED:
        # Where the size only follows the data, the search goes on through it as plain bytes.
        end += size
        notes += search.within("", blob.part(begin, end))
        if end > blob.size:
            notes.append(Note(f"the zip member {codecs.TORN}", "damaged"))
    elif method in _CODECS:
        source = blob.part(begin, begin + size) if size else blob
        offset = 0 if size else begin
        reading = _unpack(search, _CODECS[method], source, offset, None if flags & _SIZES_FOLLOW else crc)
        end += reading.end - offset
        notes += reading.notes
    else:
        notes.append(Note(f"zip compression method {method} is not supported", "damaged"))
    step = f"zip member {name.decode(errors='surrogateescape')}"
    return Reading(end, under(step, notes), 0)


def _unpack(search: "Search", codec: codecs.Codec, blob: Blob, start: int, crc: int | None) -> Reading:
    with Spool(search.allowance) as out:
        try:
            end, fault, _ = codec(blob, start, out)
        except Exhausted:
            return Reading(start, [Note(TOO_EXPANSIVE, "refused"), *search.plainly("", out.blob())])
        content = out.blob()
        notes = search.within("", content)
        if crc is not None:
            actual = 0
            for chunk in content.chunks(0, content.size):
                actual = zlib.crc32(chunk, actual)
            fault = "" if actual == crc else fault or "fails its checksum"
    return Reading(end, [*notes, Note(f"the zip member {fault}", "damaged")] if fault else notes)


def check_directory(_: "Search", blob: Blob, end: int) -> Reading | None:
    """A member whose header is destroyed is passed over unseen, but the directory still lists it."""
    size, offset = struct.unpack("<12xII", blob.read(end, 20).ljust(20, b"\0"))
    position, archive = end - size, end - size - offset
    while archive >= 0 and position + 46 <= end and (entry := blob.read(position, 46)).startswith(CENTRAL):
        *lengths, member = struct.unpack("<28xHHH8xI", entry)
        if member != _IN_ZIP64_FIELD and blob.read(archive + member, 4) != LOCAL:
            return Reading(end, [Note("the header of a zip member is corrupt", "damaged")])
        position += 46 + sum(lengths)
    return None


DECODERS = (Decoder(read_member, (LOCAL,)), Decoder(check_directory, (END,)))
