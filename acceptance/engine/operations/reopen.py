"""Resumes and lists sessions."""

from contextlib import suppress

from ...core.errors import NotResumed, Stalled, Unsupported
from ...core.events import Archived, Forked, Listed, Resumed
from ...core.manifest import is_inherited
from ...core.operations import Archive, Close, List, Preload, Recall, Resume, Unarchive
from ...core.text import squeezed
from ...drivers.base import Conversation
from ...host.waiting import grace_period, poll
from ...oracle.stored import SPOKEN, left_with_source
from ..player import Player, perform
from .observe import record_shown


@perform.register
def _preload(operation: Preload, player: Player) -> None:
    player.target.preload([session for session in player.host.sessions if session.name in operation.sessions])


@perform.register
def _resume(operation: Resume, player: Player) -> None:
    resumed = player.host.record(_try_to_resume(player, operation.session))
    if operation.required and not resumed.opened:
        raise Stalled(f"The {operation.session} session could not be resumed: {resumed.refusal}")


@perform.register
def _recall(operation: Recall, player: Player) -> None:
    host, session, since = player.host, player.session(operation.session), player.host.now()
    resumed = _try_to_resume(player, session.name)
    spoken = {session.markers[channel] for channel in SPOKEN if channel in session.markers}
    drawn = spoken - {session.markers[channel] for channel in left_with_source(host.history(), session)}
    try:
        if not resumed.opened:
            return
        conversation = player.conversation(session.name)
        with suppress(Unsupported):
            resumed.shown = sorted(await_shown(conversation, drawn, host.timeout))
            record_shown(player, f"the {session.name} session", since, conversation.shown())
        player.say(conversation, turn := player.new_turn(session, operation.label))
        if player.target.scripted and (requests := host.model.requests_for(turn)):
            resumed.sent = sorted(spoken & host.markers_in(requests[0].body.encode()))
        player.play([Close(session.name)])
    finally:
        host.record(resumed)


@perform.register
def _list(operation: List, player: Player) -> None:
    with suppress(*[Unsupported] * operation.optional):
        since, listing = player.host.now(), squeezed(player.target.listing())
        record_shown(player, "the list of sessions", since, listing)
        player.host.record(Listed(sessions=named_in(listing, player)))


def named_in(listing: str, player: Player) -> list[str]:
    """The sandbox's sessions that a squeezed listing shows."""
    sessions = player.host.sessions
    # A fork's row may show its source's text, such as the first prompt.
    shared = {marker for forked in player.host.history().all(Forked) for marker in forked.past}
    shared |= {m for s in sessions if shared for channel, m in s.markers.items() if is_inherited(channel)}
    return [s.name for s in sessions if any(key in listing for key in {*s.ids, *s.markers.values()} - shared)]


@perform.register
def _archive(operation: Archive | Unarchive, player: Player) -> None:
    away, session = isinstance(operation, Archive), player.session(operation.session)
    try:
        player.target.archive(session, away=away)
    except Stalled:
        # One that has no record left was lost, which the rules are to report.
        if away or player.records([session]):
            raise
    for member in player.host.manifest.family(session.name):
        player.host.record(Archived(session=member.name, away=away))


def await_shown(conversation: Conversation, markers: set[str], timeout: float) -> set[str]:
    """Those of the markers that it displays. One that was there counts, even if a redraw then hides it."""
    seen: set[str] = set()

    def all_seen() -> bool:
        shown = squeezed(conversation.shown())
        seen.update(marker for marker in markers if marker in shown)
        return seen == markers

    poll(all_seen, grace_period(timeout))
    return seen


def _try_to_resume(player: Player, name: str) -> Resumed:
    try:
        player.hold(player.target.resume(player.session(name)))
    except NotResumed as refusal:
        return Resumed(session=name, opened=False, refusal=str(refusal))
    return Resumed(session=name, opened=True)
