"""The confirmation: how it looks, and that its default is harmless."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..evidence.log import Evidence
from ..evidence.observations import Cancelled, Frame
from ..report.text import counted
from .check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown

NO_MENU = "The product asks for no confirmation."
_ACCEPT = "If the frame is right, accept it with --snapshot-update --baselines DIR."


def menu_checks(frames: Sequence[str]) -> list[Check]:
    return [
        Check(
            "menu.baseline",
            "The finished confirmation equals its baseline.",
            partial(_baseline, names=frames),
        ),
        Check(
            "menu.cancel",
            "The default choice cancels, sends no request, and the conversation goes on.",
            _cancel if frames else lambda _: skipped(NO_MENU),
        ),
    ]


def _baseline(evidence: Evidence, names: Sequence[str]) -> Result:
    if not names:
        return skipped(NO_MENU)
    frames = evidence.some(Frame)
    diffs = dict.fromkeys(
        "\n".join([f"--- baseline {frame.name}", "+++ seen", *frame.diff]) for frame in frames if frame.diff
    )
    faults = list(dict.fromkeys(fault for frame in frames for fault in frame.style_faults))
    if diffs:
        problems = [*diffs, *faults]
        return failed("\n".join([f"The menu differs from its baseline. {_ACCEPT}", *problems]), problems)
    if faults:
        return failed_if_any(faults, "")
    if errors := dict.fromkeys(frame.baseline_error for frame in frames if frame.baseline_error):
        return unknown(" ".join(errors))
    if missing := [frame.baseline_path for frame in frames if frame.baseline is None]:
        return unknown(
            f"There is no baseline {listed(missing)}. The frames are in evidence/frames. {_ACCEPT}"
        )
    if unseen := [name for name in names if name not in {frame.name for frame in frames}]:
        return unknown(f"The frame {listed(unseen)} was never shown.")
    if accepted := [frame.baseline_path for frame in frames if frame.accepted]:
        return passed(f"Accepted as new baselines, to be reviewed: {listed(accepted)}.")
    return passed(f"{counted(len(names), 'frame')} matched, in {counted(len(frames), 'showing')}.")


def _cancel(evidence: Evidence) -> Result:
    cancels = evidence.some(Cancelled)
    if harms := [harm for cancel in cancels for harm in _harms(cancel)]:
        return failed_if_any(harms, "")
    if not all(cancel.went_on for cancel in cancels):
        return unknown("The next turn did not finish.")
    return passed("Nothing was deleted, and the next turn finished.")


def _harms(cancel: Cancelled) -> Iterator[str]:
    if cancel.delete_requests:
        yield "The default choice sent a delete request."
    if not cancel.records:
        yield "The default choice removed the session's records."
    if not cancel.alive:
        yield "The program ended after the default choice."
