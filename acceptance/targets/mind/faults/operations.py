"""What Mind's own faults do to its client, its stores and its state folder."""

import json
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Literal

from .... import Session, Stalled, Unsupported
from ....cases import (
    Inspect,
    Kill,
    OnSession,
    Player,
    Recover,
    Say,
    held_delete,
    perform,
    record_answer,
    record_fired,
    start_deleting,
)
from ....tools import CTRL_C, ENTER, HELD_REPLY, HELD_REQUEST, poll
from ..conversation import client_of, mind_of
from ..identities import pair

# These are 26 hours apart, so at any time one of them has another date than the user's.
_ZONES = {"EAST-14": 14, "WEST+12": -12}
# Keys that are rightly ignored give no sign to wait for.
_REACTION_SECONDS = 0.5


@dataclass(frozen=True)
class PrepareToTimeOut(OnSession):
    """Like `Prepare`, in a stand-in that soon gives up on the answer to its delete."""

    check: str


@dataclass(frozen=True)
class TypeDuringDelete(OnSession):
    keys: Literal["a prompt", "Enter", "Ctrl+C"]


class ArchiveUnderMenu(OnSession):
    """Delete it, while a second process archives it between the question and the answer."""


@dataclass(frozen=True)
class AdoptDuringDelete(OnSession):
    """Its agent graph gains `child` once the service has confirmed the set, until the client answers."""

    child: str


@dataclass(frozen=True)
class RecoverMoved(OnSession):
    """Recover it in a process that would look for its files elsewhere, and undo the move."""

    move: Literal["state folder", "time zone"]


@perform.register
def _prepare_to_time_out(operation: PrepareToTimeOut, player: Player) -> None:
    session = player.host.new_session("probe", operation.session, check=operation.check)
    player.hold(mind_of(player).open(session, MIND_STANDIN_DELETE_TIMEOUT="3"))
    player.play([Say(session.name), Inspect(session.name, "before")])


@perform.register
def _type_during_delete(operation: TypeDuringDelete, player: Player) -> None:
    client, interrupts = client_of(player, operation.session), operation.keys == "Ctrl+C"
    keys = CTRL_C if interrupts else ENTER * 3
    if operation.keys == "a prompt":
        keys = player.script(player.new_turn(client.session, "typed")).prompt + ENTER
    with held_delete(player, operation.session, HELD_REPLY if interrupts else HELD_REQUEST) as held:
        injection, answered = held
        if injection.fired:
            client.terminal.type(keys)
        if not interrupts:
            poll(answered, _REACTION_SECONDS)
            injection.release()
        record_answer(player, client.terminal.wait(answered, "the outcome of the delete"))


@perform.register
def _archive_under_menu(operation: ArchiveUnderMenu, player: Player) -> None:
    mind, client = mind_of(player), client_of(player, operation.session)
    if not mind.standin:
        raise Unsupported("There is no known way to switch the real Mind's session under its menu.")

    def archive() -> None:
        done = mind.run.sandbox.execute([*mind.command, "archive", client.session.id], mind.environment())
        if not mind.stores.is_archived(client.session):
            raise Stalled("A second process could not archive the session.", done.output)
        record_fired(player, operation.session, "The session was changed while the menu was open.")

    start_deleting(player, client.session, way := mind.delete_ways[0])
    answered = client.start_delete(way, archive)
    record_answer(player, client.terminal.wait(answered, "the outcome of the delete"))


@perform.register
def _adopt_during_delete(operation: AdoptDuringDelete, player: Player) -> None:
    client = client_of(player, name := operation.session)
    sql = "SELECT payload FROM agent_graph_checkpoints WHERE root_session_id = ?"
    with held_delete(player, name, HELD_REPLY) as (injection, answered):
        saved = client.mind.stores.query("agents.db", sql, client.session.id)
        if not saved or not (graph := json.loads(saved[0][0])).get("records"):
            raise Stalled("The session has no agent graph to add a sub-agent to.")
        first = graph["records"][0]
        # Mind does not load a graph with a repeated id, and would stop for that reason instead.
        agent = first["thread"]["agent"]
        renamed = {
            key: f"{agent[key]}_late" for key in ("agent_id", "task_name", "task_path") if key in agent
        }
        thread = {**first["thread"], **pair(player.session(operation.child)), "agent": agent | renamed}
        graph["records"].append({**first, "thread": thread})
        _save_graph(player, client.session, json.dumps(graph))
        record_fired(player, name, "The session gained a sub-agent after the service had confirmed the set.")
        try:
            injection.release()
            record_answer(player, client.terminal.wait(answered, "the outcome of the delete"))
        finally:
            _save_graph(player, client.session, saved[0][0])


def _save_graph(player: Player, root: Session, payload: str) -> None:
    database = player.host.sandbox.inside(mind_of(player).stores.database("agents.db"))
    sql = "UPDATE agent_graph_checkpoints SET payload = ? WHERE root_session_id = ?"
    try:
        with closing(sqlite3.connect(database, timeout=player.host.timeout)) as graphs, graphs:
            graphs.execute(sql, (payload, root.id))
    except sqlite3.Error as error:
        raise Stalled(f"Cannot change the agent graph: {error}.") from None


@perform.register
def _recover_moved(operation: RecoverMoved, player: Player) -> None:
    mind, name = mind_of(player), operation.session
    state, fresh = mind.run.sandbox.inside(mind.stores.state), mind.run.new_session("probe", f"{name}-moved")
    with ExitStack() as undo:
        if operation.move == "time zone":
            environment = {"TZ": _zone_with_another_date(player.session(name))}
        else:
            moved = state.rename(state.with_name(f"{state.name}-moved"))
            undo.callback(moved.rename, state)
            # A product that goes by the old paths makes them anew.
            undo.callback(shutil.rmtree, state, ignore_errors=True)
            environment = {"MIND_STATE_HOME": str(moved)}
        undo.callback(player.play, [Kill(fresh.name)])
        player.hold(mind.open(fresh, **environment))
        player.play([Recover(name, fresh.name)])
    record_fired(player, name, f"The reply was lost, and the {operation.move} changed before the recovery.")


def _zone_with_another_date(session: Session) -> str:
    """Mind files a transcript under the local date of the milliseconds in its sid."""
    created = int(session.id.split("_")[2], 36) / 1000
    date = time.localtime(created)[:3]
    return next(zone for zone, hours in _ZONES.items() if time.gmtime(created + hours * 3600)[:3] != date)
