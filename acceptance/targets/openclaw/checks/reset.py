"""What a reset keeps of the conversation before it."""

from dataclasses import replace

from ....checks.check import Check, Result, failed, unknown
from ....checks.presence import stored_markers
from ....checks.residue import findings_in, unreadable_in
from ....core.events import Event, Scanned
from ....core.history import History
from ..kept import AFTER_RESET
from .leftovers import judge_text

NAME = "reset"
_EARLIER = ("prompt", "reply")


class WasReset(Event):
    """Where the earlier text still turned up, after one more turn."""

    shown: bool
    sent: bool
    found_by_search: bool


def _kept(evidence: History) -> Result:
    reset, session = evidence.one(WasReset), evidence.manifest.session(NAME)
    if reset.sent or reset.shown:
        return failed(
            f"Text from before the reset was {'sent to the model' if reset.sent else 'shown'} after it."
        )
    after = evidence.some(Scanned, after=reset)[:1]
    findings = [
        finding for finding in findings_in(after, [session], AFTER_RESET) if finding.channel in _EARLIER
    ]
    result = judge_text(findings, "Text from before the reset", "Nothing from before the reset was found.")
    if reset.found_by_search:
        detail = f"{result.detail} The session search still finds it."
        return replace(result, detail=detail) if findings else failed(detail)
    if findings:
        return result
    stored = stored_markers(evidence, evidence.one(Scanned, before=reset))
    if any(session.markers[channel] not in stored for channel in _EARLIER):
        return unknown("Its text had not been found in the sandbox before the reset.")
    return unreadable_in(after) or result


RESET = Check(
    "reset.kept", "After a reset, the earlier text is not shown, sent to the model or stored.", _kept
)
