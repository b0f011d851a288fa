"""A run from start to finish: make the directory, play the plan, judge, report."""

import secrets
import signal
import time
from pathlib import Path

from ..core.events import RunStopped
from ..core.manifest import MAIN, Manifest, TargetFacts
from ..core.options import Options
from ..core.output import echo_json
from ..core.report import Report
from ..engine.sandboxes import play_all
from ..host.directory import RunDirectory
from ..host.isolation import isolated, uninterrupted
from ..host.run import Run
from ..host.waiting import waiting
from ..oracle.build import build_report
from ..oracle.explored import EXPLORE
from ..oracle.known.file import read_known
from ..report.files import report_files
from ..report.page.render import load_templates
from .conclude import conclude
from .explore import explore, replay_for
from .planning import jobs_for, plan_of, player_for, spare_jobs_for
from .preflight import preflight
from .registry import load_target
from .release import for_its_release


def execute(options: Options, path: Path | None) -> Report:
    """Call it once, in a process of its own: it seals that process's network and takes its signals."""
    started = time.monotonic()
    target = load_target(options)
    known = read_known(options.known)
    preflight(target, options)
    target = for_its_release(target)
    plan, replay = plan_of(target, options), replay_for(target, options)
    if options.explore and options.seed is None:
        options.seed = secrets.randbelow(1_000_000)
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGTERM, signal.SIGHUP)}
    targets = {name: target if name == MAIN else load_target(options) for name in plan.sandboxes}
    facts = TargetFacts(name=target.name, standin=target.standin, tested_version=target.tested_version)
    manifest = Manifest(target=facts, options=options, capabilities=target.capabilities)
    with uninterrupted():
        directory = RunDirectory.create(path, target.name, manifest)
    run = Run(directory, manifest)
    run.idle_work.append(load_templates)
    players = [player_for(run, name, its) for name, its in targets.items()]
    with isolated(run, offline=target.offline):
        plans = [(player, plan.sandboxes[player.host.name]) for player in players]
        play_all(plans, jobs_for(target, options), spare_jobs_for(target, options))
    conclude(run, players)
    if EXPLORE[0] in plan.checks and not run.history().all(RunStopped):
        # The teardown ignored these.
        for ending, handler in (handlers | {signal.SIGINT: signal.default_int_handler}).items():
            signal.signal(ending, handler)
        explore(run, players[0], plan, known, replay)
    report = build_report(run.history(), plan.checks, directory.path, known, plan.all_ids)
    report.seconds, report.waited_seconds = round(time.monotonic() - started, 2), round(waiting.seconds, 2)
    report = report.redacted(run.secrets.redact)
    for name, text in report_files(report, run.history(), run.secrets.redact):
        directory.write(name, text)
    echo_json({"stage": {"pass": "passed", "fail": "failed", "unknown": "unknown"}[report.verdict]})
    return report
