"""Throwaway sessions in the states that the cases need."""

from typing import TYPE_CHECKING

from ....core.manifest import Session
from ....drivers.base import Conversation
from ....host.waiting import wait_until
from ....model.script import Spawn, Turn
from ....scenarios.talk import new_turn, say
from ..stores import ARCHIVE_MARK, CACHE, LOG, PIN

if TYPE_CHECKING:
    from ..target import Dsh


def saved_probe(dsh: "Dsh", name: str, *, session_id: str = "") -> Conversation:
    """A session that has had one turn, and is on disk."""
    probe = dsh.run.new_session("probe", name)
    probe.ids = [session_id] if session_id else []
    conversation = dsh.open(probe)
    say(dsh.run, conversation, new_turn(dsh.run, probe))
    await_stored(dsh, probe, LOG, CACHE)
    return conversation


def add_subagents(dsh: "Dsh", conversation: Conversation) -> None:
    """A child, and a child of that child."""
    run, parent = dsh.run, conversation.session
    turn = first = new_turn(run, parent, "spawn")
    spawned: list[tuple[Session, Turn]] = []
    for kind in ("child", "grandchild"):
        parent = run.new_session("probe", f"{conversation.session.name}-{kind}", parent=parent)
        turn.steps.append(Spawn(its_turn := new_turn(run, parent)))
        spawned.append((parent, turn := its_turn))
    say(run, conversation, first)
    for child, its_turn in spawned:
        dsh.identify(child, its_turn)
        await_stored(dsh, child, LOG, CACHE)
    run.save()


def archive(dsh: "Dsh", session: Session) -> None:
    dsh.api.call("workspace/archiveSession", sessionId=session.id)
    await_stored(dsh, session, ARCHIVE_MARK)


def pin(dsh: "Dsh", session: Session) -> None:
    dsh.api.call("workspace/pinSession", sessionId=session.id)
    await_stored(dsh, session, PIN)


def await_stored(dsh: "Dsh", session: Session, *places: str) -> None:
    what = f"the {session.name} session's {' and '.join(places)} to be written inside the sandbox"
    wait_until(lambda: set(places) <= set(dsh.stores.places(session)), what, dsh.run.timeout)
