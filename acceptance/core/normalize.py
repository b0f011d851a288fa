"""Writes `#` for whatever differs between two runs of the same product, and keeps the rest."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .manifest import UUID, Manifest
from .text import one_line
from .verdicts import Finding

VARIES = "#"
_SHORTEST_VALUE = 6

_SHAPES = re.compile(
    r"(?<!\d)20\d\d[-/]\d\d?[-/]\d\d?(?:[T_ ]\d\d(?:[-:]\d\d){1,2}(?:[-.]\d{3,9}(?![0-9a-f]))?Z?)?(?!\d)"
    r"|\b\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|\b(?:[0-9a-f]{2}/){1,2}[0-9a-f]{16,}"  # a hash, with the folders named after its start
    r"|(?<=\.tmp)[A-Za-z0-9]{6}\b|(?<=\btmp)[a-z0-9_]{8}\b"  # Rust's and Python's temporary files
    r"|(?<=[-_.])(?=[a-z0-9]{0,5}[A-Z])[A-Za-z0-9]{6}(?=\.\w+$|/|$)"  # mkstemp's, which may look like a word
    r"|\b\d+\.\d+(?= ?m?s\b)"
    r"|\*+"  # a redacted secret; in an entry, it would be a wildcard
)
_POSITION = re.compile(r"\b(line|row|byte|page|frame|pid|process) -?\d+")
_TOKEN = re.compile(r"[A-Za-z0-9]+")
_HEX = re.compile(r"[0-9a-f]{8,}|(?=.*\d)[0-9a-f]{6,}")
_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,19}|[A-Z]{1,19}|[A-Z]{2,}[a-z]{3,})(?:[A-Z][a-z]{2,})*(?:Id|ID|DB)?")
_NUMBERED_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})\d{1,3}")
_SERIES = re.compile(r"#(?:[-_.:]?#)+")
_OLD_PAGE = re.compile(r"(?:free space in|free|superseded|journal copy of) page #|WAL frame # \(page #\)")
_SIDE_FILE = re.compile(r"-(?:wal|journal)$")
_OFFSET = re.compile(r" and its overflow| › (?:line|byte) #")


def any_spelling(directory: Path) -> re.Pattern[str]:
    """A folder's path, also as products spell it to name a folder after the workspace."""
    words = _TOKEN.findall(str(directory))
    return re.compile(r"/?(?<![A-Za-z0-9])" + r"[^A-Za-z0-9]{1,8}".join(words) + r"(?![A-Za-z0-9])", re.I)


class Normalizer:
    def __init__(self, manifest: Manifest, directory: Path) -> None:
        self._markers = " ".join(manifest.markers())
        self._directory = any_spelling(directory / "sandbox")
        keys = [key for s in manifest.sessions for key in (*s.ids, *s.turns, *s.aliases)]
        self._values = _any_of([str(directory), *manifest.markers(), *filter(_is_made_up, keys)])
        self.path = cache(self._path)

    def finding(self, finding: Finding) -> tuple[str, str, str]:
        """Its path, location and channel."""
        path, location = self.path(finding.path), self.sentence(finding.location)
        if finding.kind == "recoverable" and (page := _OLD_PAGE.match(location)):
            # Which deleted rows survive, and in which of SQLite's files, depends on when it checkpoints.
            return _SIDE_FILE.sub("", path), "old page #" + _OFFSET.sub("", location[page.end() :]), "*"
        return path, location, finding.channel

    def sentence(self, text: str) -> str:
        """Short numbers stay, as they are statuses and counts."""
        words = _POSITION.sub(r"\1 #", self._shapes(text)).split(" ")
        return " ".join(self._tokens(word, digits=2 if "/" in word else 4) for word in words)

    def _path(self, path: str) -> str:
        """A single digit stays, as it is a schema's version."""
        return self._tokens(self._shapes(path), digits=2)

    def _shapes(self, text: str) -> str:
        text = self._values.sub(VARIES, self._directory.sub("#/sandbox", text))
        return _SHAPES.sub(VARIES, UUID.sub(VARIES, one_line(text)))

    def _tokens(self, text: str, digits: int) -> str:
        text = _TOKEN.sub(lambda token: VARIES if self._varies(token[0], digits) else token[0], text)
        return _SERIES.sub(VARIES, text)

    def _varies(self, token: str, digits: int) -> bool:
        if token.isdigit():
            return len(token) >= digits
        if len(token) < _SHORTEST_VALUE:
            return False
        if token in self._markers or _HEX.fullmatch(token):
            return True
        return not (_WORD.fullmatch(token) or _NUMBERED_WORD.fullmatch(token))


def _is_made_up(key: str) -> bool:
    """An id such as `default` is the same in every run, and may be part of any name."""
    return len(key) >= (10 if key.isalpha() else _SHORTEST_VALUE)


def _any_of(values: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(values, key=len, reverse=True))))
