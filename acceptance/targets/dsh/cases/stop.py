"""`delete.stop`: a running session goes only after a second, explicit confirmation."""

from collections.abc import Iterator
from dataclasses import dataclass

from .... import Gate
from ....cases import (
    AskService,
    Case,
    Check,
    History,
    ModelRequest,
    OnSession,
    Outcome,
    Passed,
    Player,
    Scan,
    Scanned,
    TurnStates,
    Violation,
    Watch,
    perform,
    unreadable_in,
)
from ....tools import listed, wait_until
from ..dialog import STOP_FRAME, ButtonPressed, DeleteDialog
from .steps import baseline, delete_with, dsh_of, saved

_NAME = "running"


@dataclass(frozen=True)
class StopAndDelete(OnSession):
    """Confirm during a streamed reply, and once more if the dialog asks."""


@perform.register
def _stop_and_delete(operation: StopAndDelete, player: Player) -> None:
    dsh, session = dsh_of(player), player.session(operation.session)
    labels, turn = dsh.plugin.settings.labels, player.new_turn(session, "held")
    turn.hold = gate = Gate()
    try:
        player.begin(player.conversation(session.name), turn)
        wait_until(gate.reached.is_set, "a streamed reply", player.host.timeout)
        first = delete_with(player, dialog := DeleteDialog(dsh, session))
        player.play([AskService((session.name,))])
        dsh.page.screenshot(STOP_FRAME)
        if first.asks_to_stop:
            dialog.record(STOP_FRAME)
            delete_with(player, dialog, labels.stop)
        dsh.page.escape()
    finally:
        gate.released.set()


def _first_is_refused(history: History) -> Iterator[Outcome]:
    first = history.some(ButtonPressed, session=_NAME)[0]
    if any(request.stop_activity for request in first.sent):
        yield Violation("The page asked to stop the session's work after one confirmation.")
    elif first.by_contract and [str(request) for request in first.sent] != ["409 active"]:
        yield Violation(f"The first confirmation got {listed(first.sent) or 'no reply'}, not 409 active.")
    if not first.asks_to_stop:
        yield Violation("The dialog did not ask for a second confirmation.")
    turns = history.some(TurnStates, after=first)[0].turns
    if not any(turn.session == _NAME and turn.state == "active" for turn in turns):
        yield Violation("The turn did not outlast the first confirmation.")


def _second_deletes(history: History) -> Iterator[Outcome]:
    first = history.some(ButtonPressed, session=_NAME)[0]
    second = history.one(ButtonPressed, session=_NAME, after=first)
    if (answer := second.answer()).kind != "deleted":
        yield Violation(f"The second confirmation did not delete the session. {answer.text}")
        return
    scans = history.some(Scanned, after=second)
    yield from unreadable_in(scans[:1])
    records = [record for scan in scans for record in scan.records]
    if left := [record.location for record in records if record.session == _NAME]:
        yield Violation(f"The stopped session still has its {listed(left)}.")
    markers = set(history.manifest.session(_NAME).markers.values())
    if any(markers & set(request.markers) for request in history.all(ModelRequest, after=first, side=False)):
        yield Violation("The stopped session went on calling the model.")
    yield Passed("409 active, with the turn still running. The second confirmation deleted it.")


STOP = Check(
    "delete.stop",
    "A running session gets 409 active, and goes only on a second confirmation.",
    [_first_is_refused, _second_deletes],
)
_PLAN = [*saved(_NAME, STOP.id), baseline(_NAME), StopAndDelete(_NAME), Watch(1.0), Scan("after the stop")]
CASES = [Case("stop and delete a running session", _PLAN, [STOP], standalone=True)]
