"""`--cleanup`: delete the run's sessions from the service, and only then remove the sandbox."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from ..targets.registry import load_target
from .context import Run
from .directory import RunDirectory
from .guardian import end, end_tagged
from .isolation import isolated
from .manifest import Manifest

# Start times are counted in clock ticks, which are at most this long.
_TICK = 0.011


def clean_up(path: Path, *, interrupt_turns: bool) -> None:
    directory = RunDirectory(path)
    directory.load_manifest()
    directory.lock()
    # Read again: the run may have saved more before it let go of the lock.
    manifest = directory.load_manifest()
    if not manifest.cleaned:
        _end_survivors(manifest)
        if manifest.remote and manifest.identified():
            _delete_remote_sessions(Run(directory, manifest, load_target(manifest.options)), interrupt_turns)
        manifest.cleaned = True
        directory.save_manifest(manifest)
    leftovers = directory.path.glob("proxy-certificates-*")
    for part in (directory.sandbox, directory.decoy, directory.unpacked, directory.continue_file, *leftovers):
        _remove(part)


def _end_survivors(manifest: Manifest) -> None:
    for saved in manifest.processes:
        with suppress(psutil.Error):
            # Another start time means that the id now belongs to a stranger.
            if abs((process := psutil.Process(saved.pid)).create_time() - saved.started) < _TICK:
                end([process])
    end_tagged(manifest.run_token)


def _delete_remote_sessions(run: Run, interrupt_turns: bool) -> None:
    of_the_run = run.manifest.isolation
    try:
        with isolated(run), run.step("delete the run's sessions from the service"):
            run.sandbox.create()
            run.target.delete_remote_sessions(interrupt_turns=interrupt_turns)
    finally:
        run.manifest.isolation = of_the_run
        run.save()


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    # A product may leave folders that even their owner cannot empty.
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)
