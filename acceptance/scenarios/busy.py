"""Tries to delete during a turn. Each attempt is made on a throwaway session, never on the root."""

from contextlib import suppress
from functools import partial

from ..checks.busy import busy_check
from ..drive.waiting import wait_until
from ..errors import Stalled, TurnCut, Unsupported
from ..evidence.observations import Answer, BusyAnswered, BusyEnded
from ..model.script import Gate, Shell, printing
from ..run.context import Run
from ..run.look import look, watch
from ..targets.base import Conversation, Target
from .case import Case
from .talk import ask_to_delete, begin, holding, new_turn, note_deleted, say

_DURING = {"stream": "a streamed reply", "tool": "a tool call"}
# Later writes are caught by the looks that follow the root's delete.
SHORT_WATCH = 2.0


def busy_cases(target: Target) -> list[Case]:
    cases = []
    for way in target.delete_ways:
        suffix = "" if way == target.delete_ways[0] else f".{way}"
        check = busy_check(way, must_refuse=target.refuses_busy_delete, suffix=suffix)
        cases.append(
            Case(f"delete by {way} during a turn", "started", partial(_play, way=way), [check], True)
        )
    return cases


def _play(run: Run, way: str) -> None:
    phases = ["stream"] * run.target.scripted + ["tool"] * ("tool" in run.target.channels)
    if not phases:
        raise Unsupported("With a real model and no tool, no turn can be held open.")
    # A session that survives one attempt serves for the next.
    while phases:
        probe = run.new_session("probe", f"busy-{way}")
        with holding(run, run.target.open(probe)) as conversation:
            say(run, conversation, first := new_turn(run, probe))
            look(run, "before a delete during a turn", awaiting=[first.cue, first.reply])
            while phases and _survives(run, conversation, way, phases.pop(0)):
                pass


def _survives(run: Run, conversation: Conversation, way: str, phase: str) -> bool:
    probe, workspace = conversation.session, run.sandbox.workspace
    waits, release, ran_on = (
        workspace / f"{probe.name}.{suffix}" for suffix in ("waits", "release", "ran-on")
    )
    turn = new_turn(run, probe, phase)
    # Also during a tool call: a product that stops waiting for the tool must not finish the turn.
    turn.hold = gate = Gate()
    late = [turn.reply]
    if phase == "tool":
        late.append(run.mark(probe, "late_output"))
        wait = f"touch {waits.name}; until [ -e {release.name} ]; do sleep 0.1; done; touch {ran_on.name}"
        turn.steps.append(Shell(f"{wait}; {printing(late[1])}"))
    try:
        begin(run, conversation, turn)
        active = waits.exists if phase == "tool" else gate.reached.is_set
        wait_until(active, _DURING[phase], run.timeout, screen=conversation.screen)
        answers = _attempts(run, conversation, way)
        attempt = {"session": probe.name, "way": way, "during": _DURING[phase]}
        run.record(BusyAnswered.model_validate({**attempt, "answers": answers, "late_markers": late}))
    finally:
        release.touch()
        gate.released.set()
    refused, cut = all(answer.kind == "refused" for answer in answers), False
    if refused:
        try:
            conversation.finish(turn)
        except Stalled as stall:
            if not (cut := isinstance(stall, TurnCut) or conversation.crashed):
                raise
    else:
        if any(answer.kind == "deleted" for answer in answers):
            note_deleted(run, probe)
        watch(run, min(run.target.watch_seconds, SHORT_WATCH))
    ending = {"turn_cut": cut, "tool_ran_on": ran_on.exists(), "crashed": conversation.crashed}
    run.record(BusyEnded.model_validate(attempt | ending))
    look(run, "after a delete during a turn")
    if cut or not refused:
        conversation.kill()
    return refused and not cut


def _attempts(run: Run, conversation: Conversation, way: str) -> list[Answer]:
    """The product's own way; and, if that refuses, the service, whose guard the product's may hide."""
    probe, service = conversation.session, run.target.service
    _require_active_turn(run, conversation)
    answers = [ask_to_delete(run, probe, way, conversation)]
    if service and answers[0].kind == "refused" and run.target.refuses_busy_delete:
        with suppress(Unsupported):
            # A refusal that ended the turn is for `finish` to report.
            if any(turn.state == "active" for turn in service.turn_states([probe])):
                answers.append(service.delete(probe))
    return answers


def _require_active_turn(run: Run, conversation: Conversation) -> None:
    with suppress(Unsupported):
        service = run.target.service
        if service and not any(
            turn.state == "active" for turn in service.turn_states([conversation.session])
        ):
            raise Stalled("The turn had ended before the delete could be tried.", conversation.screen())
