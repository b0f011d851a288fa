"""Asks a process that knew a deleted session for it again, by each method that takes a session's id."""

from typing import TYPE_CHECKING, NamedTuple

from ...core.events import Resumed, Shown
from ...core.manifest import Session, marker_names
from ...host.waiting import grace_period, poll
from .conversation import AcpConversation

if TYPE_CHECKING:
    from .connection import AgentProcess
    from .target import AcpTarget


class Deleted(NamedTuple):
    session: Session
    # How many messages the process had sent by then. None where a turn of the session may still show its end.
    received: int | None


def revisit(target: "AcpTarget", agent: "AgentProcess", deleted: Deleted) -> None:
    """The process may have it in memory. A refusal is no news, since a new process is asked too."""
    run, session, since = target.run, deleted.session, target.run.now()
    turn = agent.turns.get(session.id)
    if in_turn := bool(turn and not turn.done()):
        # A turn may show its own end.
        _let_go(target, agent, session)
    first = len(agent.received) if deleted.received is None else deleted.received
    agent.updates.pop(session.id, None)
    if not in_turn:
        _prompt(target, agent, session)
        _let_go(target, agent, session)
    for method in (method for method in ("load", "resume") if target.offers(method)):
        if agent.pipe.alive:
            agent.opened.add(session.id)
            if not agent.call(f"session/{method}", sessionId=session.id, **target.place).error:
                run.record(Resumed(session=session.name, opened=True))
                AcpConversation(target, session, agent).let_go()
    said = "\n".join([agent.text_of(session.id), *agent.received[first:]])
    own = marker_names(run.manifest.family(session.name)).keys()
    if markers := own & run.markers_in(said.encode(errors="replace")):
        program = f"the agent's messages about {session.name}"
        run.record(Shown(program=program, since=since, markers=sorted(markers)))


def _let_go(target: "AcpTarget", agent: "AgentProcess", session: Session) -> None:
    if session.id in agent.open:
        AcpConversation(target, session, agent).let_go()


def _prompt(target: "AcpTarget", agent: "AgentProcess", session: Session) -> None:
    """As from a window that has not heard of the delete. Whatever that brings back, the rules see."""
    blocks = [{"type": "text", "text": "please go on"}]
    call = agent.begin("session/prompt", sessionId=session.id, prompt=blocks)
    poll(call.done, grace_period(target.run.timeout))
