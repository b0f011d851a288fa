"""Makes one run in a process of its own, and packs up what it left."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from ..core.report import Report
from ..core.text import last_line, log_line, log_lines
from ..report.explain import explanation

RED = ("fail", "unknown")
_KEPT = ("*.json", "*.html", "*.xml", "*.md", "*.toml", "evidence/**/*")


@dataclass(frozen=True)
class Job:
    # The node id of the run's collector, which is the same on every machine.
    key: str
    arguments: tuple[str, ...]
    # Relative paths in the arguments start here.
    folder: Path


class JobResult(TypedDict):
    """Plain data, since it travels between machines. With an `error`, no check has a result."""

    error: str
    headline: str
    # For each check: its status, and its explanation.
    checks: dict[str, tuple[str, str]]
    files: dict[str, bytes]


def lost(error: str) -> JobResult:
    return JobResult(error=error, headline=error, checks={}, files={})


def launch(job: Job) -> JobResult:
    parent = Path(tempfile.mkdtemp(prefix="wipecheck-"))
    directory = parent / "run"
    try:
        ended = _wipecheck(job, directory, *job.arguments)
    finally:
        # It also deletes the run's sessions from a real service, which only this machine can do.
        cleanup = _wipecheck(job, directory, "--cleanup") if (directory / "facts.json").exists() else None
    outcome = _outcome(directory, ended)
    if cleanup and cleanup.returncode:
        outcome["headline"] += f"\n  {directory} is kept, as --cleanup failed: {last_line(cleanup.stderr)}"
    else:
        shutil.rmtree(parent)
    return outcome


def _wipecheck(job: Job, directory: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", "-m", "wipecheck", "--directory", str(directory), *arguments]
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=job.folder, stdin=nothing, stdout=nothing, stderr=pipe, text=True, errors="replace"
    ) as process:
        try:
            _, errors = process.communicate()
        except BaseException:
            # Unlike a kill, this lets it end what it has started.
            process.terminate()
            process.communicate()
            raise
    return subprocess.CompletedProcess(command, process.returncode, "", errors)


def _outcome(directory: Path, ended: subprocess.CompletedProcess[str]) -> JobResult:
    paths = [path for pattern in _KEPT for path in directory.glob(pattern) if path.is_file()]
    files = {str(path.relative_to(directory)): path.read_bytes() for path in paths}
    report = Report.model_validate(json.loads(files["report.json"])) if "report.json" in files else None
    if report is None or report.exit_status != ended.returncode:
        error = f"The run ended with status {ended.returncode} and no result. {last_line(ended.stderr)}"
        return lost(error) | {"files": files}
    stop = log_lines(f"The run stopped. {report.stopped.reason}") if report.stopped else []
    checks: dict[str, tuple[str, str]] = {}
    for check in report.checks:
        lines = (
            [*explanation(report, check), *stop]
            if check.status in RED
            else log_lines(check.summary if check.skip else check.detail)
        )
        checks[check.id] = (check.status, "\n".join(lines))
    summary = [f"{report.title}: {report.outcome} ({report.tally})", *report.notes]
    headline = "\n  ".join(map(log_line, summary))
    return JobResult(
        error=log_line(report.unexplained_unknown), headline=headline, checks=checks, files=files
    )
