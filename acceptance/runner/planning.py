"""Gives a target its plan, and a host in each sandbox."""

import os

from ..core.options import Options
from ..drivers.base import Target
from ..engine.player import Player
from ..host.frames import BUNDLED
from ..host.host import Host
from ..host.run import Run
from ..suites.faults import shared_faults
from ..suites.plan import Plan, plan_for

_MOST_JOBS_BY_DEFAULT = 4


def plan_of(target: Target, options: Options) -> Plan:
    own = target.cases()
    faults = shared_faults(target.capabilities, own) if options.faults else ()
    return plan_for(target.capabilities, options, [*faults, *own])


def player_for(run: Run, sandbox: str, target: Target) -> Player:
    options = run.manifest.options
    baselines = (options.baselines or target.baselines or BUNDLED) / target.name
    target.run = Host(run, sandbox, target.dialect, options.timeout or target.timeout, baselines)
    return Player(target)


def jobs_for(target: Target, options: Options) -> int:
    """While a person is at work on the run, nothing else happens in it."""
    if options.pause_before_delete or options.operator:
        return 1
    return options.jobs or (min(os.cpu_count() or 1, _MOST_JOBS_BY_DEFAULT) if target.parallel else 1)
