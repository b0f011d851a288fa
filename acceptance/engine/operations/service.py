"""Starts and stops the target's servers, and asks its service about deletes and turns."""

from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import NotDescribed, Stalled, Unsupported
from ...core.events import DeleteCalls, Replayed, TurnStates
from ...core.manifest import control_name
from ...core.operations import AskService, Replay, Start, Stop
from ..player import Player, perform


@perform.register
def _start(operation: Start, player: Player) -> None:
    with suppress(Unsupported):
        player.target.start()
    player.followed_up = False


@perform.register
def _stop(operation: Stop, player: Player) -> None:
    with suppress(Unsupported):
        player.target.stop()


@perform.register
def _ask_service(operation: AskService, player: Player) -> None:
    record_calls(player)
    record_turns(player, operation.sessions or [session.name for session in player.host.sessions])


@perform.register
def _replay(operation: Replay, player: Player) -> None:
    if not (service := player.target.service):
        return
    if not player.target.gives_receipts:
        raise NotDescribed("replay")
    calls = [
        call
        for sent in player.host.history().all(DeleteCalls, session=operation.session)
        for call in sent.calls
    ]
    if not calls or calls[0].receipt.status != calls[0].receipt.success:
        raise Stalled("There was no receipt to compare with.")
    if not {session.id for session in player.host.sessions}.issuperset(calls[0].named):
        raise Stalled("The request named a session that this run did not make, so it was not sent again.")
    player.host.record(Replayed(original=calls[0].receipt, repeats=service.replay(calls[0])))


def record_calls(player: Player) -> None:
    """The requests of the last delete, once."""
    if (last := player.last_delete) and last.earlier_calls is not None and player.target.service:
        calls, last.earlier_calls = player.delete_calls()[last.earlier_calls :], None
        if player.target.gives_receipts:
            player.host.record(DeleteCalls(session=last.session.name, calls=calls))


def record_turns(player: Player, names: Sequence[str]) -> None:
    """Of these sessions with their sub-agents, and of the control and the forks."""
    host = player.host
    wanted = {s.name for name in names for s in host.manifest.family(name)}
    wanted |= {control_name(host.name), *(s.name for s in host.sessions if s.source)}
    with suppress(Unsupported):
        if service := player.target.service:
            host.record(TurnStates(turns=service.turn_states([s for s in host.sessions if s.name in wanted])))
