"""Leaves Mind's client in each of its ways, and records what that does to the terminal."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

from .... import Answer, NotResumed, Stalled, Unsupported
from ....cases import (
    Delete,
    Event,
    Kill,
    OnSession,
    Open,
    Player,
    Say,
    perform,
    record_answer,
    start_deleting,
)
from ....tools import CTRL_C, CTRL_D, DOWN, ENTER, LOST_REPLY, Terminal, squeezed
from .. import facts
from ..conversation import client_of, mind_of
from ..protocol import RECOVERED, UNDECIDED

# The service's `total_token_usage`.
Totals = dict[str, Any]

_RESUME_COMMAND = "mind resume"
_CLEARING = re.compile(r"\x1b\[\??[23]J|\x1bc")
# Under load, the second press can miss its two seconds.
_MOST_PRESSES = 6
_MOST_TURNS_FOR_A_CACHE_HIT = 3


@dataclass(frozen=True)
class ResumeOrMake(OnSession):
    """Resume it. Where `--only` has left out the case that makes it, it is made first."""

    columns: int = 100
    colour: bool = True


class SayUntilCached(OnSession):
    """A real provider starts to cache only once a conversation is long enough."""


@dataclass(frozen=True)
class SayReporting(OnSession):
    """One turn, in which the provider reports this much of its usage."""

    usage: Literal["full", "no_cache", "none"]


class PrepareExit(OnSession):
    """Record the terminal and the service's totals, to compare an exit with."""


@dataclass(frozen=True)
class Exit(OnSession):
    """Leave by these keys, if it has not exited yet, and record what it printed since `PrepareExit`."""

    case: str
    keys: str = ""


class DeleteLosingTheReply(OnSession):
    """The proxy forwards the delete, and closes the connection without an answer."""


@dataclass(frozen=True)
class RecoverDelete(OnSession):
    """From this session, finish the undecided delete of another."""

    deleted: str


class ExitPrepared(Event):
    session: str
    text: str
    output_length: int
    usage: Totals | None


class Exited(Event):
    """One exit of the client. `printed` is what the screen gained from the exit key on."""

    case: str
    sid: str = ""
    status: int
    printed: str
    # The service's totals just before and after, and the local row. None means that there were none.
    usage: Totals | None = None
    usage_after: Totals | None = None
    stored_usage: Totals | None = None
    request_id: str = ""
    hint_coloured: bool | None = None
    hint_bold: bool | None = None
    cursor_visible: bool = True
    cleared_screen: bool = False
    markers_before: list[str] = []
    markers_after: list[str] = []


@perform.register
def _reopen(operation: ResumeOrMake, player: Player) -> None:
    name, extra = operation.session, {} if operation.colour else {"NO_COLOR": "1"}
    if not any(session.name == name for session in player.host.manifest.sessions):
        player.play([Open(name), Say(name), Kill(name)])
    if not (session := player.session(name)).ids:
        raise Stalled(f"The {name} session took no turn, so there is nothing to resume.")
    try:
        player.hold(mind_of(player).resume(session, columns=operation.columns, extra=extra))
    except NotResumed as refusal:
        raise Stalled(f"The {name} session could not be resumed: {refusal}") from None


@perform.register
def _say_until_cached(operation: SayUntilCached, player: Player) -> None:
    for number in range(_MOST_TURNS_FOR_A_CACHE_HIT):
        player.play([Say(operation.session, f"more{number}")])
        if (_totals(player, operation.session) or {}).get("cached_input_tokens") != 0:
            break


@perform.register
def _say_reporting(operation: SayReporting, player: Player) -> None:
    if not player.target.scripted:
        raise Unsupported("A real provider cannot be made to leave counts out.")
    turn = player.new_turn(player.session(operation.session), operation.usage)
    turn.usage = operation.usage
    player.say(player.conversation(operation.session), turn)


@perform.register
def _prepare_exit(operation: PrepareExit, player: Player) -> None:
    name, terminal = operation.session, client_of(player, operation.session).terminal
    usage, length = _totals(player, name), len(terminal.cast.output)
    player.host.record(ExitPrepared(session=name, text=terminal.text, output_length=length, usage=usage))


