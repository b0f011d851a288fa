"""The raw bytes of a database and its side files: what is in them that no row holds any more."""

from array import array
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from ...limits import MAX_PLACES
from ...notes import Note, Notes, as_remains, markers_of, under
from ...spellings import Spelling
from . import overflow
from .pages import (
    DATABASE_MAGIC,
    FRAME_HEADER,
    JOURNAL,
    MAIN,
    TABLE_LEAF,
    WAL,
    Image,
    Pages,
    cell_offsets,
    header_of,
)

if TYPE_CHECKING:
    from ...search import Search

# More than are reported, since many turn out to be copies of live rows.
_MOST_KEPT = 10 * MAX_PLACES


class _Found(NamedTuple):
    file: str
    offset: int
    notes: list[Note]


class Remains:
    """Reads the bytes at once, because opening the database changes them. Judges once the rows are known."""

    def __init__(self, search: "Search", pages: Pages) -> None:
        self._search = search
        self._pages = pages
        self._unused: list[_Found] = []
        self._in_use: list[_Found] = []
        self._offsets_in_use = {file: array("Q") for file in pages.files}
        self._counts: Counter[tuple[str, bool]] = Counter()
        for file in pages.files:
            self._follow_hits(file)
        self._rejoined: list[tuple[str, list[Note]]] = []
        for image, value in overflow.deleted_values(search, pages):
            if notes := as_remains(search.within(f"{self._describe(image)} and its overflow", value)):
                self._rejoined.append((image.file, notes))
        self._copies = self._copies_of_cells_in_use()

    def notes(self, rows: list[Note]) -> dict[str, list[Note]]:
        """For each file, what the rows do not account for."""
        live = {note.subject for note in rows if note.kind == "live"}
        accounted_for = markers_of(rows)
        notes = {file: Notes() for file in self._pages.files}
        for file, offset, found in self._unused:
            is_copy = (file, offset) in self._copies
            notes[file].add(as_remains(n for n in found if not (is_copy and n.subject in live)))
        # If rows could not be read, what is in a page in use may well be one of them.
        has_read_all = all(note.is_finding for note in rows)
        for file, _, found in self._in_use:
            unseen = [note for note in found if note.subject not in accounted_for]
            notes[file].add(as_remains(unseen) if has_read_all else unseen)
        for file, found in self._rejoined:
            known = live | markers_of(notes[file].to_list())
            notes[file].add(note for note in found if note.subject not in known)
        return {file: collected.to_list() for file, collected in notes.items()}

    def _follow_hits(self, file: str) -> None:
        blob, decoded_until = self._pages.files[file], dict[int, int]()
        for offset, target in self._search.matcher.hits(blob):
            image = self._pages.image_at(file, offset)
            unused = self._pages.unused_span_at(image, offset) if image else (offset, blob.size)
            if not unused:
                self._offsets_in_use[file].append(offset)
            if isinstance(target, Spelling):
                if self._counts[target.marker, not unused] >= _MOST_KEPT:
                    continue
                reading = self._search.read(target, blob, offset)
            elif (
                not unused
                or offset == 0
                or offset < decoded_until.get(id(target), 0)
                or (image and offset == image.offset and blob.read(offset, 16) == DATABASE_MAGIC)
            ):
                continue
            else:
                # A decoder gets the unused span alone, or it would run on into a live neighbour.
                reading = self._search.read(target, blob.part(*unused), offset - unused[0])
                decoded_until[id(target)] = unused[0] + reading.end if reading else 0
            if reading and reading.notes:
                self._keep(_Found(file, offset, reading.notes), image, is_in_use=not unused)

    def _keep(self, found: _Found, image: Image | None, is_in_use: bool) -> None:
        keys = [(note.subject, is_in_use) for note in found.notes]
        if any(self._counts[key] < _MOST_KEPT for key in keys):
            self._counts.update(keys)
            place = self._describe(image, is_in_use) if image else f"byte {found.offset}"
            (self._in_use if is_in_use else self._unused).append(
                found._replace(notes=under(place, found.notes))
            )

    def _describe(self, image: Image, is_in_use: bool = False) -> str:
        if image.file == WAL:
            frame = image.offset // (self._pages.size + FRAME_HEADER) + 1
            return f"WAL frame {frame} (page {image.number})"
        if image.file == JOURNAL:
            return f"journal copy of page {image.number}"
        if image.number in self._pages.free:
            return f"free page {image.number}"
        if not self._pages.is_in_use(image):
            return f"superseded page {image.number}"
        return f"page {image.number}" if is_in_use else f"free space in page {image.number}"

    def _copies_of_cells_in_use(self) -> set[tuple[str, int]]:
        """SQLite leaves a copy behind whenever it moves a cell or rewrites its page. That is no deletion."""
        files = self._pages.files
        if not self._unused or MAIN not in files:
            return set()
        twins: dict[bytes, list[tuple[str, int]]] = {
            files[file].read(offset, 6): [] for file, offset, _ in self._unused
        }
        for file, offsets in self._offsets_in_use.items():
            for offset in offsets:
                similar = twins.get(files[file].read(offset, 6))
                if similar is not None and len(similar) < _MOST_KEPT:
                    similar.append((file, offset))
        # For each start of a hit: the cells in use around it, with the hit's place in them.
        cells = {key: {self._cell_around(*place) for place in similar} for key, similar in twins.items()}

        def is_copy(file: str, offset: int) -> bool:
            before = min(offset, self._pages.size)
            around = files[file].read(offset - before, before + self._pages.size + 6)
            similar = cells[around[before : before + 6]]
            return any(lead <= before and around.startswith(cell, before - lead) for lead, cell in similar)

        return {(file, offset) for file, offset, _ in self._unused if is_copy(file, offset)}

    def _cell_around(self, file: str, offset: int) -> tuple[int, bytes]:
        """How far into its cell the offset is, and the cell."""
        image = self._pages.image_at(file, offset)
        assert image
        page, inner = self._pages.read(image), offset - image.offset
        if (header := header_of(page)) is None:
            return inner, page
        edges = [*cell_offsets(page, header), *(start for start, _ in self._pages.unused_in(image))]
        start = max((edge for edge in edges if edge <= inner), default=0)
        end = min((edge for edge in edges if edge > inner), default=self._pages.usable)
        if page[header] != TABLE_LEAF:
            # Freeing a cell overwrites four bytes. In a table they are what tells equal rows apart.
            start = min(start + 4, inner)
        # Up to three stray bytes may lie between two cells.
        return inner - start, page[start : max(end - 3, inner + 6)]
