"""An incognito session is the clean case: its text is never on disk, before its delete or after."""

from collections.abc import Callable
from functools import partial

from ....checks.check import Check, Result, failed, listed, passed, unknown
from ....checks.judge import unless_cut_short
from ....checks.presence import seen_markers, stored_markers
from ....checks.residue import findings_in, unreadable_in
from ....core.events import Answer, Event, Scanned
from ....core.history import History

NAME = "incognito"


class IncognitoDeleted(Event):
    """`held` and `left` are the markers in its history before and after the delete."""

    answer: Answer
    held: list[str]
    left: list[str]


def _clean(evidence: History, covers: Callable[[str, str], bool]) -> Result:
    deleted, family = evidence.one(IncognitoDeleted), evidence.manifest.family(NAME)
    markers = {
        marker: f"{session.name} {channel}"
        for session in family
        for channel, marker in session.markers.items()
        if covers(session.name, channel)
    }
    before, after = evidence.one(Scanned, before=deleted), evidence.some(Scanned, after=deleted)
    looks = after[-1:] if evidence.verifying else [before, *after]
    if findings := [finding for finding in findings_in(looks, family) if finding.marker in markers]:
        what, where = listed(markers[f.marker] for f in findings), listed((f.path for f in findings), 3)
        return Result("fail", f"On disk: {what}; in {where}.", findings)
    if deleted.answer.kind != "deleted":
        return unknown(f"The delete answered {deleted.answer.text}.")
    if left := [markers[marker] for marker in deleted.left if marker in markers]:
        return failed(f"The gateway still shows it after the delete: {listed(left)}.")
    seen = seen_markers(evidence, before=deleted) | set(deleted.held)
    if unseen := [name for marker, name in markers.items() if marker not in seen]:
        return unknown(f"Never seen in its history or on the wire: {listed(unseen)}.")
    if evidence.manifest.session("control").markers["reply"] not in stored_markers(evidence, before):
        return unknown("The control's text was not found either, so finding nothing proves nothing.")
    result = passed(f"None of {len(markers)} markers was on disk, live or recoverable.")
    return unless_cut_short(unreadable_in(looks) or result, evidence)


CHECKS = [
    Check(
        "incognito.clean",
        "Nothing of an incognito conversation reaches the disk.",
        partial(_clean, covers=lambda session, channel: session == NAME and channel != "attachment"),
        local=True,
    ),
    Check(
        "incognito.attachment",
        "A file attached in an incognito session is not left on disk.",
        partial(_clean, covers=lambda session, channel: channel == "attachment"),
        local=True,
    ),
    Check(
        "incognito.subagent",
        "Nothing of an incognito session's sub-agent reaches the disk.",
        partial(_clean, covers=lambda session, channel: session != NAME),
        local=True,
    ),
]
