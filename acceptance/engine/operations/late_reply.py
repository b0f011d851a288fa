"""Deletes an idle session while a side request, as for its title, is still unanswered.

A real model takes seconds over that, and the scripted one would otherwise always win the race.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ...core.capabilities import Skip
from ...core.events import Provoked
from ...core.manifest import Session
from ...core.operations import SHORT_WATCH, AskService, Close, DeleteBeforeReply, Kill, Open, Scan, Watch
from ...host.waiting import grace_period, poll
from ...model.script import Gate
from ...model.server import ScriptedModel
from ..player import Player, perform
from .delete import delete, record_answer, start_deleting

# A turn that gets no further for this long is taken to be waiting for a held reply.
_STANDSTILL = 6.0
# A side request may follow the turn's end.
_AFTER_THE_TURN = 2.0


@perform.register
def _delete_before_reply(operation: DeleteBeforeReply, player: Player) -> None:
    player.host.record(Provoked(name="late_reply", skip=_why_not(player) or _provoke(operation, player)))


def _why_not(player: Player) -> Skip | None:
    if not player.target.scripted:
        return Skip("A real model's reply cannot be held back.", "not_described")
    if "late_reply" in player.target.lacks:
        return player.target.capabilities.without("late_reply")
    if not any(request.side and request.replied for request in player.host.model.received):
        return Skip("The product made no side request.")
    return None


def _provoke(operation: DeleteBeforeReply, player: Player) -> Skip | None:
    name, model, held = operation.session, player.host.model, list[Gate]()
    player.play([Open(name, check=operation.check)])
    turn = player.new_turn(player.session(name))
    turn.side_holds = held
    try:
        with _yielding(model, held, _STANDSTILL):
            player.say(player.conversation(name), turn)
        skip: Skip | None = Skip("No side request of a first turn outlasted that turn.")
        if poll(lambda: _pending(held), _AFTER_THE_TURN):
            player.play([Scan("before a delete with a reply to come", (name,), in_turn=True)])
            with _yielding(model, held, grace_period(player.host.timeout)):
                _delete_while_open(player, player.session(name), operation.way)
            skip = None if _pending(held) else Skip("The delete ended only once the reply was given.")
    finally:
        turn.side_holds = None
        for gate in held:
            gate.released.set()
    if player.session(name).deleted:
        player.play([Watch(SHORT_WATCH), AskService((name,)), Scan("after a late reply")])
        # What a program saves as it leaves a deleted session is for `fault.stale_process`.
        player.play([Kill(name)])
    else:
        player.play([Close(name)])
    return skip


def _delete_while_open(player: Player, session: Session, way: str) -> None:
    """The conversation would be closed for a second process, and its request would end with it."""
    if way in player.target.closed_ways:
        start_deleting(player, session, way)
        record_answer(player, player.target.delete_closed(session, way))
    else:
        delete(player, session, way)


def _pending(held: list[Gate]) -> list[Gate]:
    return [gate for gate in held if not gate.released.is_set()]


@contextmanager
def _yielding(model: ScriptedModel, held: list[Gate], standstill: float) -> Iterator[None]:
    """Whenever the product stands still, it gets the reply that it asked for last."""
    over = threading.Event()

    def watch() -> None:
        requests, since = len(model.received), time.monotonic()
        while not over.wait(0.1):
            if requests != len(model.received) or not _pending(held):
                requests, since = len(model.received), time.monotonic()
            elif time.monotonic() - since > standstill:
                _pending(held)[-1].released.set()
                since = time.monotonic()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
