"""The search of one file: look at a layer of bytes, decode what it holds, and look at that."""

import marshal
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from . import pieces
from .blob import Blob, Positions
from .decoder import Decoder
from .formats import leveldb_table
from .limits import MAX_DEPTH, MIN_MARKER_BYTES, TOO_DEEP, TOO_EXPANSIVE
from .matcher import Hit, Matcher
from .notes import Note, Notes, Reading, markers_of, under
from .spellings import Spelling
from .spool import Allowance, Exhausted, Spool

MAX_OFFSETS = 1000
MOST_REMEMBERED = 20_000


class Search:
    __slots__ = ("_depth", "allowance", "matcher", "memo")

    def __init__(self, matcher: Matcher, allowance: Allowance, memo: dict[str, Any]) -> None:
        self.matcher = matcher
        self.allowance = allowance
        # What decoders have learnt about a folder, kept for the other files of the same scan.
        self.memo = memo
        self._depth = 0

    @property
    def is_thorough(self) -> bool:
        """Within escapes, or with no room left to decode, a search can be cut short without a note."""
        return "unescaped" not in self.memo and self.allowance.left >= 0

    def layer(self, blob: Blob, *, brief: bool = False, hits: Iterable[Hit] | None = None) -> list[Note]:
        """Search the bytes. `brief` is for a mere value, where "line 1" would say nothing.

        `hits` saves matching the bytes again, for a caller that has done so.
        """
        hits = hits or self.matcher.hits(blob)
        if not (hits or self.matcher.planted):
            return []
        if (footer := leveldb_table.footer_of(blob)) is not None:
            # The one format that is known by its end goes first, since it owns all that comes before.
            hits = chain([(footer, leveldb_table.DECODER)], hits)
        return _Layer(self, blob, brief).follow(hits, rejoins=bool(self.matcher.planted))

    def within(self, step: str, blob: Blob, *, brief: bool = False) -> list[Note]:
        """Search what a decoder has brought to light, one layer down."""
        if blob.size < MIN_MARKER_BYTES:
            return []
        if self._depth >= MAX_DEPTH:
            return [Note(TOO_DEEP, "refused")]
        self._depth += 1
        try:
            return under(step, self.layer(blob, brief=brief))
        finally:
            self._depth -= 1

    def within_value(self, step: str, value: bytes) -> list[Note]:
        """Search a cell, a name or an attribute."""
        return under(step, self.remembered(value, lambda: self.within("", Blob(value), brief=True)))

    def remembered(self, content: bytes | tuple[Any, ...], search: Callable[[], list[Note]]) -> list[Note]:
        """What `search` finds in this content. A run meets the same again in scan after scan."""
        if not self.matcher.planted:
            return search()
        from hashlib import sha256

        known = self.matcher.known_notes
        # Later versions of marshal write an object differently if it has other references.
        if (digest := sha256(marshal.dumps(content, 2)).digest()) in known:
            return known[digest]
        notes = search()
        if self.is_thorough and len(known) < MOST_REMEMBERED and all(note.is_finding for note in notes):
            known[digest] = notes
        return notes

    def within_pieces(self, step: str, parts: Iterable[bytes], *, brief: bool = False) -> list[Note]:
        with Spool(self.allowance) as spool:
            try:
                for part in parts:
                    spool.write(part)
            except Exhausted:
                return [Note(TOO_EXPANSIVE, "refused"), *self.plainly(step, spool.blob())]
            return self.within(step, spool.blob(), brief=brief)

    def plainly(self, step: str, blob: Blob) -> list[Note]:
        """Search the bytes without decoding anything in them."""
        return under(step, _Layer(self, blob, brief=False).follow(self.matcher.plain_hits(blob)))

    def read(self, target: Spelling | Decoder, blob: Blob, offset: int) -> Reading | None:
        """Follow one hit."""
        if isinstance(target, Spelling):
            if not target.span_at(blob, offset):
                return None
            return Reading(
                offset, [Note(target.marker, "live", target.steps, excerpt=target.excerpt(blob, offset))]
            )
        if self.allowance.left < 0:
            # The decoder that used it up has said so.
            return None
        try:
            return target.read(self, blob, offset)
        except Exhausted:
            return Reading(offset, [Note(TOO_EXPANSIVE, "refused")])


class _Layer:
    """Follows the hits of one layer so that each byte is decoded once and each place is named once."""

    def __init__(self, search: Search, blob: Blob, brief: bool) -> None:
        self._search = search
        self._blob = blob
        self._brief = brief
        self._positions: Positions | None = None
        self._notes = Notes()
        self._offsets: dict[str, list[int]] = {}

    def follow(self, hits: Iterable[Hit], *, rejoins: bool = False) -> list[Note]:
        owned_until = 0
        found_by_owner: set[str] = set()
        decoded_until: dict[int, int] = {}
        reworded: list[tuple[Reading, bool]] = []
        for offset, target in hits:
            if isinstance(target, Spelling):
                # A container's headers and padding are no part of its content, so they still count.
                is_repeat = offset < owned_until and target.marker in found_by_owner
                if not is_repeat and (reading := self._search.read(target, self._blob, offset)):
                    self._record(offset, reading.notes)
                continue
            if offset < owned_until or offset < decoded_until.get(id(target), 0):
                continue
            if not (reading := self._search.read(target, self._blob, offset)):
                continue
            start = offset if reading.start is None else reading.start
            if target.role == "container":
                owned_until, found_by_owner = reading.end, markers_of(reading.notes)
                self._record(start, reading.notes, is_whole=start == 0)
                if reading.leaves_nothing:
                    break
                continue
            decoded_until[id(target)] = reading.end
            if target.role == "encoding":
                self._record(start, reading.notes)
            elif reading.notes:
                is_format = bool(target.magics or target.opening)
                reworded.append((reading._replace(start=start), is_format and start == 0))
        if rejoins and owned_until < self._blob.size:
            for offset, note in pieces.in_blob(self._search.matcher, self._blob):
                if offset >= owned_until or note.subject not in found_by_owner:
                    self._record(offset, [note])
        for (end, notes, first, _), is_whole in reworded:
            new = [note for note in notes if not self._is_known(note, first or 0, end)]
            self._record(first or 0, new, is_whole=is_whole)
        return self._notes.to_list()

    def _is_known(self, note: Note, start: int, end: int) -> bool:
        return any(start <= offset < end for offset in self._offsets.get(note.subject, ()))

    def _record(self, offset: int, notes: list[Note], *, is_whole: bool = False) -> None:
        if not (notes := [note for note in notes if not self._notes.is_full(note)]):
            return
        for subject in {note.subject for note in notes}:
            offsets = self._offsets.setdefault(subject, [])
            # One line can hold a marker any number of times, but is a single place.
            offsets[MAX_OFFSETS:] = [offset]
        self._notes.add(notes if is_whole else under(self._name(offset), notes))

    def _name(self, offset: int) -> str:
        self._positions = self._positions or Positions(self._blob)
        name = self._positions.name(offset)
        return "" if self._brief and name in ("line 1", "byte 0") else name
