"""Asks an ACP agent what it can do, in a throwaway run with the same isolation."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

# It is slow to load, so it is loaded once, before the run forks the process that asks.
import acp  # noqa: F401

from ..core.errors import Stalled, UsageError
from ..core.manifest import MAIN, Manifest, TargetFacts
from ..core.options import Options
from ..drivers.acp.target import AcpTarget
from ..host.directory import RunDirectory
from ..host.isolation import isolated
from ..host.run import Run
from .planning import player_for
from .registry import load_target


def advertised(options: Options) -> dict[str, Any] | None:
    """None where it is not installed or gives no answer, which the run itself will say."""
    target = load_target(options)
    assert isinstance(target, AcpTarget)
    manifest = Manifest(target=TargetFacts(name=target.name), options=options)
    with tempfile.TemporaryDirectory(prefix="wipecheck-", ignore_cleanup_errors=True) as folder:
        run = Run(RunDirectory.create(Path(folder, "run"), target.name, manifest), manifest)
        host = player_for(run, MAIN, target).host
        with suppress(Stalled, UsageError), isolated(run, offline=True), host.resources:
            host.sandbox.create()
            target.prepare()
            return target.connect().advertised
    return None
