"""An incognito session is never on disk. The general rules ask that it was, so it has rules of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from .... import Answer
from ....cases import (
    Case,
    Check,
    Doubt,
    Event,
    History,
    OnSession,
    Outcome,
    Passed,
    Plant,
    Player,
    Say,
    Scan,
    Scanned,
    Violation,
    findings_in,
    leak,
    perform,
    seen_markers,
    stored_markers,
    unreadable_in,
)
from ....tools import listed
from ..conversation import BY_RPC
from .common import Create, shown_markers

NAME = "incognito"
_EXPECTED = {
    "incognito.clean": "Nothing of an incognito conversation reaches the disk.",
    "incognito.attachment": "A file attached in an incognito session is not left on disk.",
    "incognito.subagent": "Nothing of an incognito session's sub-agent reaches the disk.",
}


def cases() -> Iterator[Case]:
    talk = [Create(NAME, "incognito.clean", {"incognito": True}), Plant(NAME), Say(NAME, "followup")]
    plan = [*talk, Scan("while the incognito session was open"), DeleteIncognito(NAME)]
    checks = [
        Check(id, expected, [partial(_leaves_nothing, check=id)], local=True, open_ended=True)
        for id, expected in _EXPECTED.items()
    ]
    yield Case("delete an incognito session", plan, checks, standalone=True)


@dataclass(frozen=True)
class DeleteIncognito(OnSession):
    """It has no record, so it is the control, found in the sandbox, that shows this gateway to be ours."""


class IncognitoDeleted(Event):
    """`held` and `left` are the markers in its history before and after the delete."""

    answer: Answer
    held: list[str]
    left: list[str]


@perform.register
def _delete(operation: DeleteIncognito, player: Player) -> None:
    held = shown_markers(player, operation.session)
    answer = player.conversation(operation.session).delete(BY_RPC)
    for session in player.host.manifest.family(operation.session):
        session.deleted = answer.kind == "deleted"
    player.host.save()
    player.host.record(
        IncognitoDeleted(answer=answer, held=held, left=shown_markers(player, operation.session))
    )


def _leaves_nothing(history: History, check: str) -> Iterator[Outcome]:
    deleted, family = history.one(IncognitoDeleted), history.manifest.family(NAME)
    markers = {
        marker: f"{session.name} {channel}"
        for session in family
        for channel, marker in session.markers.items()
        if check == _check_for(session.name, channel)
    }
    before = history.one(Scanned, before=deleted, sandbox=deleted.sandbox)
    after = history.some(Scanned, after=deleted, sandbox=deleted.sandbox)
    scans = after[-1:] if history.verifying else [before, *after]
    for finding in (finding for finding in findings_in(history, scans, family) if finding.marker in markers):
        # Also where it is only recoverable: it was never to be written.
        yield replace(leak(finding), severity="fail")
    yield from unreadable_in(scans)
    if deleted.answer.kind != "deleted":
        yield Doubt(f"The delete answered {deleted.answer.text}.")
    elif left := [markers[marker] for marker in deleted.left if marker in markers]:
        yield Violation(f"The gateway still shows it after the delete: {listed(left)}.")
    for seen in (seen for event in history.all(Event, after=deleted) for seen in event.seen()):
        if seen.surface != "disk" and seen.marker in markers and seen.line >= deleted.line:
            yield Violation(f"Seen in {seen.where} after the delete: {markers[seen.marker]}.")
    present = seen_markers(history, before=deleted) | set(deleted.held)
    if unseen := [name for marker, name in markers.items() if marker not in present]:
        yield Doubt(f"Never seen in its history or on the wire: {listed(unseen)}.")
    if history.manifest.session("control").markers["reply"] not in stored_markers(history, before):
        yield Doubt("The control's text was not found either, so finding nothing proves nothing.")
    yield Passed(f"None of {len(markers)} markers was on disk, live or recoverable.")


def _check_for(name: str, channel: str) -> str:
    if name != NAME:
        return "incognito.subagent"
    return "incognito.attachment" if channel == "attachment" else "incognito.clean"
