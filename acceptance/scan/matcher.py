"""Finds, in one pass, every marker and every sign of something to decode."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from ..core.errors import UsageError
from .blob import CHUNK, Blob
from .decoder import Decoder
from .encodings import ENCODINGS, folds, runs, wide
from .engines import Engine, Pattern, best_engine, literal
from .formats import FORMATS
from .joined import Joined
from .limits import MAX_MARKER_CHARACTERS, MIN_MARKER_BYTES
from .notes import Note
from .spellings import Spelling, spellings, variants
from .windows import Window, map_windows

Hit = tuple[int, Spelling | Decoder]

RUNS_TRIED_TOGETHER = 16

_OPENINGS = [(re.compile(each.opening, re.DOTALL), each) for each in FORMATS if each.opening]
_ANY_OPENING = re.compile(b"|".join(pattern.pattern for pattern, _ in _OPENINGS), re.DOTALL)

# Whether bytes begin as a format does that is known only by its start.
has_opening = _ANY_OPENING.match


class Matcher:
    def __init__(
        self,
        markers: Iterable[str],
        engine: Callable[[Sequence[Pattern]], Engine] = best_engine,
        planted: frozenset[str] = frozenset(),
    ) -> None:
        """`markers` must be there in full. A run's `planted` ones count by either end, and in pieces."""
        self.markers = sorted({*markers, *planted})
        self.planted = planted
        # Stretches of base64 and the like that hold nothing. The same hashes and paths come again and again.
        self.clean_runs: set[bytes] = set()
        # By its digest, what a database's value holds.
        self.known_cells: dict[bytes, list[Note]] = {}
        signs: list[tuple[Pattern, Spelling | Decoder]] = []
        for marker in self.markers:
            _check(marker)
            signs += spellings(marker, is_planted=marker in planted)
            if marker not in planted:
                signs += folds.signs(marker)
        texts = [text for marker in self.markers for text in variants(marker)]
        magics = [magic for decoder in FORMATS for magic in decoder.magics]
        for decoder in (*FORMATS, *ENCODINGS):
            patterns = {*decoder.patterns, *map(literal, decoder.magics)}
            if decoder.hints:
                patterns.update(hint for text in texts for hint in decoder.hints(text))
            if decoder.encoded_magic:
                patterns.update(sign for magic in magics for sign in decoder.encoded_magic(magic))
            signs += [(pattern, decoder) for pattern in sorted(patterns)]
        self._engine = engine([pattern for pattern, _ in signs])
        self._targets = [
            (pattern.length + (target.lead if isinstance(target, Decoder) else 0), target)
            for pattern, target in signs
        ]

    def hits(self, blob: Blob) -> Iterable[Hit]:
        if blob.size <= CHUNK:
            return self.hits_in_whole(blob.read(0, CHUNK))
        return chain.from_iterable(map_windows(self._hits_in_window, blob))

    def hits_in_whole(self, data: bytes) -> list[Hit]:
        return self.hits_in(data, runs.shortest_tried(len(data)))

    def hits_in_each(self, wholes: Sequence[bytes]) -> list[list[Hit]]:
        """What `hits_in_whole` gives for each. One pass over them all rules most of them out."""
        joined = Joined(wholes)
        hits = self.hits_in(joined.data, runs.LONGER_THAN_UUID)
        suspects = joined.indexes_at([offset for offset, _ in hits])
        return [
            self.hits_in_whole(data)
            if index in suspects or len(data) <= runs.TINY_LAYER or has_opening(data)
            else []
            for index, data in enumerate(wholes)
        ]

    def plain_hits(self, blob: Blob) -> Iterator[tuple[int, Spelling]]:
        """The markers that stand in the bytes as they are."""
        for offset, target in self.hits(blob):
            if isinstance(target, Spelling) and target.span_at(blob, offset):
                yield offset, target

    def signs_in(self, data: bytes, known: int = 0) -> list[Hit]:
        """The matches of the patterns, except those that end within the first `known` bytes."""
        hits: list[Hit] = []
        for end, index in sorted(self._engine.matches(data)):
            back, target = self._targets[index]
            if end > known and end >= back:
                hits.append((end - back, target))
        return hits

    def hits_in(self, data: bytes, shortest_run: int, known: int = 0) -> list[Hit]:
        """The signs, and what is known by its opening or its alphabet, in order."""
        hits = self.signs_in(data, known)
        if not known and has_opening(data):
            hits += [(0, decoder) for pattern, decoder in _OPENINGS if pattern.match(data)]
        for start in wide.find(data, is_large=shortest_run == runs.LONG):
            hits.append((start, wide.DECODER))
        spans = runs.find(data, shortest_run)
        # Nearly every run is an id, a hash or a path. One look at several together settles that.
        for first in range(0, len(spans), RUNS_TRIED_TOGETHER):
            group = spans[first : first + RUNS_TRIED_TOGETHER]
            decoded = runs.preview(data, group)
            is_nested = runs.has_run(decoded, group) or wide.find(decoded, is_large=False)
            if is_nested or self._engine.matches(decoded):
                hits += [(start, runs.DECODER) for start, _ in group]
            else:
                hits += [(start, runs.DECODER) for start, _ in group if runs.may_be_brotli(data, start)]
        # A container goes before a marker at its very first byte, which it then accounts for.
        hits.sort(key=lambda hit: (hit[0], isinstance(hit[1], Spelling)))
        return hits

    def _hits_in_window(self, window: Window) -> list[Hit]:
        hits = self.hits_in(window.data, runs.LONG, window.known)
        return [(window.start + offset, target) for offset, target in hits]


def matcher_for(markers: frozenset[str], planted: frozenset[str] = frozenset(), /) -> Matcher:
    """A thread that asks for one that is being compiled waits for it."""
    with _lock_for(markers, planted):
        return _compiled(markers, planted)


@lru_cache(maxsize=32)
def _lock_for(*_: frozenset[str]) -> "threading.Lock":
    return threading.Lock()


@lru_cache(maxsize=32)
def _compiled(markers: frozenset[str], planted: frozenset[str]) -> Matcher:
    return Matcher(markers, planted=planted)


def _check(marker: str) -> None:
    try:
        size = len(marker.strip().encode())
    except UnicodeEncodeError:
        raise UsageError(f"The marker {marker!r} is not valid UTF-8. Give it as UTF-8 text.") from None
    if size < MIN_MARKER_BYTES:
        raise UsageError(
            f"The marker {marker!r} is too short to tell from chance. "
            f"Give one of at least {MIN_MARKER_BYTES} bytes."
        )
    if len(marker) > MAX_MARKER_CHARACTERS:
        raise UsageError(
            f"A marker is longer than {MAX_MARKER_CHARACTERS} characters. Give a distinctive part of it."
        )
