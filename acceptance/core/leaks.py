"""Groups findings for display, so that one leak reads as one line."""

from collections.abc import Iterable
from dataclasses import dataclass

from .report import ReportedFinding


@dataclass(frozen=True)
class Leak:
    findings: list[ReportedFinding]

    @property
    def place(self) -> str:
        first, others = self.findings[0], len({(f.path, f.location) for f in self.findings}) - 1
        return f"{first.path} › {first.location}" + (f" (and {others} more)" if others else "")

    @property
    def whose(self) -> str:
        channels: dict[str, dict[str, None]] = {}
        for finding in self.findings:
            channels.setdefault(finding.session, {})[finding.channel] = None
        return "; ".join(f"{session}: {', '.join(its)}" for session, its in channels.items())

    @property
    def when(self) -> str:
        seen = self.findings[0].seen
        return seen[0] if len(seen) == 1 else f"first {seen[0]}, last {seen[-1]}"

    @property
    def excuse(self) -> str:
        first = self.findings[0]
        return f"Known: {first.accepted}" if first.accepted else first.tolerated


def leaks(findings: Iterable[ReportedFinding]) -> list[Leak]:
    """Findings that differ only in an id or a line, row or page number are one leak. New ones come first."""
    groups: dict[tuple[str, ...], list[ReportedFinding]] = {}
    for f in findings:
        groups.setdefault((f.general_path, f.general_location, f.kind, f.tolerated, f.accepted), []).append(f)
    return sorted(map(Leak, groups.values()), key=lambda leak: bool(leak.excuse))
