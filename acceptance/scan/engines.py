"""Many patterns in one pass: hyperscan where it is installed, the re module elsewhere."""

import re
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol


class Pattern(NamedTuple):
    """A regular expression that matches a fixed number of bytes. A caseless one is in lower case."""

    source: bytes
    length: int
    caseless: bool = False
    # Where it is known: the byte that every match ends in.
    last_byte: int | None = None


def literal(data: bytes, *, caseless: bool = False) -> Pattern:
    # Hyperscan's own literal mode is no use: the binding ends each literal at its first zero byte.
    spelled = (data.lower() if caseless else data).hex(" ").replace(" ", r"\x")
    return Pattern(rb"\x" + spelled.encode(), len(data), caseless, None if caseless else data[-1])


class Engine(Protocol):
    def matches(self, data: bytes) -> list[tuple[int, int]]:
        """The end offset and the pattern's index of every match, overlapping ones too, in any order."""


class HyperscanEngine:
    """One two-byte pattern would halve its pace, so those get a quick pass alone, where they can match."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        ends = {n: p.last_byte for n, p in enumerate(patterns) if p.length <= 2 and p.last_byte is not None}
        self._main = _Database({n: p for n, p in enumerate(patterns) if n not in ends})
        self._short = _Database({n: patterns[n] for n in ends}) if ends else None
        self._last_bytes = set(ends.values())

    def matches(self, data: bytes) -> list[tuple[int, int]]:
        found = self._main.matches(data)
        if self._short and any(map(data.__contains__, self._last_bytes)):
            found += self._short.matches(data)
        return found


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
