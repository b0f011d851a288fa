"""Which entry accepts a finding or a problem, and which entries nothing needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache

from ...core.report import CheckResult, ReportedFinding
from ...core.text import one_line
from .file import KnownEntry


class Known:
    def __init__(self, entries: Sequence[KnownEntry], target: str) -> None:
        self._entries = [entry for entry in entries if _fits(entry.target.lower(), target.lower())]
        self._for_others = [entry for entry in entries if not _fits(entry.target.lower(), target.lower())]
        self._target = target
        self.is_for_others = bool(entries) and not self._entries
        # For each entry that was needed: which of its channels were.
        self._used: dict[KnownEntry, set[str]] = {}
        self._of_check = cache(lambda check: [e for e in self._entries if _fits(e.check, check)])

    def reason_for_finding(self, finding: ReportedFinding) -> str:
        reasons = []
        for entry in self._of_check(finding.check):
            if (
                _fits(entry.kind, finding.kind)
                and _fits(entry.path, finding.general_path, finding.path)
                and _fits(entry.location, finding.general_location, finding.location)
                and (channels := {channel for channel in entry.channels if _fits(channel, finding.whose)})
            ):
                self._used.setdefault(entry, set()).update(channels)
                reasons.append(entry.reason)
        return next(iter(reasons), "")

    def reason_for_problem(self, check: str, general: str, text: str) -> str:
        entries = [
            e for e in self._of_check(check) if e.problem and _fits(e.problem, general, one_line(text))
        ]
        self._used |= {entry: set() for entry in entries}
        return entries[0].reason if entries else ""

    def stale(self, results: Sequence[CheckResult]) -> Iterator[str]:
        """Only a check that saw everything can tell that something no longer occurs."""
        for entry in self._entries:
            checks = [result for result in results if _fits(entry.check, result.id)]
            if not checks or not all(check.conclusive for check in checks):
                continue
            what = f"The known entry on line {entry.line} ({entry.check}: {entry.problem or entry.path})"
            if entry not in self._used:
                yield f"{what} no longer occurs."
            elif unused := [channel for channel in entry.channels if channel not in self._used[entry]]:
                yield f"{what} no longer occurs for {', '.join(unused)}."

    def misnamed(self, check_ids: Sequence[str]) -> Iterator[str]:
        """A remark on each check that entries name and this run does not have, and on a misspelt target."""
        for check, line in _first_lines((entry.check, entry.line) for entry in self._entries):
            if not _fits(check, *check_ids):
                what = f"The known entry on line {line} names the check {check}"
                yield f"{what}, which this run does not have.{_nearest(check, check_ids)}"
        for target, line in _first_lines((entry.target, entry.line) for entry in self._for_others):
            if hint := _nearest(target, [self._target]):
                yield f"The known entry on line {line} is for the target {target}, so it was not used.{hint}"


def _first_lines(names: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    lines: dict[str, int] = {}
    for name, line in names:
        lines.setdefault(name, line)
    return list(lines.items())


def _nearest(name: str, choices: Sequence[str]) -> str:
    return "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), choices, 1, 0.75))


def _fits(pattern: str, *texts: str) -> bool:
    """`*` is the only wildcard."""
    if "*" not in pattern:
        return pattern in texts
    return any(fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern)) for text in texts)
