"""`openclaw sessions delete`: with its question in a terminal, and with `--yes`."""

from collections.abc import Callable

from ... import Answer, Target
from ...tools import ENTER, Terminal, grace_period, poll, record_frame

FRAMES = ("delete-question", "delete-question-yes")
_LEFT = "\x1b[D"
_SPINNER = "Gateway sessions.delete"
_OPEN, _FOOT = "◆", "└"


def delete_unasked(target: Target, key: str) -> Answer:
    done = target.run.sandbox.execute([*_command(target, key), "--yes"], target.environment())
    return read_answer(key, done.status, done.output)


def confirm_delete(target: Target, key: str, meanwhile: Callable[[], None]) -> Callable[[], Answer | None]:
    """Returns once the request is on its way, with a condition for the answer."""
    terminal = _ask(target, key)
    if _question(terminal):
        _record(target, terminal, FRAMES[0])
        if "● Yes" not in _question(terminal):
            terminal.type(_LEFT)
            terminal.wait(lambda: "● Yes" in _question(terminal), "Yes to be selected")
        _record(target, terminal, FRAMES[1])
        meanwhile()
        terminal.type(ENTER)
        terminal.wait(lambda: _SPINNER in terminal.cast.output or not terminal.alive, "the request")
    return lambda: None if terminal.alive else read_answer(key, terminal.wait_exit(), terminal.text)


def take_default(target: Target, key: str) -> None:
    terminal = _ask(target, key)
    try:
        if _question(terminal):
            _record(target, terminal, FRAMES[0])
            terminal.type(ENTER)
        terminal.wait_exit()
    finally:
        terminal.kill()


def read_answer(key: str, status: int, output: str) -> Answer:
    lines = [text for line in output.splitlines() if (text := line.strip(" │◇"))]
    if (success := f"Deleted session {key}.") in lines:
        return Answer(kind="deleted", text=success, flaw=f"It exited with status {status}." if status else "")
    # Any error of the gateway's or the connection's is printed in this form too, and decides nothing.
    if status > 0 and (
        refusal := next((s for s in lines if s.startswith(f"delete {key}: Session not found")), "")
    ):
        return Answer(kind="refused", text=refusal, not_found=True)
    return Answer(kind="undecided", text=" ".join([*lines[-1:], f"(status {status})"]))


def _command(target: Target, key: str) -> list[str]:
    return [*target.command, "sessions", "delete", key, "--timeout", str(int(target.run.timeout * 1000))]


def _ask(target: Target, key: str) -> Terminal:
    """Returns with the question open, or with the command over if it asked none."""
    terminal = target.run.sandbox.terminal("delete", _command(target, key), target.environment())
    terminal.wait(lambda: not terminal.alive or (_question(terminal) and terminal.takes_keys), "the question")
    return terminal


def _question(terminal: Terminal) -> str:
    """It is found by its shape, so that changed wording is a diff and not a stall."""
    _, mark, rest = terminal.screen.rpartition(_OPEN)
    return mark + rest if mark else ""


def _record(target: Target, terminal: Terminal, name: str) -> None:
    poll(lambda: _FOOT in _question(terminal), grace_period(target.run.timeout))
    terminal.settle()
    record_frame(target.run, name, _question(terminal))
