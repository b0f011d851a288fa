"""The results as lines of plain text that are safe to print."""

from collections.abc import Iterator

from ..core.report import CheckResult, Report
from ..core.text import counted, listed, log_line, log_lines, shortened
from .causes import Cause, causes

MOST_CAUSES = 20
_MOST_LINES = 6
_LONGEST_QUOTE = 300


def cause_lines(cause: Cause) -> list[str]:
    lines = [] if cause.findings or cause.defect else [_row("Expected", cause.checks[0].expected)]
    return _safe([*lines, *_facts(cause), _row("Checks", listed(check.id for check in cause.checks))])


def explanation(report: Report, check: CheckResult) -> list[str]:
    """One check by itself, for a test case."""
    lines = [_row("Expected", check.expected), _row("Seen", check.detail)]
    found = [c for c in causes(report, [check] if check in report.troubles else []) if c.findings or c.defect]
    for cause in found[:MOST_CAUSES]:
        lines += [f"{cause.status}: {cause.title}", *(f"  {line}" for line in _facts(cause, seen=False))]
    if rest := found[MOST_CAUSES:]:
        lines.append(f"And {counted(len(rest), 'more cause')}, in the report.")
    if read := check.evidence:
        shown = ", ".join(map(str, read)) if len(read) <= 6 else f"{read[0]} to {read[-1]}"
        lines.append(_row("Evidence", f"evidence/events.jsonl, line{'s' * (len(read) > 1)} {shown}"))
    return _safe(lines)


def coverage_lines(report: Report) -> list[str]:
    return [f"  {state:<17} {names}{f': {why}' * bool(why)}" for state, names, why in report.coverage_table]


def _facts(cause: Cause, *, seen: bool = True) -> Iterator[str]:
    yield from _few("Seen", cause.sentences if seen else [])
    yield from _few("Found in", [f"{leak.place}, {leak.when} ({leak.whose})" for leak in cause.files], 3)
    for write in cause.writes[:3]:
        told = {"Written by": write.written_by, "In step": write.step, "Excerpt": write.excerpt}
        # A quote stays on its line, so that it cannot pass for one of the report's own.
        yield from (_row(k, shortened(log_line(text), _LONGEST_QUOTE)) for k, text in told.items() if text)
    if cause.excuse:
        yield _row("Tolerated", cause.excuse)
    elif cause.defect:
        yield from (_row("Defect", cause.defect.label), _row("Remedy", cause.defect.remedy))


def _few(label: str, texts: list[str], most: int = _MOST_LINES) -> Iterator[str]:
    rest = [f"and {len(texts) - most} more, in the report"] if len(texts) > most else []
    return (_row("" if index else label, text) for index, text in enumerate([*texts[:most], *rest]))


def _row(label: str, text: str) -> str:
    return f"{label and label + ':':<12}{text}"


def _safe(texts: list[str]) -> list[str]:
    return [line for text in texts for line in log_lines(text)]
