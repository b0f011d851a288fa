"""The steps before and after a fault: prepare a session, inspect it, and finish its delete."""

from ...core.capabilities import BY_ID
from ...core.errors import NotResumed, OpenElsewhere, Stalled, Unsupported
from ...core.events import Answer, DeletePending
from ...core.faults import (
    Checkpoint,
    DeleteFromOutside,
    FaultFired,
    Finish,
    Inspect,
    Prepare,
    Recover,
    Restart,
    StaleProcess,
    TryTurn,
    TurnTried,
)
from ...core.operations import AskService, Close, Delete, Kill, Open, Resume, Say, Scan, Watch
from ...core.text import squeezed
from ...drivers.faults import SavesRequests, ShortensWaits
from ...drivers.terminal_conversation import TerminalConversation
from ..operations.delete import record_answer, start_deleting, ways_without_conversation
from ..player import Player, perform


def record_fired(player: Player, session: str, how: str, *, fired: bool = True) -> None:
    """Say what was seen of a fault. One that did not fire makes its check unknown.

    Example: `record_fired(player, operation.session, "The disk was full.")`.
    """
    player.host.record(FaultFired(session=session, fired=fired, how=how))


@perform.register
def _prepare(operation: Prepare, player: Player) -> None:
    target, name = player.target, operation.session
    if operation.impatient and isinstance(target, ShortensWaits):
        player.hold(target.open_impatient(player.host.new_session("probe", name, check=operation.check)))
    else:
        player.play([Open(name, check=operation.check)])
    with_family = operation.with_family and target.deletes_subagents
    player.play([Say(name, with_family=with_family), Inspect(name, "before")])


@perform.register
def _inspect(operation: Inspect, player: Player) -> None:
    name, phase = operation.session, operation.phase
    if pending := _pending(player, name):
        player.host.record(DeletePending(session=name))
    player.play([AskService((name,)), Scan(f"at {name} ({phase})", (name,) if phase == "before" else ())])
    requests = [call.request_id for call in player.delete_calls() if call.root == player.session(name).id]
    shown = _shows(player, name, pending)
    player.host.record(
        Checkpoint(session=name, phase=phase, requests=requests, pending=pending, pending_shown=shown)
    )


@perform.register
def _try_turn(operation: TryTurn, player: Player) -> None:
    conversation = player.conversation(operation.session)
    turn = player.script(player.new_turn(conversation.session, "later"))
    taken = conversation.alive and conversation.try_turn(turn)
    player.host.save()
    player.host.record(TurnTried(session=operation.session, taken=taken))


@perform.register
def _restart(operation: Restart, player: Player) -> None:
    player.play([Resume(name := operation.session)])
    if not (pending := _pending(player, name)):
        # Whatever it repairs on resuming is written by the time it has left.
        player.play([Close(name)])
    elif name in player.conversations and not _shows(player, name, pending):
        player.play([TryTurn(name)])


@perform.register
def _recover(operation: Recover, player: Player) -> None:
    target, name = player.target, operation.session
    saved = [point.pending for point in player.host.history().all(Checkpoint, session=name) if point.pending]
    if not (saved and isinstance(target, SavesRequests)):
        raise Stalled("No request was left pending, so there was nothing to recover.")
    if operation.via not in player.conversations:
        player.play([Open(operation.via)])
    start_deleting(player, player.session(name), target.delete_ways[0], stored=False)
    record_answer(player, target.recover(player.conversation(operation.via), saved[-1]))


@perform.register
def _finish(operation: Finish, player: Player) -> None:
    target, session, name = player.target, player.session(operation.session), operation.session
    if isinstance(target, SavesRequests) and target.pending_request(session):
        target.deliver(session)
        is_open = name in player.conversations and player.conversation(name).alive
        player.play([Recover(name, name if is_open else f"{name}-finisher")])
    elif not session.deleted and player.records([session]):
        player.play([Close(name)])
        if target.delete_ways[0] != BY_ID:
            player.play([Resume(name)])
        ways = target.delete_ways if name in player.conversations else ways_without_conversation(target)
        # A product may finish the delete by itself when it starts.
        if player.records([session]) and ways:
            player.play([Delete(name, ways[0])])
    player.play([Inspect(name, "end"), Kill(name), Kill(f"{name}-finisher")])


@perform.register
def _stale_process(operation: StaleProcess, player: Player) -> None:
    name = operation.session
    if not isinstance(stale := player.conversation(name), TerminalConversation):
        raise Unsupported("The product holds a session in no process of its own.")
    player.play(operation.around)
    if not stale.alive:
        record_fired(player, name, "The other process had ended before it could write.", fired=False)
    player.play([TryTurn(name), Close(name), Watch(at_most=0.1)])
    record_fired(player, name, "A second process had the session open, and then tried a turn and quit.")


@perform.register
def _delete_from_outside(operation: DeleteFromOutside, player: Player) -> None:
    target, session = player.target, player.session(operation.session)
    for way in sorted(target.delete_ways, key=lambda way: way != BY_ID):
        start_deleting(player, session, way)
        try:
            second = None if way == BY_ID else target.resume(session)
        except OpenElsewhere as refusal:
            record_answer(player, Answer(kind="refused", text=refusal.reason))
            continue
        except NotResumed as refusal:
            raise Stalled(f"The {session.name} session could not be resumed: {refusal}") from None
        answer = record_answer(player, second.delete(way) if second else target.delete_by_id(session.id))
        if second:
            second.close()
        if answer.kind != "refused":
            return


def _pending(player: Player, name: str) -> str | None:
    target = player.target
    return target.pending_request(player.session(name)) if isinstance(target, SavesRequests) else None


def _shows(player: Player, name: str, text: str | None) -> bool:
    conversation = player.conversations.get(name)
    return bool(text and conversation and text in squeezed(conversation.shown()))
