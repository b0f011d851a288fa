"""Many patterns in one pass: hyperscan where it is installed, the re module elsewhere."""

import re
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

# Hyperscan filters literals in groups by length, and all of eight bytes or more are one group. If that is
# crowded it takes twice as long, so the most numerous hints are cut to this.
SHORT_LITERAL = 7
# A pass over so many bytes costs as much as a look at one place.
_BYTES_PER_PEEK = 4096


class Pattern(NamedTuple):
    """A regular expression that matches a fixed number of bytes. A caseless one is in lower case."""

    source: bytes
    length: int
    caseless: bool = False
    # Where they are known: the bytes of every match.
    exactly: bytes = b""


def literal(data: bytes, *, caseless: bool = False) -> Pattern:
    # Hyperscan's own literal mode is no use: the binding ends each literal at its first zero byte.
    spelled = (data.lower() if caseless else data).hex(" ").replace(" ", r"\x")
    return Pattern(rb"\x" + spelled.encode(), len(data), caseless, b"" if caseless else data)


class Engine(Protocol):
    def matches(self, data: bytes) -> list[tuple[int, int]]:
        """The end offset and the pattern's index of every match, overlapping ones too, in any order."""


class HyperscanEngine:
    """One two-byte pattern would halve its pace, so those get a quick pass alone, where they can match."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        short = {n: p for n, p in enumerate(patterns) if len(p.exactly) == 2}
        self._main = _Database({n: p for n, p in enumerate(patterns) if n not in short})
        self._short = _Database(short) if short else None
        self._pairs = [pattern.exactly for pattern in short.values()]

    def matches(self, data: bytes) -> list[tuple[int, int]]:
        found = self._main.matches(data)
        if self._short and _may_hold(data, self._pairs):
            found += self._short.matches(data)
        return found


def _may_hold(data: bytes, pairs: Sequence[bytes]) -> bool:
    """One byte is found many times sooner than two, and in text the second is rare."""
    for first, second in pairs:
        at, peeks = 0, 0
        while (at := data.find(second, at + 1)) > 0:
            # Where the byte is that common, the pass is quicker.
            if data[at - 1] == first or (peeks := peeks + 1) > 2 + at // _BYTES_PER_PEEK:
                return True
    return False


class _Database:
    def __init__(self, patterns: Mapping[int, Pattern]) -> None:
        import hyperscan

        flags = [
            hyperscan.HS_FLAG_DOTALL | hyperscan.HS_FLAG_CASELESS * p.caseless for p in patterns.values()
        ]
        # Block mode would add a second engine for tiny inputs, and take six times as long to compile.
        self._database: Any = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        self._database.compile([p.source for p in patterns.values()], ids=list(patterns), flags=flags)
        self._new_scratch = hyperscan.Scratch
        self._thread = threading.local()

    def matches(self, data: bytes) -> list[tuple[int, int]]:
        try:
            scratch = self._thread.scratch
        except AttributeError:
            scratch = self._thread.scratch = self._new_scratch(self._database)
        found: list[tuple[int, int]] = []

        def on_match(index: int, _start: int, end: int, _flags: int, _context: object) -> None:
            found.append((end, index))

        self._database.scan([data], on_match, 0, None, scratch)
        return found


class PlainEngine:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._patterns = [(re.compile(p.source, re.DOTALL), p.caseless) for p in patterns]

    def matches(self, data: bytes) -> list[tuple[int, int]]:
        # Folding the data once is far quicker than re.IGNORECASE for each pattern.
        folded = data.lower()
        found = []
        for index, (pattern, caseless) in enumerate(self._patterns):
            position = 0
            while match := pattern.search(folded if caseless else data, position):
                found.append((match.end(), index))
                position = match.start() + 1
        return found


def best_engine(patterns: Sequence[Pattern]) -> Engine:
    return HyperscanEngine(patterns) if find_spec("hyperscan") else PlainEngine(patterns)
