"""The files that hold the results."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from ..core.history import History
from ..core.report import Report
from .junit import as_junit
from .markdown import as_markdown
from .page.render import as_html


def as_json(report: Report) -> str:
    # The title shares the opening line, so that even this file says "stand-in" on its first.
    return json.dumps(report.model_dump(mode="json"), indent=2).replace("{\n  ", "{", 1) + "\n"


def report_files(report: Report, history: History, redact: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    yield "report.json", as_json(report)
    yield "junit.xml", as_junit(report)
    yield "summary.md", as_markdown(report)
    if report.accepting_entries:
        yield "known-entries.toml", report.accepting_entries
    yield "report.html", as_html(report, history, Path(report.directory), redact)
