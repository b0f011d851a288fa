"""Sends a session down the paths that a tidy conversation never takes, where products keep further copies."""

from collections.abc import Callable
from contextlib import suppress

from ...core.capabilities import Skip
from ...core.errors import Stalled, Unsupported
from ...core.events import Provoked, Scanned
from ...core.manifest import Session
from ...core.operations import Close, Open, Preload, Provoke, Resume, Say, Scan
from ...drivers.terminal_conversation import wait_in
from ...model.script import Shell
from ...oracle.stored import seen_markers, stored_markers
from ..player import Player, perform

# A terminal in line mode takes 4,095 characters.
_LONG_PROMPT, _PASTED_LINES = 3000, 40
_FILLER = "and here is some more text that needs no answer"
_REAL_MODEL = Skip("A real model cannot be made to do it.", "not_described")


@perform.register
def _provoke(operation: Provoke, player: Player) -> None:
    for name, provoke in _PROVOCATIONS.items():
        player.host.record(Provoked(name=name, skip=provoke(player, player.session(operation.session))))
    player.target.build_index()
    # A search may cache what it has read. It is for the control's text, so that the query is no residue.
    with suppress(Unsupported):
        player.target.search(player.host.control.markers["prompt"])


def _long_prompt(player: Player, session: Session) -> Skip | None:
    half = " ".join([_FILLER] * (_LONG_PROMPT // 2 // (len(_FILLER) + 1)))
    _say_more(player, session, "long_prompt", lambda marker: f" {half} {marker} {half} {marker}")
    return None


def _paste(player: Player, session: Session) -> Skip | None:
    if not player.conversation(session.name).takes_pastes:
        return Skip("The product did not turn on bracketed paste in a terminal.")
    _say_more(player, session, "paste", lambda marker: f"\n{_FILLER} {marker}" * _PASTED_LINES)
    return None


def _say_more(player: Player, session: Session, label: str, more: Callable[[str], str]) -> None:
    """The marker is repeated, since products differ in which part of a long text they keep."""
    conversation, turn = player.conversation(session.name), player.script(player.new_turn(session, label))
    turn.prompt += more(turn.cue)
    conversation.send(turn)
    conversation.finish(turn)


def _tools(player: Player, session: Session) -> Skip | None:
    if not player.target.dialect.tools:
        return player.target.capabilities.without("tools")
    call_tools(player, session)
    return None


def call_tools(player: Player, session: Session) -> None:
    """One turn with a call of each tool that the target names."""
    host, tools = player.host, player.target.dialect.tools
    turn = player.new_turn(session, "tools")
    file = host.sandbox.folder_of(session.name) / f"{session.name}-edited.txt"
    places = {"file": str(file), "home": str(host.sandbox.home)}
    for number, tool in enumerate(tools, 1):
        turn.steps.append(tool.filled(marker=host.mark(session, f"tool_{number}"), **places))
    host.sandbox.write(file, "old\n")
    try:
        player.say(player.conversation(session.name), turn)
    finally:
        # An edit that the user asked for is no residue.
        file.unlink(missing_ok=True)
    offered = host.model.requests_for(turn)[0].body
    if missing := [tool.name for tool in tools if f'"{tool.name}"' not in offered]:
        raise Stalled(f"The product offered the model no tool named {missing[0]}.")


def _approved(player: Player, session: Session) -> Skip | None:
    """Products remember the commands that the user has allowed."""
    if not player.target.dialect.guarded:
        return player.target.capabilities.without("approval")
    conversation, turn = player.conversation(session.name), player.new_turn(session, "approved")
    # Products ask only about a command that changes something.
    turn.steps.append(Shell(f": {turn.cue}; touch {session.name}.approved", guarded=True))
    player.begin(conversation, turn)
    what = "an approval prompt"
    wait_in(conversation, conversation.awaits_approval, what, player.host.timeout)
    conversation.approve()
    conversation.finish(turn)
    return None


def _compaction(player: Player, session: Session) -> Skip | None:
    if not player.target.scripted:
        return _REAL_MODEL
    conversation, turn = player.conversation(session.name), player.new_turn(session, "compaction")
    model = player.host.model
    # It may rightly drop the first turns, which have to be seen on disk before that.
    if not _was_seen(player, session):
        player.play([Scan(f"before the {session.name}'s compaction")])
    turn.usage = "huge"
    player.say(conversation, turn)
    earlier, commanded = len(model.received), False
    with suppress(Unsupported):
        conversation.compact()
        what, timeout = "the compaction to reach the model", player.host.timeout
        commanded = wait_in(conversation, lambda: _asked_about(player, session, earlier), what, timeout)
    # A product that compacts by itself may do so only now.
    player.say(conversation, following := player.new_turn(session, "compacted"))
    before, after = (len(model.requests_for(each)[-1].content) for each in (turn, following))
    return None if commanded or after < before else player.target.capabilities.without("compaction")


def _was_seen(player: Player, session: Session) -> bool:
    history = player.host.history()
    scans = history.all(Scanned, sandbox=session.sandbox)
    stored = {marker for scan in scans for marker in stored_markers(history, scan)}
    earlier = {marker for channel, marker in session.markers.items() if not channel.startswith("compaction")}
    first_turn = {session.markers["prompt"], session.markers["reply"]}
    return first_turn <= stored and earlier <= seen_markers(history)


def _failed_turn(player: Player, session: Session) -> Skip | None:
    target, host = player.target, player.host
    if not target.scripted:
        return _REAL_MODEL
    if not target.resumes:
        # The error may end the program.
        return target.capabilities.without("resume")
    conversation = player.conversation(session.name)
    turn = player.new_turn(session, "failed_turn")
    # The reply is never given, so it cannot be sought.
    del session.markers["failed_turn_reply"]
    turn.fails = True
    player.begin(conversation, turn)
    what = "the prompt to reach the model"
    wait_in(conversation, lambda: host.model.requests_for(turn), what, host.timeout)
    conversation.finish_failed(turn)
    return None


def _resumed(player: Player, session: Session) -> Skip | None:
    """Products make backups when they quit, start and resume."""
    if not player.target.resumes:
        return player.target.capabilities.without("resume")
    name, other = session.name, f"beside-{session.name}"
    player.play([Close(name, may_hang=True), Preload((name,))])
    if name in (projects := player.host.sandbox.projects):
        # The project's delete has to take this second session too, as it takes a sub-agent.
        projects[other] = projects[name]
        player.hold(player.target.open(player.host.new_session("probe", other, parent=session)))
    else:
        player.play([Open(other)])
    player.play([Say(other), Close(other), Resume(name, required=True), Say(name, "resumed")])
    return None


def _derived(player: Player, session: Session) -> Skip | None:
    """The model has answered each side request with the markers in it."""
    if not player.target.scripted:
        return _REAL_MODEL
    return None if _asked_about(player, session) else Skip("The product made no side request with its text.")


def _asked_about(player: Player, session: Session, earlier: int = 0) -> bool:
    requests = (r for r in player.host.model.received[earlier:] if r.replied and (r.side or not r.turn))
    return any(player.host.markers_in(r.content) & set(session.markers.values()) for r in requests)


# In this order: after an error the program may be of no use until it is started again.
_PROVOCATIONS = {
    "long_prompt": _long_prompt,
    "paste": _paste,
    "tools": _tools,
    "approved": _approved,
    "compaction": _compaction,
    "failed_turn": _failed_turn,
    "resumed": _resumed,
    "derived": _derived,
}
