"""Resumes, forks and lists a declared program's sessions, by arguments or by keys."""

from typing import TYPE_CHECKING

from ...core.errors import NotDescribed, NotResumed, OpenElsewhere, Stalled
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.terminal import Terminal
from ...host.waiting import poll
from .keyboard import NoSuchRow
from .program import news, shows
from .schema import ActionTable

if TYPE_CHECKING:
    from .target import TargetFile

# A program may show its prompt first, and the history or its complaint only afterwards.
LONGEST_REDRAW = 20.0
QUIET_AFTER_KEYS = 1.0


def listing(target: "TargetFile") -> str:
    if not (action := target.declared.sessions.listing):
        raise NotDescribed("list")
    if not action.keys:
        done = target.run.sandbox.execute(
            target.program.command(action.arguments or ""), target.environment()
        )
        if done.status:
            raise Stalled(f"sessions.list ended with status {done.status}.", done.output[-2000:])
        return done.output
    terminal, control = target.program.start("list", action, id=""), target.run.control
    try:
        target.program.keyboard(terminal).play(action.keys, "sessions.list.keys")
        terminal.wait(
            lambda: control in target.program.shown_in(terminal.text), "sessions.list to show the control"
        )
        terminal.settle(0.3)
        return terminal.text
    finally:
        terminal.kill()


def reopen(target: "TargetFile", session: Session, action: ActionTable, key: str) -> Terminal:
    program, sessions = target.program, target.declared.sessions
    terminal = program.start(session.name, action, id=session.id)
    refused = news(terminal, sessions.not_found, since_start=action.arguments is not None)

    def turned_away() -> bool:
        return bool(refused()) or shows(terminal, sessions.open_elsewhere)

    def redrawn() -> bool:
        markers = target.run.markers_in(squeezed(terminal.text).encode(errors="replace"))
        return bool(markers) or turned_away() or not terminal.alive

    try:
        program.keyboard(terminal, session, stop=turned_away).play(action.keys, f"{key}.keys")
        if action.keys:
            terminal.settle(QUIET_AFTER_KEYS)
        program.wait_until_idle(terminal, stop=turned_away)
        if target.declared.screen.shows_history:
            poll(redrawn, min(LONGEST_REDRAW, target.run.timeout))
        terminal.settle(0.3)
        if (status := terminal.exit_status or 0) < 0:
            raise Stalled(f"{key} died of signal {-status}.", terminal.screen)
        if refusal := refused():
            raise NotResumed(refusal)
        if turned_away():
            raise OpenElsewhere(f"{key} showed {sessions.open_elsewhere}.", terminal.screen)
        if not terminal.alive:
            raise Stalled(f"{key} ended with status {status}, without sessions.not_found.", terminal.screen)
    except (Stalled, NotResumed) as failure:
        shown = [session.name for session in program.shown_in(terminal.screen)]
        terminal.kill()
        if isinstance(failure, NoSuchRow) and set(shown) - {session.name}:
            raise NotResumed("It is not among the sessions on offer.") from None
        raise
    return terminal
