"""The results as plain text."""

from ..core.leaks import leaks
from ..core.report import CheckResult, Report
from ..core.text import log_line, log_lines


def explanation(report: Report, check: CheckResult, most_leaks: int = 20) -> list[str]:
    """Lines that are safe to print."""
    lines = [f"Expected: {check.expected}", *log_lines(f"Seen:     {check.detail}")]
    found = leaks(report.findings_of(check))
    for leak in found[:most_leaks]:
        first = leak.findings[0]
        excuse = " [known]" if first.accepted else " [tolerated]" if first.tolerated else ""
        lines += [f"  {leak.place}{excuse}", f"    {leak.whose} ({leak.when})"]
    if len(found) > most_leaks:
        lines.append(f"  and {len(found) - most_leaks} more in the report")
    if read := check.evidence:
        shown = ", ".join(map(str, read)) if len(read) <= 6 else f"{read[0]} to {read[-1]}"
        lines.append(f"Evidence: evidence/events.jsonl, line{'s' * (len(read) > 1)} {shown}")
    return list(map(log_line, lines))


def coverage_lines(report: Report) -> list[str]:
    return [f"  {state:<17} {names}{f': {why}' * bool(why)}" for state, names, why in report.coverage_table]
