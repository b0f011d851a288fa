"""Finds, in one pass, every marker and every sign of something to decode."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, compress, count

from ..core.errors import UsageError
from .blob import CHUNK, Blob
from .decoder import NO_TEXT, Decoder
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

# Whether bytes may be in a format that is known only by its start.
has_opening = re.compile(
    b"|".join([NO_TEXT, *(each.opening for each in FORMATS if each.opens_like_text)]), re.DOTALL
).match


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
        # Those whose preview had no sign of anything, so that they are not even read.
        self._plain_runs: set[bytes] = set()
        # By its digest, what a value or a stretch of a table holds.
        self.known_notes: dict[bytes, list[Note]] = {}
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

    def hits_in_each(self, wholes: Sequence[bytes]) -> dict[int, list[Hit]]:
        """By index, what `hits_in_whole` gives, if anything. One pass over all rules most of them out."""
        joined = Joined(wholes)
        in_all = self.hits_in(joined.data, runs.LONGER_THAN_UUID)
        suspects = joined.indexes_at([offset for offset, _ in in_all])
        suspects.update(compress(count(), map(has_opening, wholes)))
        suspects.update(index for index, data in enumerate(wholes) if len(data) <= runs.TINY_LAYER)
        return {index: hits for index in sorted(suspects) if (hits := self.hits_in_whole(wholes[index]))}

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
            hits += [(0, decoder) for pattern, decoder in _openings() if pattern.match(data)]
        for start in wide.find(data, is_large=shortest_run == runs.LONG):
            hits.append((start, wide.DECODER))
        hits += [(start, runs.DECODER) for start in self._suspect_runs(data, shortest_run)]
        # A container goes before a marker at its very first byte, which it then accounts for.
        hits.sort(key=lambda hit: (hit[0], isinstance(hit[1], Spelling)))
        return hits

    def _suspect_runs(self, data: bytes, shortest: int) -> Iterator[int]:
        """Nearly every run is an id, a hash or a path. One look at several together settles that."""
        plain = self._plain_runs
        spans = [(start, end) for start, end in runs.find(data, shortest) if data[start:end] not in plain]
        for first in range(0, len(spans), RUNS_TRIED_TOGETHER):
            group = spans[first : first + RUNS_TRIED_TOGETHER]
            decoded = runs.preview(data, group)
            is_nested = runs.has_run(decoded, group) or wide.find(decoded, is_large=False)
            is_suspect = is_nested or self._engine.matches(decoded)
            for start, end in group:
                if is_suspect or runs.may_be_brotli(data, start):
                    yield start
                elif runs.LONGER_THAN_UUID <= end - start < runs.LONG and len(plain) < runs.MOST_REMEMBERED:
                    plain.add(data[start:end])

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


@cache
def _openings() -> list[tuple[re.Pattern[bytes], Decoder]]:
    return [(re.compile(each.opening, re.DOTALL), each) for each in FORMATS if each.opening]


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
