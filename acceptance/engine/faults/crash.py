"""Stops the product at a step of its delete, and kills it there."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from ...core.faults import Crash
from ...core.injection import HELD_REPLY
from ...core.operations import Kill
from ...drivers.faults import DeletesInServer, SavesRequests
from ...host.waiting import poll, wait_until
from ..operations.delete import record_answer
from ..player import Player, perform
from .proxy import Answered, confirm_delete, held_delete
from .steps import record_fired
from .stores import locked

# A wait for SQLite's lock gives no sign. A delete that has the database open, and changes no record for this
# long, is at the lock. One that has changed none yet may only be slow to begin.
_STILL_SECONDS, _STARTING_SECONDS = 1.0, 3.0


@perform.register
def _crash(operation: Crash, player: Player) -> None:
    target, name = player.target, operation.session
    with ExitStack() as afterwards, ExitStack() as obstacles:
        if operation.held:
            _, answered = obstacles.enter_context(held_delete(player, name, operation.held))
            how = f"Killed with its {operation.held.name}."
        else:
            database = player.host.sandbox.path / operation.database
            answered = _stop_at_lock(player, name, database, obstacles)
            how = f"Killed at the lock of {database.name}."
        if early := answered():
            how = f"It had answered: {record_answer(player, early).text}"
        if isinstance(target, DeletesInServer):
            afterwards.callback(target.revive)
            target.crash(player.conversation(name))
        player.play([Kill(name)])
        record_fired(player, name, how, fired=not early)


def _stop_at_lock(player: Player, name: str, database: Path, obstacles: ExitStack) -> Answered:
    family = player.host.manifest.family(name)
    records, seconds = player.records(family), _STARTING_SECONDS
    if isinstance(player.target, SavesRequests):
        # The request may be saved in this very database, so the lock comes after it.
        injection, answered = obstacles.enter_context(held_delete(player, name, HELD_REPLY))
        holder = obstacles.enter_context(locked(player, "IMMEDIATE", database))
        injection.release()
    else:
        holder = obstacles.enter_context(locked(player, "IMMEDIATE", database))
        answered = confirm_delete(player, name)
    what, screen = f"the delete to reach {database.name}", player.conversation(name).screen
    wait_until(lambda: answered() or _is_open(database, holder.pid), what, player.host.timeout, screen=screen)
    deadline = time.monotonic() + player.host.timeout
    while poll(lambda: answered() or player.records(family) != records, seconds, interval=0.1):  # noqa: B023
        if answered() or time.monotonic() > deadline:
            break
        records, seconds = player.records(family), _STILL_SECONDS
    return answered


def _is_open(database: Path, holder: int) -> bool:
    """In a process of this run other than the holder's."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            has_it = any(file.path == str(database) for file in process.open_files())
            if has_it and holder not in (each.pid for each in (process, *process.parents())):
                return True
    return False
