"""The confirmation: how it looks, and that its default is harmless."""

from collections.abc import Iterator

from ...core.events import Cancelled, Frame
from ...core.history import History
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation

ACCEPT = "If the frame is right, accept it with --snapshot-update --baselines DIR."


def frames_match(history: History) -> Iterator[Outcome]:
    if not (names := history.capabilities.frames):
        yield history.capabilities.without("confirmation")
        return
    frames = history.some(Frame)
    for frame in frames:
        if frame.diff:
            diff = "\n".join([f"--- baseline {frame.name}", "+++ seen", *frame.diff])
            yield Violation(diff, heading=f"The menu differs from its baseline. {ACCEPT}")
        yield from map(Violation, frame.style_faults)
        if frame.baseline_error:
            yield Doubt(frame.baseline_error)
    if missing := [f.baseline_path for f in frames if f.baseline is None and not f.baseline_error]:
        yield Doubt(f"There is no baseline {listed(missing)}. The frames are in evidence/frames. {ACCEPT}")
    if unseen := [name for name in names if name not in {frame.name for frame in frames}]:
        yield Doubt(f"The frame {listed(unseen)} was never shown.")
    if accepted := [frame.baseline_path for frame in frames if frame.accepted]:
        yield Passed(f"Accepted as new baselines, to be reviewed: {listed(accepted)}.")
    else:
        yield Passed(f"{counted(len(names), 'frame')} matched, in {counted(len(frames), 'showing')}.")


def default_is_harmless(history: History) -> Iterator[Outcome]:
    if not history.capabilities.frames:
        yield history.capabilities.without("confirmation")
        return
    for cancel in history.some(Cancelled):
        if cancel.delete_requests:
            yield Violation("The default choice sent a delete request.")
        if not cancel.records:
            yield Violation("The default choice removed the session's records.")
        if not cancel.alive:
            yield Violation("The program ended after the default choice.")
        if not cancel.went_on:
            yield Doubt("The next turn did not finish.")
    yield Passed("Nothing was deleted, and the next turn finished.")
