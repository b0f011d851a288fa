"""`--verify`: the run's local checks again, on what is on disk now. It starts no product."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from ..core.background import raise_deferred
from ..core.errors import Unsupported, UsageError, WipecheckError
from ..core.events import DeleteStarted, Record, Scanned
from ..core.history import History, read_entries
from ..core.manifest import MAIN, Manifest, Session
from ..core.operations import Scan
from ..core.output import echo, echo_json
from ..core.report import Report
from ..drivers.base import Conversation, Target
from ..engine import operations as operations
from ..host.directory import RunDirectory
from ..host.run import Run
from ..oracle.build import build_report
from ..oracle.known.file import read_known
from ..report.files import as_json
from ..suites.plan import plan_for
from .planning import plan_of, player_for
from .registry import load_target


class _MissingTarget(Target):
    """Takes the place of a target that can no longer be loaded. Only its `records` is ever called."""

    name = "missing"

    def prepare(self) -> None:
        raise Unsupported

    def open(self, session: Session) -> Conversation:
        raise Unsupported

    resume = open

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        """Those of the run's last scan whose files are still there."""
        scans = self.run.history().all(Scanned, sandbox=self.run.name)[-1:]
        return [r for scan in scans for r in scan.records if os.path.lexists(self.run.sandbox.path / r.path)]


def verify(path: Path, *, strict: bool, known: Path | None) -> Report:
    started, directory = time.monotonic(), RunDirectory(path)
    manifest = directory.load_manifest()
    _refuse_unless_deleted(directory, manifest)
    directory.lock()
    options = manifest.options
    options.strict, options.known = options.strict or strict, known or options.known
    entries, notes = read_known(options.known), []
    sandboxes = dict.fromkeys([MAIN, *(session.sandbox for session in manifest.sessions)])
    try:
        targets = {name: load_target(options) for name in sandboxes}
        manifest.capabilities, plan = targets[MAIN].capabilities, plan_of(targets[MAIN], options)
    except UsageError as error:
        if not manifest.capabilities:
            raise
        targets = {name: _MissingTarget(options) for name in sandboxes}
        plan = plan_for(manifest.capabilities, options.model_copy(update={"only": [], "require": []}), [])
        notes.append(
            f"The text was searched for anew, but the records are as the run last read them. {error}"
        )
    run = Run(directory, manifest, verifying=True)
    for name, target in targets.items():
        player = player_for(run, name, target)
        player.play([Scan("at verification", with_ids=name == MAIN)])
        # Not as steps: after a stall, a rule would judge what the run itself had seen.
        for case in (case for case in plan.sandboxes.get(name, []) if case.local):
            player.play(case.operations)
    raise_deferred()
    local = [check for check in plan.checks if check.local]
    report = build_report(run.history(), local, directory.path, entries, plan.all_ids)
    report.notes, report.seconds = report.notes + notes, round(time.monotonic() - started, 2)
    directory.write("verify.json", as_json(report))
    summary = {
        "verified": report.verdict == "pass",
        "pid": os.getpid(),
        "target_count": len(manifest.family("root")),
        "control_survived": any(c.id == "control.intact" and c.status == "pass" for c in report.checks),
    }
    echo(report.title)
    echo_json(summary)
    return report


def _refuse_unless_deleted(directory: RunDirectory, manifest: Manifest) -> None:
    if manifest.cleaned or not directory.sandbox.is_dir():
        raise UsageError(
            f"{directory.path} was cleaned up, so there is nothing left to verify. Make a new run."
        )
    deletes = History(manifest, read_entries(directory.events)).all(DeleteStarted)
    if not any(started.session == "root" for started in deletes):
        raise WipecheckError("The run has not reached its delete, so there is nothing to verify.")
    # A throwaway session may be deleted before its first turn, and so have no marker.
    whole = {s.name for s in manifest.sessions if s.markers or s.role == "probe"}
    if lost := {started.session for started in deletes} - whole:
        raise UsageError(
            f"{directory.facts} is damaged: it lacks the {min(lost)} session. Put the original back."
        )
