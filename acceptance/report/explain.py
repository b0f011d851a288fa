"""One check's result in full, as plain text."""

from collections.abc import Iterator

from ..core.leaks import leaks
from ..core.report import CheckResult, Report
from ..core.text import log_line, log_lines

_MOST_LEAKS = 20


def explanation(report: Report, check: CheckResult) -> list[str]:
    """Lines that are safe to print."""
    return list(map(log_line, _lines(report, check)))


def _lines(report: Report, check: CheckResult) -> Iterator[str]:
    yield f"Expected: {check.expected}"
    yield from log_lines(f"Seen:     {check.detail}")
    found = leaks(report.findings_of(check))
    for leak in found[:_MOST_LEAKS]:
        first = leak.findings[0]
        yield f"  {leak.place}{' [known]' if first.accepted else ' [tolerated]' if first.tolerated else ''}"
        yield f"    {leak.whose} ({leak.when})"
    if len(found) > _MOST_LEAKS:
        yield f"  and {len(found) - _MOST_LEAKS} more in the report"
    if lines := check.evidence:
        shown = ", ".join(map(str, lines)) if len(lines) <= 6 else f"{lines[0]} to {lines[-1]}"
        yield f"Evidence: evidence/events.jsonl, line{'s' * (len(lines) > 1)} {shown}"
