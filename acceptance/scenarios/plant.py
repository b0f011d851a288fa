"""Puts a marker into every channel that the target has."""

from contextlib import suppress
from pathlib import Path

from ..checks.bystanders import held_look
from ..checks.presence import seen_markers
from ..errors import Stalled
from ..evidence.observations import Drafted
from ..model.script import Shell, Spawn, Turn, printing
from ..run.context import Run
from ..run.look import digest, look, require_in_sandbox
from ..run.manifest import Session, new_marker
from ..targets.base import Conversation
from .talk import holding, new_turn, reopen, say

# Twice this many short lines is past the point where the known products move output to a file.
_FILLER = "seq 9000"


def hold_control(run: Run) -> None:
    """An unrelated session, which has to come through everything that follows."""
    control, channels = run.new_session("control", "control"), run.target.channels
    turn = _titled_turn(run, control)
    if "tool" in channels:
        turn.steps.append(Shell(printing(run.mark(control, "tool"))))
    if "attachment" in channels:
        turn.attachments.append(shared := _attachment(run, "shared", run.mark(control, "attachment")))
        _leave_to_user(run, shared)
    run.sandbox.write(notes := run.sandbox.workspace / "notes.txt", "A file of the user's.\n")
    _leave_to_user(run, notes)
    with holding(run, run.target.open(control)) as conversation:
        say(run, conversation, turn)
        _entitle(conversation)
        require_in_sandbox(run, control)
    look(run, held_look(control.name), awaiting=[turn.cue, turn.reply])


def open_with_fork(run: Run, source: Session) -> Conversation:
    """Give the source a past and fork it. What the source says from here on is its own."""
    fork = run.new_session("fork", "fork")
    fork.source = source.name
    with holding(run, run.target.open(source)) as conversation:
        say(run, conversation, new_turn(run, fork, "inherited"))
        with holding(run, conversation.fork(fork)) as forked:
            say(run, forked, turn := new_turn(run, fork))
    look(run, held_look(fork.name), awaiting=[turn.cue, turn.reply])
    return reopen(run, source)


def plant(run: Run, conversation: Conversation) -> None:
    """One turn that uses every channel. `follow_up` and `finish_planting` complete it."""
    session, channels = conversation.session, run.target.channels
    turn = _titled_turn(run, session)
    if "reasoning" in channels:
        turn.reasoning = f"**Thinking** {run.mark(session, 'reasoning')}"
    turn.steps += _commands(run, session)
    children = _spawn(run, session, turn, run.target.subagent_depth)
    if "attachment" in channels:
        # The control has the same bytes, so a product that stores them once must keep them.
        turn.attachments += run.sandbox.workspace.glob("shared.*")
        turn.attachments.append(_attachment(run, f"{session.name}-upload", run.mark(session, "attachment")))
    say(run, conversation, turn)
    _entitle(conversation)
    for child, its_turn in children:
        # A real model may not comply. The checks that need the child then say so.
        with suppress(Stalled):
            run.target.identify(child, its_turn)
    if turn.attachments:
        turn.attachments[-1].unlink(missing_ok=True)
    if (result := run.sandbox.workspace / f"{session.name}-result.txt").exists():
        _leave_to_user(run, result)
    run.save()
    if "removed_file" in channels:
        look(run, f"while the {session.name}'s scratch file existed")


def follow_up(run: Run, session: Session) -> Turn:
    """The turn after `plant`, in which the agent removes its scratch file."""
    turn = new_turn(run, session, "followup")
    if "removed_file" in session.markers:
        turn.steps.append(Shell(f"rm {session.name}-scratch.txt"))
    return turn


def finish_planting(run: Run, conversation: Conversation) -> None:
    """Leave the draft, and prove that the markers are there."""
    session = conversation.session
    # If the agent did not remove it, it is a file of the user's and no residue.
    (run.sandbox.workspace / f"{session.name}-scratch.txt").unlink(missing_ok=True)
    if "draft" in run.target.channels:
        conversation.draft(marker := run.mark(session, "draft"))
        run.record(Drafted(marker=marker))
    planted = {marker for member in run.manifest.family(session.name) for marker in member.markers.values()}
    awaiting = planted - seen_markers(run.evidence()) | {session.markers["prompt"], session.markers["reply"]}
    look(run, f"before the {session.name}'s delete", awaiting=awaiting)


def _titled_turn(run: Run, session: Session) -> Turn:
    if "title" in run.target.channels:
        run.mark(session, "title")
    return new_turn(run, session)


def _entitle(conversation: Conversation) -> None:
    if title := conversation.session.markers.get("title"):
        conversation.entitle(title)


def _commands(run: Run, session: Session) -> list[Shell]:
    channels, parts = run.target.channels, []
    if "arguments" in channels:
        parts.append(f": {run.mark(session, 'arguments')}")
    if "removed_file" in channels:
        parts.append(f"{printing(run.mark(session, 'removed_file'))} > {session.name}-scratch.txt")
    if "tool" in channels:
        parts.append(f"{printing(new_marker())} > {session.name}-result.txt")
        parts.append(printing(run.mark(session, "tool")))
    commands = [Shell("; ".join(parts))] if parts else []
    if "spill" in channels:
        # At the start, the middle and the end: products differ in which part of a long output they keep.
        marker = printing(run.mark(session, "spill"))
        commands.append(Shell("; ".join([marker, _FILLER, marker, _FILLER, marker])))
    return commands


def _spawn(run: Run, parent: Session, turn: Turn, depth: int) -> list[tuple[Session, Turn]]:
    if not depth:
        return []
    name = {"root": "child", "child": "grandchild"}.get(parent.name, f"{parent.name}-child")
    child = run.new_session("probe" if parent.role == "probe" else "child", name, parent=parent)
    its_turn = new_turn(run, child)
    if "tool" in run.target.channels:
        its_turn.steps.append(Shell(printing(run.mark(child, "tool"))))
    turn.steps.append(Spawn(its_turn))
    return [(child, its_turn), *_spawn(run, child, its_turn, depth - 1)]


def _attachment(run: Run, stem: str, marker: str) -> Path:
    suffix, content = run.target.attachment(marker)
    path = run.sandbox.workspace / f"{stem}{suffix}"
    path.write_bytes(content)
    return path


def _leave_to_user(run: Run, path: Path) -> None:
    run.manifest.user_files[run.sandbox.relative(path)] = digest(path)