@perform.register
def _exit(operation: Exit, player: Player) -> None:
    mind, session = mind_of(player), player.session(operation.session)
    terminal = client_of(player, session.name).terminal
    # A client that has wrongly exited already is judged by what it printed.
    if terminal.alive:
        _leave(player, operation)
    status, text = terminal.wait_exit(), terminal.text
    prepared = player.host.history().some(ExitPrepared, session=session.name)
    before, rows = prepared[-1], text.split("\n")
    same = takewhile(lambda pair: pair[0] == pair[1], zip(before.text.split("\n"), rows, strict=False))
    posts = mind.service.delete_posts(session) if session.ids else []
    # A draft is left out, since it was only ever in the composer.
    spoken = [marker for channel, marker in session.markers.items() if channel != "draft"]
    exited = Exited(
        case=operation.case,
        sid=session.id if session.ids else "",
        status=status,
        printed="\n".join(rows[len(list(same)) :]),
        # After its delete, the service has no totals for a session.
        usage=prepared[0].usage if posts else before.usage,
        usage_after=None if posts else _totals(player, session.name),
        stored_usage=mind.stores.usage(session, list(before.usage)) if before.usage else None,
        request_id=str(posts[0].request.get("request_id", "")) if posts else "",
        cursor_visible=terminal.cursor_visible,
        cleared_screen=bool(_CLEARING.search(terminal.cast.output, before.output_length)),
        markers_before=[marker for marker in spoken if marker in squeezed(before.text)],
        markers_after=[marker for marker in spoken if marker in squeezed(text)],
    )
    for number, row in enumerate(terminal.rows):
        if _RESUME_COMMAND in row:
            cell = terminal.cell(number, row.index(_RESUME_COMMAND))
            exited.hint_coloured, exited.hint_bold = cell.fg != "default", cell.bold
    mind.run.record(exited)
    fields = {"case": exited.case, "exit_code": status, "usage": exited.usage}
    mind.run.note(exit_acceptance=[*(mind.run.noted("exit_acceptance") or []), fields])


@perform.register
def _delete_losing_the_reply(operation: DeleteLosingTheReply, player: Player) -> None:
    service, session = mind_of(player).service, player.session(operation.session)
    with service.proxy.inject(LOST_REPLY, session):
        player.play([Delete(session.name)])
    if not service.delete_posts(session):
        raise Stalled("The client sent no delete request.", player.conversation(session.name).screen())


@perform.register
def _recover_delete(operation: RecoverDelete, player: Player) -> None:
    client, deleted = client_of(player, operation.session), player.session(operation.deleted)
    request_id = client.mind.service.delete_posts(deleted)[0].request.get("request_id")
    start_deleting(player, deleted, client.mind.delete_ways[0], stored=False)
    said = client.terminal.watch_for(RECOVERED, *UNDECIDED)
    client.submit(f"/delete recover {request_id}")
    text = client.terminal.wait(said, "the outcome of the recovery")
    record_answer(player, Answer(kind="deleted" if text == RECOVERED else "undecided", text=text))


def _totals(player: Player, name: str) -> Totals | None:
    session = player.session(name)
    return facts.usage(mind_of(player), session)["usage"] if session.ids else None


def _leave(player: Player, operation: Exit) -> None:
    client, keys = client_of(player, operation.session), operation.keys
    if not keys:
        raise Stalled("The client did not exit after the root's delete, so there is no summary to read.")
    if keys == "Ctrl+D":
        client.terminal.type(CTRL_D)
    elif keys == "Ctrl+C":
        for _ in range(_MOST_PRESSES):
            if client.alive:
                _press_ctrl_c(client.terminal)
    else:
        client.submit(keys)
    if keys == "/archive":
        client.terminal.wait_for("Yes, archive and exit")
        client.terminal.type(DOWN)
        client.terminal.wait(lambda: "Yes" in client.menu.selected(), "the menu's marker to move")
        client.terminal.type(ENTER)


def _press_ctrl_c(terminal: Terminal) -> None:
    """One revision of Mind exits at the first press, and another asks for a second."""
    asked = terminal.watch_for("again to exit")
    terminal.type(CTRL_C)
    terminal.wait(lambda: asked() or not terminal.alive, "an exit, or a hint to press again")
