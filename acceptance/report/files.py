"""Writes the results into the run directory."""

import json

from ..run.context import Run
from .junit import as_junit
from .markdown import as_markdown
from .model import Report
from .page.render import as_html


def as_json(report: Report) -> str:
    # The title shares the opening line, so that even this file says "stand-in" on its first.
    return json.dumps(report.model_dump(mode="json"), indent=2).replace("{\n  ", "{", 1) + "\n"


def write_reports(run: Run, report: Report) -> None:
    run.directory.write("report.json", as_json(report))
    run.directory.write("junit.xml", as_junit(report))
    run.directory.write("summary.md", as_markdown(report))
    if report.accepting_entries:
        run.directory.write("known-entries.toml", report.accepting_entries)
    run.directory.write(
        "report.html", as_html(report, run.evidence(), run.directory.path, run.secrets.redact)
    )
