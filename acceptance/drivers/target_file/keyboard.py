"""Plays a target file's steps at a terminal. A wait that fails names the key that it came from."""

import time
from collections.abc import Callable, Mapping, Sequence

from ...core.errors import Stalled
from ...core.text import squeezed
from ...host.terminal import DOWN, ENTER, ESCAPE, UP, Terminal
from ...host.waiting import poll, waiting
from ...model.dialect import fill
from .values import KeyStep, ScreenText

# Interfaces take an Enter that follows other keys at once for a part of a paste.
BEFORE_ENTER = 0.15
# A key may change nothing on the screen, so the wait for its effect is short and never fails.
LONGEST_REACTION = 1.0
# A redraw erases a text before it writes it again, which is no sign that the text has gone.
LONGEST_FLICKER = 0.4
ENTER_AGAIN_AFTER = 15.0


class NoSuchRow(Stalled):
    """A whole list was gone through, and no row was the session's."""


class Keyboard:
    """`is_wanted` knows the session's row in a list. Once `stop` holds, no further key is sent."""

    def __init__(
        self,
        terminal: Terminal,
        values: Mapping[str, str],
        is_wanted: Callable[[str], bool] = lambda row: False,
        stop: Callable[[], object] = lambda: False,
        *,
        pastes: bool = False,
    ) -> None:
        self._terminal = terminal
        self._values = values
        self._is_wanted = is_wanted
        self._stop = stop
        self._pastes = pastes
        self._cursor: ScreenText | None = None
        # Called just before each key that can set something off, when all echoes are on the screen.
        self.before_key: Callable[[], None] = lambda: None
        # Knows a row that may be the session's, or as well its fork's or its source's.
        self.is_ambiguous: Callable[[str], bool] = lambda row: False

    def play(self, steps: Sequence[KeyStep], key: str) -> None:
        for step in steps:
            if self._stop():
                return
            argument, what = fill(step.argument, self._values), f'the step "{step}" of {key}'
            if step.verb == "enter":
                self.enter(argument)
            elif step.verb == "type":
                self.type(argument)
            elif step.verb == "paste":
                self.before_key()
                self._terminal.paste(argument)
            elif step.verb == "press":
                self._press(step.keys(), last=step is steps[-1])
            elif step.verb == "select":
                self._select(ScreenText.parse(argument), what)
            else:
                self._await(ScreenText.parse(argument), what, shown=step.verb == "wait")

    def type(self, text: str) -> None:
        self.before_key()
        self._terminal.compose(text, paste=self._pastes)

    def enter(self, text: str) -> None:
        self.type(text)
        self.submit()

    def submit(self) -> None:
        self._press([ENTER], last=True)

    def enter_again_unless(self, taken: Callable[[], object]) -> None:
        """A loaded machine can make an interface drop an Enter. On an empty prompt, a second does nothing."""
        terminal = self._terminal
        if not poll(lambda: taken() or not terminal.alive, min(ENTER_AGAIN_AFTER, terminal.timeout / 4)):
            terminal.type(ENTER)

    def row_is_gone(self) -> bool:
        """The list is still drawn, and has stayed without the selected session."""

        def gone() -> bool:
            rows = self._terminal.rows
            return bool(self._selected(rows)) and not any(map(self._is_wanted, rows))

        if not gone():
            return False
        self._terminal.settle(0.2)
        return gone()

    def _press(self, keys: Sequence[str], *, last: bool) -> None:
        terminal = self._terminal
        for number, key in enumerate(keys, 1):
            if key == ENTER:
                with waiting():
                    time.sleep(BEFORE_ENTER)
            elif key == ESCAPE:
                # Or a redraw that is still under way would be taken for its effect.
                terminal.settle(0.2)
            before = terminal.screen
            self.before_key()
            terminal.type(key)
            # An Escape that is read together with the next key would be another key.
            if key == ESCAPE or not (last and number == len(keys)):
                seconds = LONGEST_REACTION * (10 if key == ESCAPE else 1)
                poll(lambda: terminal.screen != before or not terminal.alive, seconds)  # noqa: B023

    def _await(self, text: ScreenText, what: str, *, shown: bool) -> None:
        terminal = self._terminal

        def is_there() -> bool:
            return bool(text.matches(terminal.screen))

        def stays_away() -> bool:
            return not is_there() and not poll(is_there, LONGEST_FLICKER)

        terminal.wait(lambda: self._stop() or (is_there() if shown else stays_away()), what)

    def _selected(self, rows: Sequence[str]) -> tuple[int, str] | None:
        marked = [(n, row) for n, row in enumerate(rows) if self._cursor and self._cursor.matches(row)]
        return marked[0] if len(marked) == 1 else None

    def _select(self, cursor: ScreenText, what: str) -> None:
        """One key at a time, each seen to land, so that none is on its way when the row is taken."""
        terminal, visited, self._cursor = self._terminal, set(), cursor
        while True:
            terminal.wait(
                lambda: self._stop() or self._selected(terminal.rows), f"one marked row, for {what}"
            )
            terminal.settle(0.2)
            rows = terminal.rows
            if self._stop():
                return
            if not (selected := self._selected(rows)):
                continue
            if self._is_wanted(selected[1]):
                return
            wanted = [number for number, row in enumerate(rows) if self._is_wanted(row)]
            if not wanted and sum(map(self.is_ambiguous, rows)) > 1:
                raise Stalled(
                    f"A fork and its source look alike in this list, so {what} cannot tell them apart. "
                    "Set screen.rename, or put a way that goes by {id} first.",
                    terminal.screen,
                )
            if squeezed(selected[1]) in visited or not self._move(selected, wanted):
                raise NoSuchRow(
                    f"No row shows the session's id, title or prompt, for {what}.", terminal.screen
                )
            visited.add(squeezed(selected[1]))

    def _move(self, selected: tuple[int, str], wanted: Sequence[int]) -> bool:
        terminal = self._terminal
        terminal.type(UP if wanted and wanted[-1] < selected[0] else DOWN)

        def moved() -> bool:
            return self._selected(terminal.rows) not in (None, selected)

        if wanted:
            return terminal.wait(moved, "the mark to move to the next row")
        return bool(poll(moved, min(terminal.timeout, 10 * LONGEST_REACTION)))
