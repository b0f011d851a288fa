"""Groups findings, so that one leak reads as one line."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from .manifest import CASES_FOLDER
from .places import place_in
from .report import ReportedFinding
from .text import counted, natural_order


@dataclass(frozen=True)
class Leak:
    findings: list[ReportedFinding]

    @property
    def first(self) -> ReportedFinding:
        return self.findings[0]

    @property
    def place(self) -> str:
        others = len({(f.path, f.location) for f in self.findings}) - 1
        rest = f" (and {counted(others, 'more place')})" if others else ""
        return place_in(self.first.path, self.first.location) + rest

    @property
    def whose(self) -> str:
        channels: dict[str, dict[str, None]] = {}
        for finding in self.findings:
            channels.setdefault(finding.session, {})[finding.channel] = None
        return "; ".join(f"{session}: {', '.join(its)}" for session, its in channels.items())

    @property
    def when(self) -> str:
        seen = self.first.seen
        return seen[0] if len(seen) == 1 else f"first {seen[0]}, last {seen[-1]}"


def grouped(findings: Iterable[ReportedFinding], key: Callable[[ReportedFinding], Hashable]) -> list[Leak]:
    """The main sandbox comes first, and line 9 before line 10."""
    groups: dict[Hashable, list[ReportedFinding]] = {}
    for finding in sorted(findings, key=_reading_order):
        groups.setdefault(key(finding), []).append(finding)
    return list(map(Leak, groups.values()))


def leaks(findings: Iterable[ReportedFinding]) -> list[Leak]:
    """Findings that differ only in an id or a line, row or page number are one leak."""
    return grouped(findings, lambda f: (f.general_path, f.general_location, f.kind, f.tolerated, f.accepted))


def _reading_order(finding: ReportedFinding) -> tuple[bool, str, str]:
    return finding.path.startswith(f"{CASES_FOLDER}/"), finding.path, natural_order(finding.location)
