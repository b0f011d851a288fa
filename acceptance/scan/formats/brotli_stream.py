"""Brotli. It has no magic bytes, so whatever does not begin as text is tried, from its first byte."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..blob import CHUNK, Blob
from ..decoder import NO_TEXT, Decoder
from ..limits import KIB, TOO_EXPANSIVE
from ..notes import Note, Reading, without_damage
from ..spool import Exhausted, Spool
from .codecs import CORRUPT, TORN

if TYPE_CHECKING:
    from ..search import Search

# The library cannot be stopped within a call, and a dozen bytes can decode to 16 MiB.
STEP = 8
# Other data often reads as a stored block. One that is still copying itself here is given up.
TRIAL = 512
_SUFFIXES = (".br", ".brotli")


def read(search: "Search", blob: Blob, _: int) -> Reading | None:
    # Text in Breton or for Brazil has such a name too.
    is_named = (blob.path or "").endswith(_SUFFIXES) and "\ufffd" in blob.read(0, KIB).decode(
        errors="replace"
    )[:-1]
    with Spool(search.allowance) as out:
        try:
            fault = _decompress(blob, out, is_named)
        except Exhausted:
            return Reading(blob.size, [Note(TOO_EXPANSIVE, "refused"), *search.plainly("Brotli", out.blob())])
        content = out.blob()
        is_copy = (
            fault and not is_named and content.size <= TRIAL and content.read(0, TRIAL) in blob.read(0, KIB)
        )
        notes = [] if is_copy else search.within("Brotli", content)
    if fault and is_named:
        notes.append(Note(f"the Brotli data {fault}", "damaged"))
    return Reading(blob.size, without_damage(notes) if fault and not is_named else notes)


def _decompress(blob: Blob, out: Spool, is_named: bool, careful_from: int = -1) -> str:
    """Returns the fault, if any. A call that fails drops its output, so that step is fed again by bytes."""
    import brotli  # type: ignore[import-untyped]

    decompressor, produced = brotli.Decompressor(), 0
    for position, data in _steps(blob, careful_from):
        if position == TRIAL and not is_named and out.blob().read(0, TRIAL) in blob.read(0, KIB):
            break
        try:
            # It keeps output back when its buffer is full.
            while piece := decompressor.process(data):
                out.write(piece[max(0, out.size - produced) :])
                produced, data = produced + len(piece), b""
        except brotli.error:
            return _decompress(blob, out, is_named, position) if careful_from < 0 < position else CORRUPT
        if decompressor.is_finished():
            return CORRUPT if is_named and careful_from >= 0 else ""
    return TORN


def _steps(blob: Blob, careful_from: int) -> Iterator[tuple[int, bytes]]:
    start = 0
    while chunk := blob.read(start, CHUNK if start else KIB):
        for at in range(0, len(chunk), STEP):
            if start + at == careful_from:
                yield from ((careful_from + n, bytes([byte])) for n, byte in enumerate(chunk[at : at + STEP]))
            else:
                yield start + at, chunk[at : at + STEP]
        start += len(chunk)


DECODER = Decoder(read, opening=NO_TEXT, role="rewording")
