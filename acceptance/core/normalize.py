"""Writes `#` for whatever differs between two runs of the same product, and keeps the rest."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from .manifest import CASES_FOLDER, UUID, Manifest
from .places import database_of
from .text import one_line
from .verdicts import Finding

# What a path in a case's own sandbox starts with.
CASE_PREFIX = re.compile(rf"(?<![\w./-]){CASES_FOLDER}/[^/\s]+/")
# What the general location of deleted rows starts with.
OLD_PAGE = "old page #"
_SHORTEST_VALUE = 6
_SHAPES = re.compile(
    r"(?<!\d)20\d\d[-/]\d\d?[-/]\d\d?(?:[T_ ]\d\d(?:[-:]\d\d){1,2}(?:[-.]\d{3,9}(?![0-9a-f]))?Z?)?(?!\d)"
    r"|\b\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|\b(?:[0-9a-f]{2}/){1,2}[0-9a-f]{16,}"  # a hash, with the folders named after its start
    r"|(?<=\.tmp)[A-Za-z0-9]{6}\b|(?<=\btmp)[a-z0-9_]{8}\b"  # Rust's and Python's temporary files
    r"|\b\d+\.\d+(?= ?m?s\b)"
    r"|\*+"  # a redacted secret; in an entry, it would be a wildcard
)
_MKSTEMP = re.compile(r"(?<=[-_.])(?=[a-z0-9]{0,5}[A-Z])[A-Za-z0-9]{6}(?=\.\w+$|/|$)")
_POSITION = re.compile(r"\b(line|row|byte|page|frame|pid|process) -?\d+")
_PORT = re.compile(r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=port[ =]))\d+")
_TOKEN = re.compile(r"[A-Za-z0-9]+")
_HEX = re.compile(r"[0-9a-f]{8,}|(?=.*\d)[0-9a-f]{6,}")
_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,19}|[A-Z]{1,19}|[A-Z]{2,}[a-z]{3,})(?:[A-Z][a-z]{2,})*(?:Id|ID|DB)?")
_NUMBERED_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})\d{1,3}")
_LETTERS = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{5,}")
_CONSONANTS = re.compile(r"[^aeiouys]{3}", re.IGNORECASE)
_SERIES = re.compile(r"#(?:[-_.:]?#)+")
# In a name that varies anyway, a number is a counter or a part of the time.
_COUNTER = re.compile(r"(?<=#[-_.])\d\d\d?(?![A-Za-z0-9])")
_UNUSED_PAGE = re.compile(r"(?:free space in|free|superseded|journal copy of) page #|WAL frame # \(page #\)")
_OFFSET = re.compile(r" and its overflow| › (?:line|byte) #")


def any_spelling(directory: Path) -> re.Pattern[str]:
    """A folder's path, also as products spell it to name a folder after the workspace."""
    words = _TOKEN.findall(str(directory))
    return re.compile(r"/?(?<![A-Za-z0-9])" + r"[^A-Za-z0-9]{1,8}".join(words) + r"(?![A-Za-z0-9])", re.I)


class Normalizer:
    def __init__(self, manifest: Manifest, directory: Path) -> None:
        main = directory / "sandbox"
        # The longest first, as one name can be the start of another.
        cases = sorted({s.sandbox for s in manifest.sessions if s.sandbox}, key=len, reverse=True)
        sandboxes = [*(main / CASES_FOLDER / name for name in cases), main]
        self._sandbox = re.compile("|".join(any_spelling(path).pattern for path in sandboxes), re.I)
        keys = [key for s in manifest.sessions for key in (*s.ids, *s.turns, *s.aliases)]
        # An id such as `default` is the same in every run, and may be part of any name.
        made_up = [key for key in keys if len(key) >= (10 if key.isalpha() else _SHORTEST_VALUE)]
        values = sorted([str(directory), *manifest.markers(), *made_up], key=len, reverse=True)
        self._values = re.compile("|".join(map(re.escape, values)))
        self._random = " ".join([*manifest.markers(), *filter(UUID.fullmatch, keys)])
        self.path = cache(self._general)
        self.command_line = cache(self._command_line)

    def finding(self, finding: Finding) -> tuple[str, str, str]:
        """Its path, location and channel."""
        path, location = self.path(finding.path), self.sentence(finding.location)
        if finding.kind == "recoverable" and (page := _UNUSED_PAGE.match(location)):
            # Which deleted rows survive, and in which of SQLite's files, depends on when it checkpoints.
            return database_of(path), OLD_PAGE + _OFFSET.sub("", location[page.end() :]), "*"
        return path, location, finding.channel

    def sentence(self, text: str) -> str:
        return self.path(_POSITION.sub(r"\1 #", text))

    def _command_line(self, text: str) -> str:
        """Only what the run made up gives way, so that the program can still be told."""
        return _PORT.sub("#", UUID.sub("#", self._values.sub("#", one_line(text))))

    def _general(self, text: str) -> str:
        text = self._values.sub("#", self._sandbox.sub("#/sandbox", CASE_PREFIX.sub("", text)))
        text = _SHAPES.sub("#", UUID.sub("#", one_line(text)))
        text = _MKSTEMP.sub(lambda name: name[0] if _reads_as_words(name[0], share=1) else "#", text)
        words = _without_tokens(text, self._varies).split(" ")
        return " ".join(_SERIES.sub("#", _COUNTER.sub("#", word)) if "/" in word else word for word in words)

    def _varies(self, token: str) -> bool:
        """Short numbers stay, as they are versions, statuses and counts."""
        if len(token) >= _SHORTEST_VALUE and token in self._random:
            return True
        # A random hex suffix often has a stretch that can be pronounced, but seldom starts with one.
        share = (0.75 if _NUMBERED_WORD.fullmatch(token) else 1) if _HEX.fullmatch(token) else 0.6
        return _may_vary(token, digits=4) and not _reads_as_words(token, share)


@cache
def broadened(general: str, digits: int = 4) -> str:
    """The first release's general form, which had `#` for whatever might vary. For a path, `digits` is 2."""

    def broad(word: str) -> str:
        return _without_tokens(word, lambda token: _may_vary(token, 2 if "/" in word else digits))

    return " ".join(map(broad, _MKSTEMP.sub("#", general).split(" ")))


def _without_tokens(text: str, varies: Callable[[str], bool]) -> str:
    return _SERIES.sub("#", _TOKEN.sub(lambda token: "#" if varies(token[0]) else token[0], text))


def _may_vary(token: str, digits: int) -> bool:
    if token.isdigit():
        return len(token) >= digits
    is_word = _WORD.fullmatch(token) or _NUMBERED_WORD.fullmatch(token)
    return len(token) >= _SHORTEST_VALUE and bool(_HEX.fullmatch(token) or not is_word)


def _reads_as_words(token: str, share: float) -> bool:
    """Words that can be pronounced make up this share of it, as in `backupV2x` and `deadbeef`."""
    words = [word for word in _LETTERS.findall(token) if len(word) > 4 and not _CONSONANTS.search(word)]
    return len(token) < 16 and sum(map(len, words)) >= share * len(token)
