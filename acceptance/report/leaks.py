"""Groups findings for display, so that one leak reads as one line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..checks.check import Finding


@dataclass(frozen=True)
class Leak:
    findings: list[Finding]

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
        seen = max((finding.seen for finding in self.findings), key=len)
        return seen[0] if len(seen) == 1 else f"first {seen[0]}, last {seen[-1]}"


def leaks(findings: Iterable[Finding]) -> list[Leak]:
    """Findings in one file that differ only in a line, row or page number are one leak."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        container = re.sub(r"\d+", "", finding.location.split(" › ")[0])
        groups.setdefault((finding.path, container, finding.kind, finding.tolerated), []).append(finding)
    return [Leak(group) for group in groups.values()]
