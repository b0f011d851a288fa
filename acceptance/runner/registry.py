"""Finds the target that `--target` names: a built-in one, a TOML file, or another package's class."""

import difflib
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from ..core.errors import UsageError
from ..core.options import Options
from ..drivers.base import Target

ENTRY_POINT_GROUP = "wipecheck.targets"
BUILT_IN = {
    "mind": "..targets.mind.target:Mind",
    "codex": "codex.toml",
    "openclaw": "..targets.openclaw.target:OpenClaw",
    "dsh": "..targets.dsh.target:Dsh",
    "gemini": "gemini.toml",
    "opencode": "opencode.toml",
    "codex-acp": "codex-acp.toml",
    "claude-acp": "claude-acp.toml",
    "opencode-acp": "opencode-acp.toml",
    "kimi": "kimi.toml",
    "qwen": "qwen.toml",
    "claude": "claude.toml",
    "hermes": "hermes.toml",
}


def target_names() -> list[str]:
    """A package cannot take a built-in name."""
    return list(dict.fromkeys([*BUILT_IN, *sorted(_registered())]))


def load_target(options: Options) -> Target:
    name = options.target.lower()
    place = BUILT_IN.get(name, name)
    if place.endswith(".toml"):
        from ..drivers.acp.target import AcpTarget, names_a_protocol
        from ..drivers.target_file.target import SHIPPED, TargetFile

        path = SHIPPED / place if name in BUILT_IN else Path(options.target).absolute()
        return (AcpTarget if names_a_protocol(path) else TargetFile)(options, path)
    if name in BUILT_IN:
        module, _, class_name = place.partition(":")
        target: Target = getattr(import_module(module, __package__), class_name)(options)
        return target
    if entry := _registered().get(name):
        return _load_registered(entry, options)
    close = "".join(f" Did you mean {other}?" for other in difflib.get_close_matches(name, target_names(), 1))
    raise UsageError(
        f"There is no target {options.target}.{close} Choose from: {', '.join(target_names())}. "
        "Or name a FILE.toml, which `wipecheck init` writes."
    )


def _registered() -> dict[str, EntryPoint]:
    return {entry.name.lower(): entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _load_registered(entry: EntryPoint, options: Options) -> Target:
    broken = f"The target {entry.name} ({entry.value})"
    try:
        target = entry.load()(options)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"{broken} cannot be loaded: {type(error).__name__}: {error}. Mend or reinstall its package."
        ) from None
    if not isinstance(target, Target):
        raise UsageError(f"{broken} is not a subclass of wipecheck.Target. Make it one.")
    target.name = getattr(target, "name", entry.name)
    return target
