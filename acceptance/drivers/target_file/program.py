"""Starts a declared program on a new session, a stored one or its list, and tells when it is ready."""

import os
import re
import shlex
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import NotResumed, OpenElsewhere, Stalled
from ...core.manifest import SHORTEST_ID, Session
from ...core.text import squeezed
from ...host.process import Process
from ...host.terminal import Terminal
from ...host.waiting import poll
from ...model.dialect import fill
from .keyboard import Keyboard, NoSuchRow
from .schema import ActionTable
from .store import names, own_markers
from .values import ScreenText

if TYPE_CHECKING:
    from .target import TargetFile

# A program may show its prompt first, and the history or its complaint only afterwards.
LONGEST_REDRAW = 20.0
QUIET_AFTER_KEYS = 1.0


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


def namesake(target: "TargetFile", version: str) -> str:
    """The sentence for another product that is installed under the same name, if this version is one."""
    for glob, other in target.declared.namesakes.items():
        if fnmatchcase(version, glob):
            install = f" For {target.name}, install: {target.install}" if target.install else ""
            return f"This {Path(target.executable).name}, version {version}, is {other.rstrip('.')}.{install}"
    return ""


class Program:
    def __init__(self, target: "TargetFile") -> None:
        self._target = target
        self._screen = target.declared.screen
        # The process that was started last.
        self.latest: Terminal | Process | None = None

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
        if other := namesake(target, target.run.manifest.target.version):
            raise Stalled(other)
        command = self.command(target.declared.arguments if own is None else own, **values)
        terminal = target.run.sandbox.terminal(name, command, target.environment(), rows=50, columns=160)
        self.latest = terminal
        try:
            if own is None or (action and action.keys and action.keys[0].verb not in ("wait", "select")):
                self.wait_until_idle(terminal)
        except Stalled:
            terminal.kill()
            raise
        return terminal

    def reopen(self, session: Session, action: ActionTable, key: str) -> Terminal:
        """Resume or fork a session, by the action that the file has under this key."""
        target, sessions = self._target, self._target.declared.sessions
        terminal = self.start(session.name, action, id=session.id)
        refused = news(terminal, sessions.not_found, since_start=action.arguments is not None)

        def turned_away() -> bool:
            return bool(refused()) or shows(terminal, sessions.open_elsewhere)

        def redrawn() -> bool:
            markers = target.run.markers_in(squeezed(terminal.text).encode(errors="replace"))
            return bool(markers) or turned_away() or not terminal.alive

        try:
            self.keyboard(terminal, session, stop=turned_away).play(action.keys, f"{key}.keys")
            if action.keys:
                terminal.settle(QUIET_AFTER_KEYS)
            self.wait_until_idle(terminal, stop=turned_away)
            if self._screen.shows_history:
                poll(redrawn, min(LONGEST_REDRAW, target.run.timeout))
            terminal.settle(0.3)
            if (status := terminal.exit_status or 0) < 0:
                raise Stalled(f"{key} died of signal {-status}.", terminal.screen)
            if refusal := refused():
                raise NotResumed(refusal)
            if turned_away():
                raise OpenElsewhere(f"{key} showed {sessions.open_elsewhere}.", terminal.screen)
            if not terminal.alive:
                raise Stalled(
                    f"{key} ended with status {status}, without sessions.not_found.", terminal.screen
                )
        except (Stalled, NotResumed) as failure:
            shown = [session.name for session in self.shown_in(terminal.screen)]
            terminal.kill()
            if isinstance(failure, NoSuchRow) and set(shown) - {session.name}:
                raise NotResumed("It is not among the sessions on offer.") from None
            raise
        return terminal

    def output_of(self, action: ActionTable, name: str, text: str = "", id: str = "") -> str:
        """What the action `sessions.NAME` shows. A search that finds nothing may end with status 1."""
        run, key = self._target.run, f"sessions.{name}"
        if not action.keys:
            command = self.command(action.arguments or "", text=text, id=id)
            self.latest = process = run.sandbox.spawn(command, self._target.environment())
            done = process.wait_exit()
            if done.status not in (0, int(name == "search")):
                raise Stalled(f"{key} ended with status {done.status}.", done.output[-2000:])
            return done.output
        terminal = self.start(name, action, id="", text=text)
        try:
            self.keyboard(terminal, text=text).play(action.keys, f"{key}.keys")
            if name == "list":
                terminal.wait(lambda: run.control in self.shown_in(terminal.text), f"the control in {key}")
            terminal.settle(0.3 if name == "list" else QUIET_AFTER_KEYS)
            return terminal.text
        finally:
            terminal.kill()

    def keyboard(
        self, terminal: Terminal, of: Session | None = None, stop: Callable[[], object] = bool, **values: str
    ) -> Keyboard:
        values = self.places | ({"id": of.id if of.ids else "", "title": title_of(of)} if of else {}) | values
        keyboard = Keyboard(
            terminal, values, lambda row: self.shown_in(row) == [of], stop, pastes=self._screen.paste
        )
        if of:
            keyboard.is_ambiguous = lambda row: self._shows_shared_past(row, of)
        return keyboard

    def _shows_shared_past(self, row: str, of: Session) -> bool:
        """The row has nothing but what a fork and its source both said, and this session is one of them."""
        forks = [s for s in self._target.run.sessions if s.source and of.name in (s.name, s.source)]
        past = [fork.markers["inherited"] for fork in forks if "inherited" in fork.markers]
        return any(marker in row for marker in past) and not self.shown_in(row)

    def shown_in(self, row: str) -> list[Session]:
        """The sandbox's sessions whose text or id is in this row. A short id could be any number on it."""
        return [
            session
            for session in self._target.run.sessions
            if any(marker in row for marker in own_markers(session))
            or any(len(id) >= SHORTEST_ID and names(row, id) for id in session.ids)
        ]

    def wait_until_idle(self, terminal: Terminal, stop: Callable[[], object] = bool) -> None:
        ready, busy = self._screen.ready, self._screen.busy
        what = f"the screen to show screen.ready, {ready}" + (
            f", without screen.busy, {busy}" if busy else ""
        )
        terminal.wait(lambda: stop() or (shows(terminal, ready) and not shows(terminal, busy)), what)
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


def news(
    terminal: Terminal, text: ScreenText | None, *, since_start: bool = False, fleeting: bool = False
) -> Callable[[], str]:
    """A condition that gives the line on which this text appears from now on.

    A `fleeting` one counts even if it was erased at once. That is not for refusals, which a list may show
    while it loads.
    """
    earlier = len(text.matches(terminal.text)) if text and not since_start else 0
    # A redraw erases an old notice too, so erased rows count only where there was none.
    reads_erased, erasures, seen = fleeting and not earlier, terminal.erasures, ""

    def appeared() -> str:
        # Notices come and go, so a match is kept, and an old one that has gone no longer counts.
        nonlocal earlier, erasures, seen
        matches = text.matches(terminal.text) if text and not seen else []
        if text and reads_erased and not (seen or matches):
            since, erasures = erasures, terminal.erasures
            matches = text.matches(terminal.erased_since(since))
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
