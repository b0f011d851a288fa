"""Deletes a run's sessions from Mind's service, and confirms that each is gone."""

import shlex
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ... import NotResumed, Session, Stalled, TurnState, UsageError
from ...cases import Player
from ...tools import poll, wait_until
from .identities import pair
from .protocol import ACCESS_ROUTE, new_request_id

if TYPE_CHECKING:
    from .target import Mind


def fetch_token(mind: "Mind") -> None:
    """Only the client can sign one. Resuming a session makes it do so without a call to the model."""
    run, api = mind.run, mind.service.api
    idle = [s for s in run.sessions if not (s.deleted or s.parent or mind.is_open(s))]
    for session in idle[:3]:
        with suppress(NotResumed):
            resumed = mind.resume(session)
            poll(lambda: api.has_fresh_token, min(run.timeout, 10))
            # Not /quit: leaving in good order could end a turn that a cleanup has yet to report.
            resumed.kill()
        if api.has_fresh_token:
            return
    player, probe = Player(mind), run.new_session("probe", "token")
    conversation = mind.open(probe)
    with suppress(Stalled):
        player.say(conversation, player.new_turn(probe))
    conversation.kill()
    if not api.has_fresh_token:
        raise Stalled("The client sent no request with a token, so the service cannot be asked.")


def delete_sessions(mind: "Mind", *, interrupt_turns: bool) -> None:
    run = mind.run
    fetch_token(mind)
    # A run that was killed during the permission denial has left a session that it may not delete.
    if (name := run.noted("access_withdrawn")) and ACCESS_ROUTE in mind.service.api.routes:
        mind.service.set_access(run.manifest.session(name), allowed=True)
    # Unless each sandbox has a service of its own, which goes with it, they all shared this one.
    sessions = run.sessions if mind.offline else run.manifest.identified()
    active_turns = partial(_active_turns, mind, sessions)
    if interrupt_turns:
        for turn in active_turns():
            mind.service.interrupt(run.manifest.session(turn.session), turn.turn)
        wait_until(lambda: not active_turns(), "the interrupted turns to end", run.timeout, interval=0.5)
    if active := active_turns():
        turns = ", ".join(f"{turn.turn} of the {turn.session} session" for turn in active)
        raise UsageError(
            f"Nothing was deleted, because a turn is still active: {turns}. Wait for it, or end it with: "
            f"wipecheck --directory {shlex.quote(str(run.directory.path))} --cleanup --interrupt-turns"
        )
    # Parents come first in the manifest, so a child needs its own request only if its parent's missed it.
    left = [f"{s.name} ({why})" for s in sessions if (why := _delete(mind, s))]
    if left:
        raise Stalled(
            f"The sandbox is kept, because these sessions are not confirmed gone: {', '.join(left)}."
        )


def _active_turns(mind: "Mind", sessions: list[Session]) -> list[TurnState]:
    turns = mind.service.turn_states(sessions)
    if unclear := [turn for turn in turns if turn.state == "unclear"]:
        answer = unclear[0].status or "nothing"
        raise Stalled(
            f"Nothing was deleted: asked about turn {unclear[0].turn}, the service answered {answer}."
        )
    return [turn for turn in turns if turn.state == "active"]


def _delete(mind: "Mind", session: Session) -> str:
    """Why the session is not confirmed gone, or nothing if it is."""
    run, service = mind.run, mind.service

    def forgotten() -> bool:
        return all(turn.state == "absent" for turn in service.turn_states([session]))

    if session.deleted and session.turns and forgotten():
        return ""
    children = [child for child in run.manifest.family(session.name)[1:] if child.ids]
    request_id = new_request_id(seed=run.manifest.run_token + session.id)
    reply = service.post_delete(request_id, pair(session), [pair(child) for child in children])
    if reply.status != 200 and (reply.status, reply.code) != (404, "session_missing"):
        return f"the service answered {reply}"
    if not forgotten():
        return "the service still knows its turns"
    for member in [session, *children] if reply.status == 200 else [session]:
        member.deleted = True
    run.save()
    return ""
