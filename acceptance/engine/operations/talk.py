"""Opens sessions, takes turns in them, and leaves them."""

from contextlib import suppress

from ...core.errors import Stalled, Unsupported
from ...core.events import Drafted, Forked
from ...core.manifest import is_inherited, marker_names
from ...core.operations import Close, Draft, FollowUp, Fork, Kill, Open, Rename, Say
from ...drivers.terminal_conversation import TerminalConversation
from ...host.waiting import grace_period
from ...model.script import Shell, Spawn, printing
from ..player import Player, perform
from .look_back import browse_history
from .observe import record_shown


@perform.register
def _open(operation: Open, player: Player) -> None:
    session = player.host.new_session(operation.role, operation.session, check=operation.check)
    assert session.name == operation.session, f"the plan opens {operation.session} twice"
    player.hold(player.target.open(session))


@perform.register
def _say(operation: Say, player: Player) -> None:
    target, session = player.target, player.session(operation.session)
    turn, child = player.new_turn(session, operation.label), None
    if operation.label == "followup" and "removed_file" in session.markers:
        turn.steps.append(Shell(f"rm {session.name}-scratch.txt"))
    if operation.with_tool:
        turn.steps.append(Shell(printing(player.host.mark(session, "tool"))))
    if operation.with_family and "tool" in target.channels:
        turn.steps.append(Shell("echo done"))
    if operation.with_family and target.subagent_depth:
        child = player.host.new_session("probe", f"{session.name}-child", parent=session)
        turn.steps.append(Spawn(childs_turn := player.new_turn(child)))
    player.say(player.conversation(session.name), turn)
    if operation.label == "followup":
        # If the agent did not remove it, it is a file of the user's and no residue.
        (player.host.sandbox.folder_of(session.name) / f"{session.name}-scratch.txt").unlink(missing_ok=True)
    if child:
        target.identify(child, childs_turn)
        if not child.ids:
            raise Stalled("The model started no sub-agent, which this case needs.")


@perform.register
def _rename(operation: Rename, player: Player) -> None:
    title = player.host.mark(player.session(operation.session), "title")
    player.conversation(operation.session).rename(title)


@perform.register
def _draft(operation: Draft, player: Player) -> None:
    if "draft" in player.target.channels:
        marker = player.host.mark(player.session(operation.session), "draft")
        player.conversation(operation.session).draft(marker)
        player.host.record(Drafted(marker=marker))


@perform.register
def _fork(operation: Fork, player: Player) -> None:
    """What the source says before the fork is marked as the fork's."""
    if past := _held_by(player, operation.session):
        player.host.record(Forked(session=operation.fork, past=past))
    fork = player.host.new_session(operation.role, operation.fork, check=operation.check)
    fork.source, source = operation.session, player.conversation(operation.session)
    player.say(source, player.new_turn(fork, "inherited"))
    player.hold(source.fork(fork))
    del player.conversations[operation.session]


def _held_by(player: Player, name: str) -> list[str]:
    """Its own text and its sub-agents', what it inherited, and what it said for its earlier forks."""
    manifest = player.host.manifest
    own = list(marker_names(manifest.family(name)))
    inherited = [
        marker for forked in player.host.history().all(Forked, session=name) for marker in forked.past
    ]
    forks = [session for session in manifest.sessions if session.source == name]
    return (
        own
        + inherited
        + [m for fork in forks for channel, m in fork.markers.items() if is_inherited(channel)]
    )


@perform.register
def _close(operation: Close, player: Player) -> None:
    if conversation := player.conversations.pop(operation.session, None):
        if operation.may_hang and isinstance(conversation, TerminalConversation):
            conversation.terminal.timeout = grace_period(player.host.timeout)
        try:
            with suppress(*[Stalled] * operation.may_hang):
                conversation.close()
        finally:
            conversation.kill()


@perform.register
def _kill(operation: Kill, player: Player) -> None:
    if conversation := player.conversations.pop(operation.session, None):
        conversation.kill()


@perform.register
def _follow_up(operation: FollowUp, player: Player) -> None:
    if player.followed_up:
        return
    since, name = player.host.now(), operation.session
    projects, last = player.host.sandbox.projects, player.last_delete
    if last and last.session.deleted and last.session.name in projects:
        # A product brings back what it remembers of a project only in that project.
        projects[name] = projects[last.session.name]
    player.play([Open(name), Say(name)])
    with suppress(Unsupported):
        record_shown(player, f"the {name} session", since, player.conversation(name).shown())
    if not operation.closes:
        browse_history(player, player.conversation(name), since)
    player.play([Close(name) if operation.closes else Kill(name)])
    player.followed_up = True
