"""Gives a target its plan, and a host in each sandbox."""

from ..core.cores import usable_cores
from ..core.errors import UsageError
from ..core.manifest import MAIN
from ..core.options import Options
from ..drivers.base import Target
from ..engine.player import Player
from ..host.confinement import WATCHED_ONLY, can_watch
from ..host.frames import BUNDLED
from ..host.host import Host
from ..host.run import Run
from ..suites.crashes import crash_cases, split_points
from ..suites.faults import shared_faults
from ..suites.generated import EXPLORING
from ..suites.plan import Plan, plan_for

MOST_JOBS_BY_DEFAULT = 4


def plan_of(target: Target, options: Options) -> Plan:
    if options.replay:
        return Plan({MAIN: []}, list(EXPLORING.checks), [check.id for check in EXPLORING.checks])
    own = [*target.cases(), *[EXPLORING] * bool(options.explore)]
    faults = shared_faults(target.capabilities, own) if options.faults else ()
    only, points = split_points(options.only)
    if options.crashes:
        _refuse_crashes(target)
    crashes = crash_cases(target.capabilities, points) if options.crashes else ()
    return plan_for(target.capabilities, options.model_copy(update={"only": only}), [*faults, *own, *crashes])


def player_for(run: Run, sandbox: str, target: Target) -> Player:
    options = run.manifest.options
    baselines = (options.baselines or target.baselines or BUNDLED) / target.name
    target.run = Host(run, sandbox, target.dialect, options.timeout or target.timeout, baselines)
    return Player(target)


def jobs_for(target: Target, options: Options) -> int:
    if _is_attended(options):
        return 1
    return options.jobs or (min(usable_cores(), MOST_JOBS_BY_DEFAULT) if target.parallel else 1)


def spare_jobs_for(target: Target, options: Options) -> int:
    """Only where the number of jobs was left to wipecheck."""
    return MOST_JOBS_BY_DEFAULT if target.parallel and not (options.jobs or _is_attended(options)) else 0


def _is_attended(options: Options) -> bool:
    """While a person is at work on the run, nothing else happens in it."""
    return bool(options.pause_before_delete or options.operator)


def _refuse_crashes(target: Target) -> None:
    if not can_watch():
        raise UsageError(f"--crashes does not work here: {WATCHED_ONLY}. Leave it out.")
    if not target.offline:
        raise UsageError(
            "--crashes puts a session back before each delete, which it cannot do in a service that the run "
            "did not start. Leave it out; --faults has kills that work there."
        )
