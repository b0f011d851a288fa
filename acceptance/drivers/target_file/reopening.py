"""Resumes, forks and lists a declared program's sessions, by arguments or by keys."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import NotResumed, Stalled, Unsupported
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.terminal import Terminal
from ...host.waiting import poll
from .keyboard import NoSuchRow
from .program import news
from .schema import Action

if TYPE_CHECKING:
    from .target import DeclaredTarget

# A program may show its prompt first, and the history or its complaint only afterwards.
LONGEST_REDRAW = 20.0
QUIET_AFTER_KEYS = 1.0


def resume(target: "DeclaredTarget", session: Session) -> Terminal:
    if not (action := target.declared.sessions.resume):
        raise Unsupported("The target file has no sessions.resume.")
    return _reopen(target, session, action, "sessions.resume")


def fork(target: "DeclaredTarget", source: Session) -> Terminal:
    assert target.declared.sessions.fork
    try:
        return _reopen(target, source, target.declared.sessions.fork, "sessions.fork")
    except NotResumed as refusal:
        raise Stalled(f"sessions.fork did not find the session: {refusal}") from None


def listing(target: "DeclaredTarget") -> str:
    if not (action := target.declared.sessions.listing):
        raise Unsupported("The target file has no sessions.list.")
    if not action.keys:
        done = target.run.sandbox.execute(
            target.program.command(action.arguments or ""), target.environment()
        )
        if done.status:
            raise Stalled(f"sessions.list ended with status {done.status}.", done.output[-2000:])
        return done.output
    terminal, control = _start(target, "list", action, ""), target.run.control
    try:
        target.program.keyboard(terminal, None).play(action.keys, "sessions.list.keys")
        terminal.wait(
            lambda: control in target.program.shown_in(terminal.text), "sessions.list to show the control"
        )
        terminal.settle(0.3)
        return terminal.text
    finally:
        terminal.kill()


def _start(target: "DeclaredTarget", name: str, action: Action, id: str) -> Terminal:
    if action.arguments is None:
        return target.program.interface(name)
    terminal = target.program.launch(name, action.arguments, id=id)
    if action.keys and action.keys[0].verb not in ("wait", "select"):
        target.program.wait_until_idle(terminal)
    return terminal


def _reopen(target: "DeclaredTarget", session: Session, action: Action, key: str) -> Terminal:
    terminal, program = _start(target, session.name, action, session.id), target.program
    refused = news(terminal, target.declared.sessions.not_found, since_start=action.arguments is not None)
    try:
        program.keyboard(terminal, session, stop=refused).play(action.keys, f"{key}.keys")
        if action.keys:
            terminal.settle(QUIET_AFTER_KEYS)
        program.wait_until_idle(terminal, stop=refused)
        _await_history(target, terminal, refused)
        if (status := terminal.exit_status or 0) < 0:
            raise Stalled(f"{key} died of signal {-status}.", terminal.screen)
        if refusal := refused():
            raise NotResumed(refusal)
        if not terminal.alive:
            raise Stalled(
                f"{key} ended with status {terminal.exit_status}, without sessions.not_found.",
                terminal.screen,
            )
    except (Stalled, NotResumed) as failure:
        shown = [session.name for session in program.shown_in(terminal.screen)]
        terminal.kill()
        if isinstance(failure, NoSuchRow) and set(shown) - {session.name}:
            raise NotResumed("It is not among the sessions on offer.") from None
        raise
    return terminal


def _await_history(target: "DeclaredTarget", terminal: Terminal, refused: Callable[[], str]) -> None:
    markers = target.run.manifest.markers()

    def decided() -> bool:
        shown = squeezed(terminal.text)
        return bool(refused()) or not terminal.alive or any(marker in shown for marker in markers)

    if target.declared.screen.shows_history:
        poll(decided, min(LONGEST_REDRAW, target.run.timeout))
    terminal.settle(0.3)
