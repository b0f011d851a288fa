"""Puts a marker into every channel that the target has."""

import secrets
from contextlib import suppress
from pathlib import Path

from ...core.errors import Stalled
from ...core.manifest import MAIN, Session, run_path
from ...core.operations import Plant, PlantControl, Scan
from ...host.disk import digest
from ...model.script import Shell, Spawn, Turn, printing
from ..player import Player, perform
from .provoke import call_tools

# Twice this many short lines is past the point where the known products move output to a file.
_FILLER = "seq 9000"


@perform.register
def _plant_control(operation: PlantControl, player: Player) -> None:
    host, control, channels = player.host, player.session(operation.session), player.target.channels
    turn = _titled_turn(player, control)
    if "tool" in channels:
        turn.steps.append(Shell(printing(host.mark(control, "tool"))))
    if "attachment" in channels:
        turn.attachments.append(
            shared := _attachment(host.sandbox.workspace / "shared", player, host.mark(control, "attachment"))
        )
        leave_to_user(player, shared)
    host.sandbox.write(notes := host.sandbox.workspace / "notes.txt", "A file of the user's.\n")
    leave_to_user(player, notes)
    # A delete can only be seen to destroy what a bystander has. Once in a run is enough.
    full = host.name == MAIN and player.target.scripted
    if full and "reasoning" in channels:
        turn.reasoning = f"**Thinking** {host.mark(control, 'reasoning')}"
    children = _spawn(player, control, turn, min(full, player.target.subagent_depth))
    _say_titled(player, control, turn)
    player.require_in_sandbox(control)
    _identify(player, children)
    if full and player.target.dialect.tools:
        call_tools(player, control)


@perform.register
def _plant(operation: Plant, player: Player) -> None:
    host, session, channels = player.host, player.session(operation.session), player.target.channels
    turn, folder = _titled_turn(player, session), host.sandbox.folder_of(session.name)
    if "reasoning" in channels:
        turn.reasoning = f"**Thinking** {host.mark(session, 'reasoning')}"
    turn.steps += _commands(player, session)
    children = _spawn(player, session, turn, player.target.subagent_depth)
    if "attachment" in channels:
        # The control has the same bytes, so a product that stores them once must keep them.
        turn.attachments += host.sandbox.workspace.glob("shared.*")
        turn.attachments.append(
            _attachment(folder / f"{session.name}-upload", player, host.mark(session, "attachment"))
        )
    _say_titled(player, session, turn)
    _identify(player, children)
    if turn.attachments:
        turn.attachments[-1].unlink(missing_ok=True)
    if (result := folder / f"{session.name}-result.txt").exists():
        leave_to_user(player, result)
    if "removed_file" in channels:
        player.play([Scan(f"while the {session.name}'s scratch file existed")])


def leave_to_user(player: Player, path: Path) -> None:
    """From here on, this file in the sandbox has to stay as it is."""
    host = player.host
    with host.lock:
        host.manifest.user_files[run_path(host.name, host.sandbox.relative(path))] = digest(path)
    host.save()


def _titled_turn(player: Player, session: Session) -> Turn:
    if "title" in player.target.channels:
        player.host.mark(session, "title")
    return player.new_turn(session)


def _say_titled(player: Player, session: Session, turn: Turn) -> None:
    player.say(conversation := player.conversation(session.name), turn)
    if turn.title and "title" in session.markers:
        conversation.entitle(session.markers["title"])


def _commands(player: Player, session: Session) -> list[Shell]:
    mark, channels, parts = player.host.mark, player.target.channels, []
    if "arguments" in channels:
        parts.append(f": {mark(session, 'arguments')}")
    if "removed_file" in channels:
        parts.append(f"{printing(mark(session, 'removed_file'))} > {session.name}-scratch.txt")
    if "tool" in channels:
        parts.append(f"{printing(secrets.token_hex(10))} > {session.name}-result.txt")
        parts.append(printing(mark(session, "tool")))
    commands = [Shell("; ".join(parts))] if parts else []
    if "spill" in channels:
        # At the start, the middle and the end: products differ in which part of a long output they keep.
        marker = printing(mark(session, "spill"))
        commands.append(Shell("; ".join([marker, _FILLER, marker, _FILLER, marker])))
    return commands


def _spawn(player: Player, parent: Session, turn: Turn, depth: int) -> list[tuple[Session, Turn]]:
    if not depth:
        return []
    name = {"root": "child", "child": "grandchild"}.get(parent.name, f"{parent.name}-child")
    child = player.host.new_session(
        "child" if parent.role in ("root", "child") else "probe", name, parent=parent
    )
    its_turn = player.new_turn(child)
    if "tool" in player.target.channels:
        its_turn.steps.append(Shell(printing(player.host.mark(child, "tool"))))
    turn.steps.append(Spawn(its_turn))
    return [(child, its_turn), *_spawn(player, child, its_turn, depth - 1)]


def _identify(player: Player, children: list[tuple[Session, Turn]]) -> None:
    for child, its_turn in children:
        # A real model may not comply. The checks that need the child then say so.
        with suppress(Stalled):
            player.target.identify(child, its_turn)


def _attachment(stem: Path, player: Player, marker: str) -> Path:
    suffix, content = player.target.attachment(marker)
    path = Path(f"{stem}{suffix}")
    path.write_bytes(content)
    return path
