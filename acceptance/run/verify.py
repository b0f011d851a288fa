"""`--verify`: the run's local checks again, on what is on disk now. It starts nothing."""

import os
import time
from pathlib import Path

from ..background import raise_deferred
from ..errors import UsageError, WipecheckError
from ..evidence.log import Evidence, read_events
from ..evidence.observations import DeleteStarted
from ..known.file import read_known
from ..output import echo, echo_json
from ..report.build import build_report
from ..report.files import as_json
from ..report.model import Report
from ..scenarios.plan import check_ids, plan_for
from ..targets.registry import load_target
from .context import Run
from .directory import RunDirectory
from .look import look


def verify(path: Path, *, strict: bool, known: Path | None) -> Report:
    started, directory = time.monotonic(), RunDirectory(path)
    manifest = directory.load_manifest()
    if manifest.cleaned or not directory.sandbox.is_dir():
        raise UsageError(
            f"{directory.path} was cleaned up, so there is nothing left to verify. Make a new run."
        )
    if not Evidence(manifest, read_events(directory.events)).all(DeleteStarted, session="root"):
        raise WipecheckError("The run has not reached its delete, so there is nothing to verify.")
    if not any(session.name == "root" and session.markers for session in manifest.sessions):
        raise UsageError(f"{directory.facts} is damaged: it lacks the root session. Put the original back.")
    directory.lock()
    manifest.options.strict |= strict
    manifest.options.known = known or manifest.options.known
    entries = read_known(manifest.options.known)
    run = Run(directory, manifest, load_target(manifest.options), verifying=True)
    plan = plan_for(run.target, run.options)
    look(run, "at verification")
    plan.play_local(run)
    checks = [check for check in plan.checks if check.local]
    raise_deferred()
    report = build_report(
        run, checks, entries, time.monotonic() - started, check_ids(run.target, run.options)
    )
    directory.write("verify.json", as_json(report))
    statuses = {check.id: check.status for check in report.checks}
    summary = {
        "verified": report.verdict == "pass",
        "pid": os.getpid(),
        "target_count": len(manifest.family("root")),
        "control_survived": statuses.get("control.intact") == "pass",
    }
    echo(report.title)
    echo_json(summary)
    return report
