"""Faults at the proxy: a delete's request or reply is lost, held, forged or edited."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...core.events import Answer
from ...core.faults import Inject
from ...core.injection import Injection, ProxyFault
from ...host.waiting import wait_until
from ..operations.delete import start_deleting
from ..player import Player, perform
from .steps import record_fired

Answered = Callable[[], Answer | None]


@perform.register
def _inject(operation: Inject, player: Player) -> None:
    assert player.target.service
    with player.target.service.proxy.inject(operation.fault, player.session(operation.session)) as injection:
        player.play(operation.around)
    _record_injection(player, operation.session, injection)


def confirm_delete(player: Player, name: str) -> Answered:
    start_deleting(player, player.session(name), way := player.target.delete_ways[0])
    return player.conversation(name).start_delete(way)


@contextmanager
def held_delete(player: Player, name: str, fault: ProxyFault) -> Iterator[tuple[Injection, Answered]]:
    """Confirm the session's delete, and enter the block once the proxy holds its request or its reply.

    Example: `with held_delete(player, "doomed", HELD_REPLY) as (injection, answered): injection.release()`.
    """
    assert player.target.service
    with player.target.service.proxy.inject(fault, player.session(name)) as injection:
        answered, screen = confirm_delete(player, name), player.conversation(name).screen
        what = "the delete to reach the proxy"
        wait_until(lambda: injection.fired or answered(), what, player.host.timeout, screen=screen)
        _record_injection(player, name, injection)
        yield injection, answered


def _record_injection(player: Player, name: str, injection: Injection) -> None:
    """A fault that spoils a reply needs a real success."""
    fault, status = injection.fault, injection.service_status
    if not injection.fired:
        how = f"No delete passed the proxy that could get this: {fault.name}."
        record_fired(player, name, how, fired=False)
    elif fault.reaches_service and status not in (200, 204):
        record_fired(player, name, f"The service itself answered {status}.", fired=False)
    else:
        record_fired(player, name, f"Injected: {fault.name}.")
