"""The entries that would accept a failing run, as text to paste into a known file."""

import json
from collections.abc import Iterator

from ...core.leaks import leaks
from ...core.report import Report
from ...core.text import one_line


def accepting_entries(report: Report) -> str:
    entries = list(_entries(report))
    return "\n".join([f"# {report.title}\n", *entries]) if entries else ""


def _entries(report: Report) -> Iterator[str]:
    target = report.target
    reason = f"Seen in {target.name} {target.version}, and not yet explained."
    for check in (check for check in report.checks if check.status == "fail"):
        whose = {"target": target.name, "check": check.id}
        for problem in dict.fromkeys(problem.general for problem in check.problems if problem.needs_entry):
            yield _table("failure", **whose, problem=problem, reason=reason)
        for leak in leaks(finding for finding in report.findings_of(check) if finding.needs_entry):
            first = leak.first
            yield _table(
                "finding",
                **whose,
                path=first.general_path,
                location=first.general_location,
                kind=first.kind,
                channels=sorted({finding.general_whose for finding in leak.findings}),
                reason=first.tolerated or reason,
            )


def _table(name: str, **fields: str | list[str]) -> str:
    # With no control character in it, a JSON string or list is a TOML one, and takes one line.
    values = {key: one_line(value) if isinstance(value, str) else value for key, value in fields.items()}
    return f"[[{name}]]\n" + "".join(
        f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in values.items()
    )
