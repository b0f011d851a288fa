"""`delete.stop`: a running session goes only after a second, explicit confirmation."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ....checks.check import Check, Result, failed_if_any, listed
from ....core.case import Case
from ....core.events import Event, ModelRequest, Record, Scanned
from ....core.history import History
from ....host.host import Host
from ....host.waiting import wait_until
from ....model.script import Gate
from ....run.look import read_records, watch
from ....scenarios.talk import begin, new_turn, note_deleted
from ..dialog import STOP_FRAME, Dialog, Outcome
from .probes import saved_probe

if TYPE_CHECKING:
    from ..target import Dsh

_WATCH = 1.0


class FirstConfirmation(Event):
    outcome: Outcome
    still_running: bool


class SecondConfirmation(Event):
    """`records` are read after the held reply was let go."""

    session: str
    outcome: Outcome
    records: list[Record]


def cases(dsh: "Dsh") -> list[Case]:
    return [
        Case("stop and delete a running session", "started", partial(_play, dsh), [STOP], standalone=True)
    ]


def _play(dsh: "Dsh", run: Host) -> None:
    conversation, labels = saved_probe(dsh, "running"), dsh.plugin.settings.labels
    probe, turn = conversation.session, new_turn(run, conversation.session, "held")
    turn.hold = gate = Gate()
    try:
        begin(run, conversation, turn)
        wait_until(gate.reached.is_set, "a streamed reply", run.timeout)
        dialog = Dialog(dsh, probe)
        first = dialog.press(labels.confirm)
        running = dsh.service.turn_states([probe])[0].state == "active"
        run.record(FirstConfirmation(outcome=first, still_running=running))
        dsh.page.photograph(STOP_FRAME)
        if not (first.asks_to_stop and running):
            return
        dialog.record(STOP_FRAME)
        second = dialog.press(labels.stop)
    finally:
        gate.released.set()
    if second.answer().kind == "deleted":
        note_deleted(run, probe)
    watch(run, _WATCH)
    run.record(SecondConfirmation(session=probe.name, outcome=second, records=read_records(run, [probe])))


def _judge(evidence: History) -> Result:
    problems = list(_first_faults(evidence.one(FirstConfirmation))) or list(_second_faults(evidence))
    return failed_if_any(
        problems, "409 active, with the turn still running. The second confirmation deleted it."
    )


def _first_faults(first: FirstConfirmation) -> Iterator[str]:
    sent = first.outcome.sent
    if any(submission.stop_activity for submission in sent):
        yield "The page asked to stop the session's work after one confirmation."
    elif [str(submission.reply) for submission in sent] != ["409 active"]:
        yield f"The first confirmation got {listed(s.reply for s in sent) or 'no reply'}, not 409 active."
    if not first.still_running:
        yield "The turn did not outlast the first confirmation."
    if not first.outcome.asks_to_stop:
        yield "The dialog did not ask for a second confirmation."


def _second_faults(evidence: History) -> Iterator[str]:
    second = evidence.one(SecondConfirmation)
    if (answer := second.outcome.answer()).kind != "deleted":
        yield f"The second confirmation did not delete the session. {answer.text}"
        return
    later = [record for look in evidence.all(Scanned, after=second) for record in look.records]
    if left := [record.location for record in second.records + later if record.session == second.session]:
        yield f"The stopped session still has its {listed(left)}."
    markers = set(evidence.manifest.session(second.session).markers.values())
    requests = evidence.all(ModelRequest, after=evidence.one(FirstConfirmation), side=False)
    if any(markers & set(request.markers) for request in requests):
        yield "The stopped session went on calling the model."


STOP = Check(
    "delete.stop", "A running session gets 409 active, and goes only on a second confirmation.", _judge
)
