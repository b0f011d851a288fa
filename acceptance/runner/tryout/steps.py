"""A target file as steps: each plays a run's own operations, and confirms what the file says of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ...core.case import Case
from ...core.errors import Stalled, UsageError
from ...core.events import DeleteAnswered, Listed, Resumed
from ...core.manifest import MAIN, control_name
from ...core.operations import (
    SHORT_WATCH,
    Cancel,
    Close,
    Delete,
    DeleteDuringTurn,
    Draft,
    Fork,
    List,
    Open,
    Operation,
    Plant,
    Provoke,
    Recall,
    Resume,
    Say,
    Scan,
    SearchSessions,
    Start,
    Watch,
)
from ...core.text import listed
from ...core.user_files import suggestion
from ...drivers.target_file.program import shows
from ...drivers.target_file.target import TargetFile
from ...drivers.terminal_conversation import TerminalConversation
from ...engine.player import Player
from ...model.script import Gate
from ...oracle.stored import seen_markers
from ...suites.story import forked

CONTROL = control_name(MAIN)
# Says what was found, or raises `Stalled`.
Confirm = Callable[[Player], str]


@dataclass(frozen=True, kw_only=True)
class TryStep(Case):
    # The key to look at, unless the failure names another.
    key: str
    confirm: Confirm


def steps_for(target: TargetFile, only: Sequence[str]) -> list[TryStep]:
    """The first four make the control, which each of the others needs, and nothing else."""
    further = list(_further(target))
    first = [
        _step("ready", "screen.ready", [Start(), Open(CONTROL, "control")], "It waits for a prompt."),
        _step("turn", "screen.ready", [Say(CONTROL)], "It showed the model's reply, and is ready again."),
        _step("id", "sessions.records", [Scan("after the first turn", (CONTROL,))], _is_stored),
        _step("quit", "screen.quit", [Close(CONTROL)], "It exited."),
    ]
    names = [step.name for step in (*first, *further)]
    for name in set(only) - set(names):
        raise UsageError(f"This file has no step {name}. {suggestion(name, names)}")
    return [*first, *(step for step in further if step.name in only or not only)]


def _further(target: TargetFile) -> Iterator[TryStep]:
    """The quick ones come first."""
    declared, sessions = target.declared, target.declared.sessions
    plan: list[Operation]
    if sessions.listing:
        yield _step("list", "sessions.list", [List()], _is_listed)
    if sessions.resume:
        yield _step("resume", "sessions.resume", [Recall(CONTROL)], _is_resumed)
    if sessions.search:
        yield _step("search", "sessions.search", [SearchSessions()], "It found the session's text.")
    asking = [way for way, table in declared.delete.items() if table.asks]
    for way in target.delete_ways:
        name = f"by-{way}"
        plan = [Open(name), Say(name), *[Cancel(name)] * (way in asking[:1]), Delete(name, way)]
        yield _step(f"delete.{way}", f"delete.{way}", plan, partial(_is_deleted, name))
    if sessions.fork:
        plan = [Open("source"), *forked("source", Fork("source", "copy", "probe"))]
        yield _step("fork", "sessions.fork", plan, "The copy has an id of its own.")
    plan = [Open("marked"), Plant("marked"), Say("marked", "followup"), Scan("when marked", ("marked",))]
    yield _step("channels", "model", plan, partial(_is_marked, target, "marked"))
    plan = [Open("provoked"), Say("provoked"), Provoke("provoked"), Draft("provoked")]
    yield _step("provoke", "model", plan, "It took each provocation that the file describes.")
    if declared.screen.busy and target.scripted:
        yield _step("busy", "screen.busy", [Open("held")], partial(_shows_busy, target))
    for way in target.delete_ways:
        plan = [DeleteDuringTurn(f"busy-{way}", way, check="delete.busy")]
        yield _step(f"busy.{way}", f"delete.{way}.refused", plan, partial(_is_answered, f"busy-{way}"))
    if sessions.resume:
        # Last, since no change to the file helps where the product resumes what it has deleted.
        plan = [Open("gone"), Say("gone"), Delete("gone"), Watch(SHORT_WATCH), Close("gone"), Resume("gone")]
        yield _step("not_found", "sessions.not_found", plan, _is_refused)


def _step(name: str, key: str, plan: Sequence[Operation], confirm: Confirm | str) -> TryStep:
    return TryStep(name, plan, key=key, confirm=confirm if callable(confirm) else lambda _: confirm)


def _is_stored(player: Player) -> str:
    player.require_in_sandbox(control := player.session(CONTROL))
    return f"The session is {control.id}, in {listed(player.records([control]))}."


def _is_listed(player: Player) -> str:
    if CONTROL not in player.host.history().all(Listed)[-1].sessions:
        raise Stalled("sessions.list shows neither the session's id, nor its title, nor its prompt.")
    return "The session is listed."


def _is_resumed(player: Player) -> str:
    resumed, prompt = player.host.history().all(Resumed)[-1], player.session(CONTROL).markers["prompt"]
    if not resumed.opened:
        raise Stalled(f"sessions.resume did not find the session: {resumed.refusal}")
    if resumed.sent is not None and prompt not in resumed.sent:
        raise Stalled("After sessions.resume, the model was not sent the earlier turn.")
    if resumed.shown is not None and prompt not in resumed.shown:
        raise Stalled("screen.shows_history is true, but the earlier turn was not drawn again.")
    return "It opened the session, and took another turn."


def _is_deleted(name: str, player: Player) -> str:
    answer = player.host.history().all(DeleteAnswered, session=name)[-1].answer
    if answer.kind != "deleted":
        raise Stalled(f"It did not delete an idle session, and said: {answer.text}")
    return f"It said: {answer.text}"


def _is_answered(name: str, player: Player) -> str:
    answers = [e.answer for e in player.host.history().all(DeleteAnswered) if e.session.startswith(name)]
    for answer in (answer for answer in answers if answer.kind == "undecided"):
        raise Stalled(f"During a turn, it neither deleted nor refused: {answer.text}")
    return f"During a turn, it said: {answers[-1].text}"


def _is_marked(target: TargetFile, name: str, player: Player) -> str:
    seen, keys = seen_markers(player.host.history()), target.declared.features()
    session, *children = player.host.manifest.family(name)
    for channel in (c for c, marker in session.markers.items() if marker not in seen and c in keys):
        raise Stalled(
            f'The marker of the channel "{channel}" never showed. It comes from {keys[channel][0]}.'
        )
    for child in (child for child in children if not child.ids):
        if child.markers["reply"] not in seen:
            raise Stalled("model.subagent started no sub-agent.")
        places = listed(target.places_of(child.markers["reply"])) or "no file"
        raise Stalled(f"sessions.id finds no id of the sub-agent's own. Its reply is in {places}.")
    channels = ["prompt", "reply", *filter(keys.get, session.markers), *["subagent"] * bool(children)]
    return f"Markers showed for: {', '.join(channels)}."


def _shows_busy(target: TargetFile, player: Player) -> str:
    conversation, busy = player.conversation("held"), target.declared.screen.busy
    assert isinstance(conversation, TerminalConversation)
    terminal, turn = conversation.terminal, player.new_turn(conversation.session)
    turn.hold = gate = Gate()
    try:
        player.begin(conversation, turn)
        terminal.wait(lambda: shows(terminal, busy), f"the screen to show screen.busy, {busy}")
    finally:
        gate.released.set()
    conversation.finish(turn)
    return "It showed during a turn, and went with it."


def _is_refused(player: Player) -> str:
    if (resumed := player.host.history().all(Resumed)[-1]).opened:
        raise Stalled(
            "It did not show sessions.not_found for a deleted session. If it really opened that session, "
            "the file is right, and a run reports the defect."
        )
    return f"For a deleted session, it said: {resumed.refusal}"
