"""Records a finished menu frame beside its baseline, and accepts it where the user asked for that."""

import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from ..core.errors import UsageError
from ..core.events import Frame
from ..core.manifest import UUID
from .host import Host

BUNDLED = Path(str(files("wipecheck.baselines")))


def load_syrupy_meanwhile() -> None:
    """It brings pytest with it, so a run loads it while waiting for the target to start."""
    threading.Thread(target=import_module, args=(".frame_extension", __package__)).start()


def record_frame(run: Host, name: str, text: str, style_faults: Sequence[str] = ()) -> None:
    """Record a finished confirmation under one of the names in `Target.frames`.

    Example: `record_frame(self.run, "delete-menu", terminal.screen)`.
    """
    with run.lock:
        _record(run, name, text, style_faults)


def _record(run: Host, name: str, text: str, style_faults: Sequence[str]) -> None:
    from .frame_extension import FrameExtension

    extension = FrameExtension()
    text = extension.serialize(_masked(run, text))
    extension.write(run.directory.evidence / "frames" / f"{name}.txt", text)
    path = run.baselines / f"{name}.txt"
    baseline, error, accepted = None, "", False
    try:
        baseline = extension.read(path)
    except UsageError as unreadable:
        error = str(unreadable)
    diff = extension.compare(text, baseline) if baseline else []
    # Only the first showing is accepted, so that a menu which varies within a run still fails.
    if run.options.snapshot_update and (diff or not baseline) and not run.history().all(Frame, name=name):
        try:
            extension.write(path, text)
            baseline, diff, error, accepted = text, [], "", True
        except OSError as unwritable:
            error = f"Cannot write the baseline {path}: {unwritable.strerror or unwritable}."
    run.record(
        Frame(
            name=name,
            text=text,
            baseline=baseline,
            baseline_path=str(path),
            baseline_error=error,
            diff=diff,
            style_faults=list(style_faults),
            accepted=accepted,
        )
    )


def _masked(run: Host, text: str) -> str:
    masks = {str(run.sandbox.path): "<sandbox>"}
    masks |= {id: "<id>" for session in run.manifest.sessions for id in session.ids}
    masks |= dict.fromkeys(run.manifest.markers(), "<marker>")
    for value in sorted(masks, key=len, reverse=True):
        text = text.replace(value, masks[value])
    return run.secrets.redact(UUID.sub("<id>", text))
