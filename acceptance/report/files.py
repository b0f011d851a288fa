"""Writes the results into the run directory."""

import json

from ..run.context import Run
from .model import Report


def as_json(report: Report) -> str:
    # The title shares the opening line, so that even this file says "stand-in" on its first.
    return json.dumps(report.model_dump(mode="json"), indent=2).replace("{\n  ", "{", 1) + "\n"


def write_reports(run: Run, report: Report) -> None:
    run.directory.write("report.json", as_json(report))
