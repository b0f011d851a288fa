"""Asks the product to delete: a session, a deleted one, or one that never existed."""

import time

from ...core.capabilities import BY_ID
from ...core.events import Answer, AskedForUnknown, AtAnswer, DeleteAnswered, DeleteStarted, Repeated
from ...core.made_up_ids import like_a_position, sharing_a_prefix
from ...core.manifest import Session
from ...core.operations import Close, Delete, DeleteAgain, DeleteLookalike, DeleteUnknown
from ...drivers.base import Target
from ..player import LastDelete, Player, perform
from .observe import await_quiet
from .service import record_calls, record_turns


@perform.register
def _delete(operation: Delete, player: Player) -> None:
    session, way = player.session(operation.session), operation.way or player.target.delete_ways[0]
    if way == BY_ID and session.name in player.conversations:
        if player.target.batch_seconds and not session.check:
            await_quiet(player, player.target.batch_seconds)
        player.play([Close(session.name)])
    delete(player, session, way)


@perform.register
def _delete_again(operation: DeleteAgain, player: Player) -> None:
    session = player.session(operation.session)
    # What the first delete left of it is another check's business, and a second may remove it.
    others = [other for other in player.host.sessions if not other.deleted and other is not session]
    before, answer = player.records(others), player.target.delete_by_id(session.id)
    player.host.record(
        Repeated(session=session.name, answer=answer, before=before, after=player.records(others))
    )


@perform.register
def _delete_unknown(operation: DeleteUnknown, player: Player) -> None:
    player.host.record(AskedForUnknown(answer=player.target.delete_unknown()))


@perform.register
def _delete_lookalike(operation: DeleteLookalike, player: Player) -> None:
    make_up = like_a_position if operation.resembles == "a position" else sharing_a_prefix
    answer = player.target.delete_by_id(make_up(player.session(operation.session).id))
    player.host.record(AskedForUnknown(resembles=operation.resembles, answer=answer))


def delete(player: Player, session: Session, way: str, during: str = "") -> Answer:
    """Delete as things stand, and record both the attempt and its answer."""
    start_deleting(player, session, way, during)
    return record_answer(player, ask_to_delete(player, session, way))


def ask_to_delete(player: Player, session: Session, way: str) -> Answer:
    """Like `delete`, but it records nothing."""
    if way == BY_ID:
        return player.target.delete_by_id(session.id)
    if session.name not in player.conversations and way in ways_without_conversation(player.target):
        return player.target.delete_closed(session, way)
    return player.conversation(session.name).delete(way)


def ways_without_conversation(target: Target) -> list[str]:
    """Those that reach a session which cannot be opened. The one by id comes first."""
    return [way for way in dict.fromkeys([BY_ID, *target.command_ways]) if way in target.delete_ways]


def start_deleting(
    player: Player, session: Session, way: str, during: str = "", *, stored: bool = True
) -> None:
    """Call it just before anything that can delete. Without `stored`, the session may be gone already."""
    if stored:
        player.require_in_sandbox(session)
    record_calls(player)
    record_turns(player, [session.name])
    player.last_delete = LastDelete(session, len(player.delete_calls()), time.monotonic())
    player.followed_up = False
    planted = player.host.manifest.markers()
    player.host.record(DeleteStarted(session=session.name, way=way, during=during, planted=planted))


def record_answer(player: Player, answer: Answer) -> Answer:
    """The answer to the last `start_deleting`, with the stores and the wire at that moment."""
    last = player.last_delete
    assert last, "no delete was started"
    # Asking the proxy first puts all that the product sent before its answer before it in the history too.
    calls = player.delete_calls()[last.earlier_calls :] if player.target.service else None
    calls = calls if player.target.gives_receipts else None
    answer, last.at = answer.about_a_stored_session(), time.monotonic()
    player.host.record(DeleteAnswered(session=last.session.name, answer=answer))
    for member in player.host.manifest.family(last.session.name):
        member.deleted |= answer.kind == "deleted"
    player.host.save()
    player.host.record(
        AtAnswer(session=last.session.name, records=player.records([last.session]), calls=calls)
    )
    return answer
