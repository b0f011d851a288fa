"""A run from start to finish: make the directory, play the story, judge, report."""

import time
from pathlib import Path

from ..background import raise_deferred
from ..errors import DiskFull, Stalled, WipecheckError, is_disk_full, sentence_for
from ..evidence.observations import RunStopped, UserConfig
from ..known.file import read_known
from ..report.build import build_report
from ..report.files import write_reports
from ..report.model import Report
from ..scenarios import deletion
from ..scenarios.plan import Plan, check_ids, plan_for
from ..targets.registry import load_target
from .context import Run
from .directory import RunDirectory
from .isolation import isolated, record_user_config, seek_secrets, uninterrupted
from .manifest import Manifest, TargetFacts
from .options import Options
from .preflight import preflight


def execute(options: Options, path: Path | None) -> Report:
    """Call it once, in a process of its own: it seals that process's network and takes its signals."""
    started = time.monotonic()
    target = load_target(options)
    known = read_known(options.known)
    preflight(target, options)
    plan = plan_for(target, options)
    facts = TargetFacts(name=target.name, standin=target.standin, tested_version=target.tested_version)
    manifest = Manifest(target=facts, options=options)
    with uninterrupted():
        directory = RunDirectory.create(path, target.name, manifest)
    run = Run(directory, manifest, target)
    with isolated(run):
        _play(run, plan)
    before, after = run.evidence().all(UserConfig), record_user_config(run, "after")
    run.note(user_configuration_unchanged=bool(before) and before[0].digests == after.digests)
    seek_secrets(run)
    _heed_other_threads(run)
    report = build_report(run, plan.checks, known, time.monotonic() - started, check_ids(target, options))
    write_reports(run, report)
    run.stage({"pass": "passed", "fail": "failed", "unknown": "unknown"}[report.verdict])
    return report


def _play(run: Run, plan: Plan) -> None:
    """Whatever stops the story, the checks still judge what it had seen."""
    try:
        deletion.play(run, plan)
        return
    except Stalled as stall:
        stop = RunStopped(reason=stall.reason, screen=stall.screen)
    except KeyboardInterrupt:
        stop = RunStopped(reason="It was interrupted.")
    except Exception as error:
        stop = _stop_for(error)
    run.record(stop)


def _heed_other_threads(run: Run) -> None:
    """An error that no wait came across still rules out a pass."""
    try:
        raise_deferred()
    except WipecheckError as error:
        run.record(_stop_for(error))


def _stop_for(error: Exception) -> RunStopped:
    if is_disk_full(error):
        raise DiskFull from None
    return RunStopped(reason=sentence_for(error))
