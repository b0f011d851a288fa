"""`--cleanup`: delete the run's sessions from the service, and only then remove the sandbox."""

from contextlib import suppress
from pathlib import Path

import psutil

from ..core.errors import UsageError, WipecheckError, is_disk_full
from ..core.generated import HISTORIES_FOLDER
from ..core.history import read_entries
from ..core.manifest import MAIN, SERVICE_FOLDER, Manifest
from ..core.output import echo
from ..host.directory import CERTIFICATES, RunDirectory
from ..host.disk import is_full, remove
from ..host.guardian import end, end_tagged
from ..host.isolation import isolated
from ..host.recorder import drop_torn_line
from ..host.run import Run
from .planning import player_for
from .registry import load_target

# Start times are counted in clock ticks, which are at most this long.
_TICK = 0.011
# What the product may need to write while it deletes its sessions.
_ROOM = 4 * 1024 * 1024


def clean_up(path: Path, *, interrupt_turns: bool) -> None:
    directory = RunDirectory(path)
    directory.load_manifest()
    directory.lock()
    # Read again: the run may have saved more before it let go of the lock.
    manifest = directory.load_manifest()
    _clean_up_histories(directory)
    if not manifest.cleaned:
        _end_survivors(manifest)
        if manifest.remote and manifest.identified() and _can_ask_the_service(directory, manifest):
            _reopen_log(directory)
            _delete_remote_sessions(Run(directory, manifest), interrupt_turns)
        manifest.cleaned = True
        try:
            # First, so that a half-removed sandbox is never verified.
            directory.save_manifest(manifest)
        except OSError as error:
            if not is_disk_full(error):
                raise
            _remove_sandbox(directory)
            directory.save_manifest(manifest)
    _remove_sandbox(directory)


def _clean_up_histories(directory: RunDirectory) -> None:
    """Their reports stay. Any service of theirs lives in their sandbox, and so needs no asking."""
    folder = directory.path / HISTORIES_FOLDER
    for path in folder.iterdir() if folder.is_dir() and not folder.is_symlink() else ():
        if path.is_symlink():
            continue
        history = RunDirectory(path)
        with suppress(UsageError):
            _end_survivors(manifest := history.load_manifest())
            manifest.cleaned = True
            with suppress(OSError):
                history.save_manifest(manifest)
        if (path / "report.json").exists():
            _remove_sandbox(history)
        else:
            remove(path)


def _can_ask_the_service(directory: RunDirectory, manifest: Manifest) -> bool:
    """Not on a full disk. A stand-in service then needs no asking, since it goes with the sandbox."""
    if not is_full(directory.path, _ROOM):
        return True
    if manifest.target.standin and (directory.sandbox / SERVICE_FOLDER).is_dir():
        return False
    raise WipecheckError(
        f"The disk is too full to delete the run's sessions from the service, so the sandbox is kept. "
        f"Free {_ROOM >> 20} MiB, and clean up again."
    )


def _reopen_log(directory: RunDirectory) -> None:
    """The manifest says what to delete, so a damaged log is no reason to leave sessions behind."""
    try:
        read_entries(directory.events)
        drop_torn_line(directory.events)
    except WipecheckError:
        directory.evidence.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            directory.events.replace(directory.events.with_suffix(".damaged"))
        directory.events.touch()
        echo(f"wipecheck: {directory.events} is missing or damaged. Cleaning up without it.", err=True)


def _remove_sandbox(directory: RunDirectory) -> None:
    leftovers = directory.path.glob(f"{CERTIFICATES}*")
    for part in (directory.sandbox, directory.continue_file, *directory.beside, *leftovers):
        remove(part)


def _end_survivors(manifest: Manifest) -> None:
    for saved in manifest.processes:
        with suppress(psutil.Error):
            # Another start time means that the id now belongs to a stranger.
            if abs((process := psutil.Process(saved.pid)).create_time() - saved.started) < _TICK:
                end([process])
    end_tagged(manifest.run_token)


def _delete_remote_sessions(run: Run, interrupt_turns: bool) -> None:
    """Those of the main sandbox: any other has a service of its own, which goes with it."""
    player, of_the_run = player_for(run, MAIN, load_target(run.manifest.options)), run.manifest.isolation
    step = player.step("delete the run's sessions from the service")
    try:
        with isolated(run, offline=player.target.offline), player.host.resources, step:
            player.host.sandbox.create()
            player.target.delete_remote_sessions(interrupt_turns=interrupt_turns)
    finally:
        run.manifest.isolation = of_the_run
        run.save()
