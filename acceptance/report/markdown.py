"""`summary.md`: short, and safe to paste into a bug report."""

import re
from pathlib import Path

from ..core.normalize import any_spelling
from ..core.report import Report
from ..core.text import counted, one_line, printable, shortened
from .causes import causes
from .explain import cause_lines, coverage_lines

_MOST_CAUSES = 6
_MOST_CHARACTERS = 3000


def as_markdown(report: Report) -> str:
    """A target's text goes only into code, where it can neither format, link nor mention anyone."""

    def block(text: str) -> str:
        text = printable(_without_local_paths(text, Path(report.directory)))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}text\n{text}\n{fence}"

    def code(text: str) -> str:
        return "`" + one_line(_without_local_paths(text, Path(report.directory))).replace("`", "'") + "`"

    found = causes(report)
    parts = [f"### {code(report.title)}", f"**Verdict: {report.outcome}** ({report.tally})"]
    if report.stopped:
        parts += ["The run stopped:", block(shortened(report.stopped.reason, _MOST_CHARACTERS))]
    if report.counterexample:
        parts += [
            "Counterexample:",
            block(shortened("\n".join(report.counterexample.lines), _MOST_CHARACTERS)),
        ]
    for cause in found[:_MOST_CAUSES]:
        told = "\n".join(cause_lines(cause))
        parts += [f"**{cause.status}** {code(cause.title)}", block(shortened(told, _MOST_CHARACTERS))]
    if rest := found[_MOST_CAUSES:]:
        checks = dict.fromkeys(code(check.id) for cause in rest for check in cause.checks)
        parts.append(f"And {counted(len(rest), 'more cause')}, under {', '.join(checks)}.")
    skips = [f"  {check.label}: {check.id}" for check in report.checks if check.status == "skip"]
    parts += ["Coverage:", block("\n".join([*coverage_lines(report), *skips]))]
    parts += ["To reproduce:", block(report.command), block("\n".join(report.remarks))]
    return "\n\n".join(parts) + "\n"


def _without_local_paths(text: str, directory: Path) -> str:
    """They hold the user's name, and mean nothing to the reader."""
    text = any_spelling(directory / "sandbox").sub("RUN/sandbox", text)
    for folder, short in ((directory, "RUN"), (Path.cwd(), "."), (Path.home(), "~")):
        text = re.sub(rf"(?<![\w./-]){re.escape(str(folder))}(?=/)", short, text)
    return text
