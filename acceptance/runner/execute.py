"""A run from start to finish: make the directory, play the plan, judge, report."""

import gc
import time
from pathlib import Path

from ..core.background import raise_deferred
from ..core.errors import WipecheckError
from ..core.events import UserConfig
from ..core.manifest import MAIN, Manifest, TargetFacts
from ..core.options import Options
from ..core.output import echo_json
from ..core.report import Report
from ..engine.player import Player
from ..engine.sandboxes import play_all, record_user_config, stop_for
from ..host.directory import RunDirectory
from ..host.isolation import isolated, seek_secrets, uninterrupted
from ..host.run import Run
from ..host.waiting import waiting
from ..oracle.build import build_report
from ..oracle.known.file import read_known
from ..report.files import report_files
from ..report.page.render import load_templates
from .planning import jobs_for, plan_of, player_for
from .preflight import preflight
from .registry import load_target
from .release import for_its_release


def execute(options: Options, path: Path | None) -> Report:
    """Call it once, in a process of its own: it seals that process's network and takes its signals."""
    started = time.monotonic()
    # Scans make countless small objects and hardly a cycle.
    gc.set_threshold(50_000)
    target = load_target(options)
    known = read_known(options.known)
    preflight(target, options)
    target = for_its_release(target)
    plan = plan_of(target, options)
    targets = {name: target if name == MAIN else load_target(options) for name in plan.sandboxes}
    facts = TargetFacts(name=target.name, standin=target.standin, tested_version=target.tested_version)
    manifest = Manifest(target=facts, options=options, capabilities=target.capabilities)
    with uninterrupted():
        directory = RunDirectory.create(path, target.name, manifest)
    run = Run(directory, manifest)
    run.idle_work.append(load_templates)
    players = [player_for(run, name, its) for name, its in targets.items()]
    with isolated(run, offline=target.offline):
        play_all([(p, plan.sandboxes[p.host.name]) for p in players], jobs_for(target, options))
    _check_isolation(run, players)
    _heed_other_threads(run)
    report = build_report(run.history(), plan.checks, directory.path, known, plan.all_ids)
    report.seconds, report.waited_seconds = round(time.monotonic() - started, 2), round(waiting.seconds, 2)
    report = report.redacted(run.secrets.redact)
    for name, text in report_files(report, run.history(), run.secrets.redact):
        directory.write(name, text)
    echo_json({"stage": {"pass": "passed", "fail": "failed", "unknown": "unknown"}[report.verdict]})
    return report


def _check_isolation(run: Run, players: list[Player]) -> None:
    """Once every process has ended."""
    for player in players:
        before = run.history().all(UserConfig, sandbox=player.host.name)
        after = record_user_config(player, "after")
        player.host.sandbox.confinement.conclude()
        player.host.note(user_configuration_unchanged=any(each.digests == after.digests for each in before))
    seek_secrets(run, skip=[player.host.decoy for player in players])


def _heed_other_threads(run: Run) -> None:
    """An error that no wait came across still rules out a pass."""
    try:
        raise_deferred()
    except WipecheckError as error:
        run.recorder.record(stop_for(error))
