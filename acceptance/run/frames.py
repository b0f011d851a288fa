"""Records a finished menu frame beside its baseline, and accepts it where the user asked for that."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from ..errors import Stalled
from ..evidence.observations import Frame
from .context import Run
from .manifest import UUID

BUNDLED = Path(str(files("wipecheck.baselines")))


def tidy(text: str) -> str:
    """Line ends, trailing spaces and outer blank lines are no part of a frame."""
    return "\n".join(line.rstrip() for line in text.splitlines()).strip("\n") + "\n"


def record_frame(run: Run, name: str, text: str, style_faults: Sequence[str] = ()) -> None:
    text = tidy(_masked(run, text))
    path = (run.options.baselines or run.target.baselines or BUNDLED) / run.target.name / f"{name}.txt"
    # Only the first showing is accepted, so that a menu which varies within a run still fails.
    first = not run.evidence().all(Frame, name=name)
    accepted = run.options.snapshot_update and first and _read(path) != text
    if accepted:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    frames = run.directory.evidence / "frames"
    frames.mkdir(exist_ok=True)
    (frames / f"{name}.txt").write_text(text, encoding="utf-8")
    run.record(
        Frame(
            name=name,
            text=text,
            baseline=_read(path),
            baseline_path=str(path),
            style_faults=list(style_faults),
            accepted=accepted,
        )
    )


def _read(path: Path) -> str | None:
    try:
        return tidy(path.read_text(encoding="utf-8-sig", errors="replace"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Stalled(f"Cannot read the baseline {path}: {error.strerror}.") from None


def _masked(run: Run, text: str) -> str:
    masks = {str(run.sandbox.path): "<sandbox>"}
    masks |= {id: "<id>" for session in run.manifest.sessions for id in session.ids}
    masks |= dict.fromkeys(run.manifest.markers(), "<marker>")
    for value in sorted(masks, key=len, reverse=True):
        text = text.replace(value, masks[value])
    return run.secrets.redact(UUID.sub("<id>", text))
