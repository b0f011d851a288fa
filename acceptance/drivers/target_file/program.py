"""Starts a declared program, and reads its state from its screen."""

import os
import re
import shlex
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import Stalled
from ...core.manifest import SHORTEST_ID, Session
from ...host.terminal import Terminal
from ...model.dialect import fill
from .keyboard import Keyboard
from .schema import ActionTable
from .store import names, own_markers
from .values import ScreenText

if TYPE_CHECKING:
    from .target import TargetFile


def command_words(text: str, folder: Path) -> list[str]:
    """A word that names a file beside the target file is that file, wherever the command then runs."""

    def resolved(word: str) -> str:
        is_file = re.search(r"[./]", word) and os.path.isfile(folder / word)  # noqa: PTH113
        is_local = is_file or word.startswith(("./", "../"))
        return os.path.normpath(folder / word) if is_local else word

    return [resolved(os.path.expanduser(fill(word, {"here": str(folder)}))) for word in shlex.split(text)]  # noqa: PTH111


def title_of(session: Session) -> str:
    """Products derive a title from the first prompt, so without a marker of its own it gets the prompt's."""
    return session.markers.get("title") or session.markers.get("prompt", "")


class Program:
    def __init__(self, target: "TargetFile") -> None:
        self._target = target
        self._screen = target.declared.screen

    @cached_property
    def places(self) -> dict[str, str]:
        target, sandbox = self._target, self._target.run.sandbox
        values = {name: str(getattr(sandbox, name)) for name in ("home", "workspace", "tmp")}
        values["here"] = str(target.folder)
        if model := target.declared.model:
            # As each provider's own client library expects its base URL.
            version = "/v1" if model.format in ("chat_completions", "responses") else ""
            values["model_url"] = target.run.model.url + version
        if target.service:
            values["service_url"] = target.service.proxy.url
        return values

    def command(self, arguments: str, **values: str) -> list[str]:
        words = [*self._target.command, *shlex.split(arguments)]
        return [fill(word, self.places | values) for word in words]

    def start(self, name: str, action: ActionTable | None = None, **values: str) -> Terminal:
        """The process for an action, ready for its steps. By default, the program as a person starts it."""
        target, own = self._target, action.arguments if action else None
        command = self.command(target.declared.arguments if own is None else own, **values)
        terminal = target.run.sandbox.terminal(name, command, target.environment(), rows=50, columns=160)
        try:
            if own is None or (action and action.keys and action.keys[0].verb not in ("wait", "select")):
                self.wait_until_idle(terminal)
        except Stalled:
            terminal.kill()
            raise
        return terminal

    def keyboard(
        self, terminal: Terminal, of: Session | None = None, stop: Callable[[], object] = bool, **values: str
    ) -> Keyboard:
        values = self.places | ({"id": of.id if of.ids else "", "title": title_of(of)} if of else {}) | values
        return Keyboard(
            terminal, values, lambda row: self.shown_in(row) == [of], stop, pastes=self._screen.paste
        )

    def shown_in(self, row: str) -> list[Session]:
        """The sandbox's sessions whose text or id is in this row. A short id could be any number on it."""
        return [
            session
            for session in self._target.run.sessions
            if any(marker in row for marker in own_markers(session))
            or any(len(id) >= SHORTEST_ID and names(row, id) for id in session.ids)
        ]

    def is_idle(self, terminal: Terminal) -> bool:
        return shows(terminal, self._screen.ready) and not shows(terminal, self._screen.busy)

    def wait_until_idle(self, terminal: Terminal, stop: Callable[[], object] = bool) -> None:
        busy = f", without screen.busy, {self._screen.busy}" if self._screen.busy else ""
        what = f"the screen to show screen.ready, {self._screen.ready}{busy}"
        terminal.wait(lambda: stop() or self.is_idle(terminal), what)
        terminal.settle()

    def quit(self, terminal: Terminal) -> None:
        try:
            self.keyboard(terminal, None, lambda: not terminal.alive).play(self._screen.quit, "screen.quit")
            terminal.wait(lambda: not terminal.alive, "the program to exit after screen.quit")
        except Stalled:
            if terminal.alive:
                raise


def shows(terminal: Terminal, text: ScreenText | None) -> bool:
    """A program tells its state on the screen, in the window's title, or in a status report."""
    return bool(text and text.matches(f"{terminal.status}\n{terminal.title}\n{terminal.screen}"))


def news(terminal: Terminal, text: ScreenText | None, *, since_start: bool = False) -> Callable[[], str]:
    """A condition that gives the line on which this text appears from now on."""
    earlier = len(text.matches(terminal.text)) if text and not since_start else 0
    seen = ""

    def appeared() -> str:
        # Notices come and go, so a match is kept, and an old one that has gone no longer counts.
        nonlocal earlier, seen
        matches = text.matches(terminal.text) if text and not seen else []
        if len(matches) > earlier:
            seen = " ".join(lines_of(matches[-1]).split())
        earlier = len(matches)
        return seen

    return appeared


def lines_of(match: re.Match[str]) -> str:
    """The match's first group or, where it has none, the whole lines that it lies on."""
    if match.re.groups and match[1]:
        return match[1]
    before, after = match.string[: match.start()], match.string[match.end() :]
    return before.rpartition("\n")[2] + match[0] + after.partition("\n")[0]
