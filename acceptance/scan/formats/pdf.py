"""PDF: the text of each page, and each object with its stream decoded and decrypted."""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..blob import Blob
from ..decoder import Decoder
from ..limits import KIB, MAX_PDF_OPERANDS, MAX_PDF_STREAM, TOO_EXPANSIVE
from ..notes import Note, Reading, markers_of, without_damage
from ..spool import Allowance, Exhausted

if TYPE_CHECKING:
    from pypdf import PdfReader

    from ..search import Search

_HEADER = re.compile(rb"%PDF-\d\.\d *[\r\n].*?\d\s+\d+\s+obj\b", re.DOTALL)
# Parsing is slow, so it counts against the limit on expansion as this many bytes.
COST_OF_A_STEP, COST_OF_A_PARSED_BYTE = 256, 8


class _File(io.RawIOBase):
    def __init__(self, blob: Blob) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._blob.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._blob.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def read(search: "Search", blob: Blob, start: int) -> Reading | None:
    if not _HEADER.match(blob.read(start, KIB)):
        return None
    import logging

    import pypdf
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    # It logs each flaw that it works around.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    limits = {name: MAX_PDF_STREAM for name in vars(pypdf.Configuration()) if name.endswith("_output_length")}
    notes: list[Note] = []
    try:
        with pypdf.apply_configuration(
            None, **limits, stream_parsing_work_maximum_count=MAX_PDF_OPERANDS, jbig2dec_binary=None
        ):
            reader = pypdf.PdfReader(io.BufferedReader(_File(blob.part(start, blob.size))))
            for step, content in _contents(reader, search.allowance):
                known = markers_of(notes)
                found = search.within_pieces(step, [content], brief=True)
                notes += [note for note in found if note.subject not in known]
                # Or it would keep every stream that it has decoded.
                reader.resolved_objects.clear()
    except Exhausted:
        notes.append(Note(TOO_EXPANSIVE, "refused"))
    except LimitReachedError:
        notes.append(Note("the PDF has a stream or a page past the limit", "refused"))
    except FileNotDecryptedError:
        notes.append(Note("the PDF is encrypted", "damaged"))
    except Exception:
        # pypdf raises all kinds. Amid other bytes, the start of a PDF may be a mere quotation.
        if start:
            return Reading(blob.size, without_damage(notes))
        notes.append(Note("the PDF is corrupt or cut short", "damaged"))
    return Reading(blob.size, notes)


def _contents(reader: "PdfReader", allowance: Allowance) -> Iterator[tuple[str, bytes]]:
    from pypdf.generic import IndirectObject, StreamObject

    stored = [(number, generation) for generation, numbers in reader.xref.items() for number in numbers]
    for number, generation in [*stored, *((number, 0) for number in reader.xref_objStm)]:
        allowance.spend(COST_OF_A_STEP)
        item = reader.get_object(IndirectObject(number, generation, reader))
        yield f"PDF object {number}", str(item).encode(errors="replace")
        if isinstance(item, StreamObject) and item.get("/Subtype") != "/Image":
            yield f"PDF stream {number}", item.get_data()
    # A page may draw a word letter by letter, and in the codes of its own font.
    for number, page in enumerate(reader.pages, 1):
        if (drawing := page.get_contents()) is not None:
            allowance.spend(COST_OF_A_PARSED_BYTE * len(drawing.get_data()))
            text = page.extract_text(visitor_operand_before=lambda *_: allowance.spend(COST_OF_A_STEP))
            yield f"PDF page {number}", text.encode(errors="replace")


# It does not own its bytes: they may hold earlier revisions, which the other decoders find.
DECODER = Decoder(read, (b"%PDF-1.", b"%PDF-2."), role="rewording")
