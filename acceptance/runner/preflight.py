"""Refuses a run that cannot work, before anything is created."""

from ..core.errors import UsageError
from ..core.options import Options
from ..drivers.base import Target
from ..host.frames import BUNDLED

_FOR_SOME_TARGETS = ("service", "route", "exit_summary", "operator", "plugin")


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
    target.preflight()
