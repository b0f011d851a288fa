"""An incognito session is never on disk. It is held to the rule for ephemeral sessions."""

from collections.abc import Iterator
from dataclasses import dataclass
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
    Plant,
    Player,
    Say,
    Scan,
    Violation,
    never_stored,
    perform,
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
    yield from never_stored(history, deleted, markers, deleted.held, history.manifest.session("control"))
    if deleted.answer.kind != "deleted":
        yield Doubt(f"The delete answered {deleted.answer.text}.")
    elif left := [markers[marker] for marker in deleted.left if marker in markers]:
        yield Violation(f"The gateway still shows it after the delete: {listed(left)}.")


def _check_for(name: str, channel: str) -> str:
    if name != NAME:
        return "incognito.subagent"
    return "incognito.attachment" if channel == "attachment" else "incognito.clean"
