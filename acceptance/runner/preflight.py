"""Refuses a run that cannot work, before anything is created."""

import math

from ..core.errors import UsageError
from ..core.options import Options
from ..drivers.base import Target
from ..host.frames import BUNDLED

_FOR_SOME_TARGETS = ("service", "route", "exit_summary", "operator", "plugin")
_NOT_WITH_REPLAY = (
    "explore",
    "faults",
    "crashes",
    "upgrade_from",
    "exit_summary",
    "pause_before_delete",
    "only",
)


def preflight(target: Target, options: Options) -> None:
    for name in _FOR_SOME_TARGETS:
        if getattr(options, name) and name not in target.accepts:
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {target.name}. Leave it out.")
    if options.snapshot_update:
        folder = options.baselines or target.baselines
        if folder is None:
            raise UsageError(
                "--snapshot-update needs --baselines DIR, since the bundled baselines are read-only."
            )
        if target.name == "mind" and target.standin and folder.resolve() == BUNDLED.resolve():
            raise UsageError(
                "Mind's own baseline is never recorded from the stand-in. Name another --baselines."
            )
    _refuse_wrong_exploring(target, options)
    target.preflight()


def _refuse_wrong_exploring(target: Target, options: Options) -> None:
    if options.seed is not None and not options.explore:
        raise UsageError("--seed goes with --explore.")
    if options.explore and math.isnan(options.explore):
        raise UsageError("--explore needs a number of seconds.")
    for name in _NOT_WITH_REPLAY:
        if options.replay and getattr(options, name):
            raise UsageError(
                f"--replay plays its file and nothing else. Leave out --{name.replace('_', '-')}."
            )
    if (options.explore or options.replay) and not target.offline:
        raise UsageError(
            f"{target.name} uses a service that the run does not start, and generated histories never go "
            f"to one. Leave out --{'explore' if options.explore else 'replay'}."
        )
