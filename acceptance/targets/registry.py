"""Finds the target that `--target` names."""

from importlib import import_module

from ..errors import UsageError
from ..run.options import Options
from .base import Target

BUILT_IN = {
    "mind": ".mind.target:Mind",
    "codex": ".codex.target:Codex",
    "openclaw": ".openclaw.target:OpenClaw",
    "dsh": ".dsh.target:Dsh",
}


def load_target(options: Options) -> Target:
    place = BUILT_IN.get(options.target.lower())
    if place is None:
        raise UsageError(f"There is no target {options.target}. Choose from: {', '.join(BUILT_IN)}.")
    module, _, name = place.partition(":")
    target: Target = getattr(import_module(module, __package__), name)(options)
    return target
