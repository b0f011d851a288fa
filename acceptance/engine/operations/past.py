"""Takes ephemeral turns, lets a session expire, and lets an older release write sessions."""

import time
from contextlib import suppress

from ...core.errors import Stalled, Unsupported
from ...core.events import Answer, Watched
from ...core.made_up_ids import sharing_a_prefix
from ...core.operations import Close, Scan
from ...core.past import (
    Age,
    DeleteClosed,
    EphemeralEnded,
    Expire,
    InOlderRelease,
    OlderRelease,
    OpenTwin,
    TalkEphemerally,
    WatchEphemeral,
)
from ...core.text import squeezed
from ...model.script import Shell, Spawn, printing
from ..player import Player, perform
from .delete import record_answer, start_deleting
from .observe import await_quiet, record_displays
from .reopen import named_in


@perform.register
def _talk_ephemerally(operation: TalkEphemerally, player: Player) -> None:
    host, target = player.host, player.target
    session = host.new_session("probe", operation.session, check=operation.check)
    turn = player.new_turn(session)
    turn.reasoning = f"**Thinking** {turn.reply}"
    if "tool" in target.channels:
        turn.steps.append(Shell(printing(host.mark(session, "tool"))))
    if target.subagent_depth:
        child = host.new_session("probe", f"{session.name}-child", parent=session)
        turn.steps.append(Spawn(player.new_turn(child)))
    stored = player.session(operation.resumes) if operation.resumes else None
    player.say(conversation := player.hold(target.open_ephemeral(session, stored)), turn)
    if conversation.alive:
        # A promise may hold for the first turn alone.
        player.say(conversation, player.new_turn(session, "followup"))
        await_quiet(player, target.batch_seconds)
    player.play([Scan(f"after the {session.name} turn"), Close(session.name)])
    record_displays(player)
    host.record(EphemeralEnded(session=session.name))
    player.followed_up = False


@perform.register
def _watch_ephemeral(operation: WatchEphemeral, player: Player) -> None:
    host = player.host
    ends = [ended.at for ended in host.history().all(EphemeralEnded, sandbox=host.name)]
    passed = max(0, time.time() - max(ends, default=0))
    host.record(Watched(quiet=await_quiet(player, player.target.watch_seconds - passed)))


@perform.register
def _open_twin(operation: OpenTwin, player: Player) -> None:
    session = player.host.new_session("probe", operation.session, check=operation.check)
    player.hold(player.target.open_with_id(session, sharing_a_prefix(player.session(operation.of).id)))


@perform.register
def _age(operation: Age, player: Player) -> None:
    player.require_in_sandbox(player.session(operation.session))
    player.target.age([member for member in player.host.manifest.family(operation.session) if member.ids])


@perform.register
def _expire(operation: Expire, player: Player) -> None:
    session = player.session(operation.session)
    before = player.records([session])

    def touched() -> bool:
        now = player.records([session])
        return any(record not in now for record in before)

    def hidden() -> bool:
        with suppress(Unsupported):
            shown = named_in(squeezed(player.target.listing()), player)
            return bool(shown) and session.name not in shown
        return False

    start_deleting(player, session, "expiry")
    player.target.clean_up(touched)
    if not (touched() or hidden()):
        raise Stalled(
            "The aged session was left as it was. Either the product's retention does not work, or the "
            "target does not age it in the right place or set off the clean-up."
        )
    record_answer(player, Answer(kind="deleted", text="The clean-up took the aged session."))


@perform.register
def _in_older_release(operation: InOlderRelease, player: Player) -> None:
    with player.target.as_older_release() as version:
        player.play(operation.operations)
    player.host.record(OlderRelease(version=version))


@perform.register
def _delete_closed(operation: DeleteClosed, player: Player) -> None:
    start_deleting(player, session := player.session(operation.session), operation.way)
    record_answer(player, player.target.delete_closed(session, operation.way))
