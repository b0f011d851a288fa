"""Tries to delete during a turn. Each attempt is made on a throwaway session, never on the root."""

from contextlib import suppress

from ...core.errors import Stalled, TurnCut, Unsupported
from ...core.events import Answer, BusyEnded, Provoked
from ...core.manifest import Session
from ...core.operations import SHORT_WATCH, AskService, Close, DeleteDuringTurn, Open, Say, Scan, Watch
from ...drivers.terminal_conversation import TerminalConversation, wait_in
from ...host.waiting import poll
from ...model.script import Gate, Shell, printing
from ..player import Player, perform
from .delete import delete, record_answer, start_deleting

_DURING = {"stream": "a streamed reply", "tool": "a tool call", "approval": "an approval prompt"}
# A delete that is said to wait for the turn gets these seconds to show that it does not.
_AT_ONCE = 2.0


@perform.register
def _delete_during_turn(operation: DeleteDuringTurn, player: Player) -> None:
    phases = ["stream"] * player.target.scripted + ["tool"] * ("tool" in player.target.channels)
    phases += ["approval"] * (operation.way in player.target.approval_ways)
    if not phases:
        raise Unsupported("With a real model and no tool, no turn can be held open.")
    # A session that survives one attempt serves for the next.
    for name in (operation.session, f"{operation.session}-2", f"{operation.session}-3"):
        if not phases:
            break
        player.play([Open(name, check=operation.check), Say(name), Scan("before the held turn", (name,))])
        survives = True
        while phases and survives:
            survives = _survives(player, player.session(name), operation.way, phases.pop(0))
        player.play([Close(name, may_hang=not survives)])
        if not survives:
            # A slow turn writes only now, and the product's next start may tidy that away.
            player.play([Scan("after leaving a session that was deleted during a turn")])


def _survives(player: Player, session: Session, way: str, phase: str) -> bool:
    host, conversation = player.host, player.conversation(session.name)
    folder = host.sandbox.folder_of(session.name)
    waits, release, ran_on = (folder / f"{session.name}.{end}" for end in ("waits", "release", "ran-on"))
    turn = player.new_turn(session, phase)
    # Also during a tool call: a product that stops waiting for the tool must not finish the turn.
    turn.hold = gate = Gate()
    late = [turn.reply]
    ran_on.unlink(missing_ok=True)
    if phase != "stream":
        late.append(host.mark(session, "late_output" if phase == "tool" else "approved_output"))
        wait = f"touch {waits.name}; until [ -e {release.name} ]; do sleep 0.1; done; touch {ran_on.name}"
        # The prompt's marker stands for the command too, which may be saved when it is cut short.
        command = f": {turn.cue}; {wait}; {printing(late[1])}"
        turn.steps.append(Shell(command, guarded=phase == "approval"))
    active = {"stream": gate.reached.is_set, "tool": waits.exists, "approval": conversation.awaits_approval}

    def let_go() -> None:
        release.touch()
        gate.released.set()

    queued = False
    try:
        player.begin(conversation, turn)
        wait_in(conversation, active[phase], _DURING[phase], host.timeout)
        player.play([Scan("before a delete during a turn", (session.name,), in_turn=True)])
        if _is_active(player, session) is False:
            raise Stalled("The turn had ended before the delete could be tried.", conversation.screen())
        if isinstance(conversation, TerminalConversation) and conversation.queues(way):
            start_deleting(player, session, way, _DURING[phase])
            answered = conversation.start_delete(way)
            if queued := not poll(answered, _AT_ONCE):
                let_go()
            said = conversation.terminal.wait(answered, f"an answer to delete.{way} after the turn's end")
            if queued:
                # Up to its answer, the turn was right to go on.
                ran_on.unlink(missing_ok=True)
            answer = record_answer(player, said)
        else:
            answer = delete(player, session, way, _DURING[phase])
        service_answer = _ask_the_service(player, session) if answer.kind == "refused" else None
    finally:
        let_go()
    if phase == "approval":
        host.record(Provoked(name=phase))
        if conversation.alive and conversation.awaits_approval():
            conversation.approve()
    refused, cut = (service_answer or answer).kind == "refused", False
    if refused:
        try:
            conversation.finish(turn)
        except Stalled as stall:
            if not (cut := isinstance(stall, TurnCut) or conversation.crashed):
                raise
    else:
        player.play([Watch(SHORT_WATCH)])
    ended = BusyEnded(
        session=session.name,
        service_answer=service_answer,
        late_markers=late,
        turn_cut=cut,
        tool_ran_on=ran_on.exists(),
        crashed=conversation.crashed,
        queued=queued,
    )
    host.record(ended)
    survives = refused and not cut
    player.play(
        [AskService((session.name,)), Scan("after a delete during a turn", (session.name,) * survives)]
    )
    return survives


def _ask_the_service(player: Player, session: Session) -> Answer | None:
    """The product's guard may hide that the service has none. A turn that has ended is for `finish`."""
    with suppress(Unsupported):
        if player.target.service and player.target.refuses_busy_delete and _is_active(player, session):
            return player.target.service.delete(session)
    return None


def _is_active(player: Player, session: Session) -> bool | None:
    with suppress(Unsupported):
        if service := player.target.service:
            return any(turn.state == "active" for turn in service.turn_states([session]))
    return None
