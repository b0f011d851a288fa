"""A run from start to finish: make the directory, play the story, judge, report."""

import time
from pathlib import Path

from ..errors import Stalled, WipecheckError
from ..evidence.observations import RunStopped, UserConfig
from ..known.file import read_known
from ..report.build import build_report
from ..report.files import write_reports
from ..report.model import Report
from ..scenarios import deletion
from ..scenarios.plan import Plan, plan_for
from ..targets.registry import load_target
from .context import Run
from .directory import RunDirectory
from .isolation import isolated, record_user_config, seek_secrets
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
    directory = RunDirectory.create(path, target.name)
    facts = TargetFacts(name=target.name, standin=target.standin, tested_version=target.tested_version)
    run = Run(directory, Manifest(target=facts, options=options), target)
    run.save()
    with isolated(run):
        _play(run, plan)
    before, after = run.evidence().all(UserConfig), record_user_config(run, "after")
    run.note(user_configuration_unchanged=bool(before) and before[0].digests == after.digests)
    seek_secrets(run)
    report = build_report(run, plan.checks, known, seconds=time.monotonic() - started)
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
    except WipecheckError as error:
        stop = RunStopped(reason=str(error))
    except Exception as error:
        stop = RunStopped(reason=f"wipecheck itself failed, with {type(error).__name__}: {error}")
    run.record(stop)
