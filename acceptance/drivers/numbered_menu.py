"""The confirmation that Mind and Codex share: numbered choices, with `›` on the selected one."""

import re
from collections.abc import Callable

from ..core.errors import Stalled
from ..host.frames import record_frame
from ..host.host import Host
from ..host.terminal import DOWN, ENTER, Terminal
from ..host.waiting import grace_period, poll

FRAMES = ("delete-menu", "delete-menu-yes")
_SELECTED = re.compile(r"› \d\. .*")
_HEADING = "Delete this session?"


class NumberedMenu:
    """It finds the menu by its shape, so that changed wording is a diff and not a stall."""

    def __init__(
        self,
        run: Host,
        terminal: Terminal,
        footer: str,
        style_faults: Callable[[int], list[str]] = lambda _: [],
        *,
        floats: bool = False,
        quiet: float = 0.05,
    ) -> None:
        self._run = run
        self._terminal = terminal
        self._footer = footer
        self._floats = floats
        self._quiet = quiet
        self._style_faults = style_faults

    def selected(self) -> str:
        """The selected choice, or nothing while no menu is open."""
        return next(reversed(_SELECTED.findall(self._terminal.screen)), "")

    def take_default(self) -> None:
        self._record(FRAMES[0])
        self._terminal.type(ENTER)
        self._terminal.wait(lambda: not self.selected() or not self._terminal.alive, "the menu to close")

    def select_yes(self) -> None:
        self._record(FRAMES[0])
        tried = set()
        while "Yes" not in (row := self.selected()):
            if row in tried:
                raise Stalled("The delete menu has no choice that says Yes.", self._terminal.screen)
            tried.add(row)
            self._terminal.type(DOWN)
            self._terminal.wait(lambda: self.selected() not in ("", row), "the menu's marker to move")
        self._record(FRAMES[1])

    def _record(self, name: str) -> None:
        # A footer that never comes is a change to report, so its absence ends only this wait.
        poll(lambda: self._terminal.shows(self._footer), grace_period(self._run.timeout))
        self._terminal.settle(self._quiet)
        self._terminal.wait(self.selected, "the delete menu")
        rows = self._terminal.rows
        selected = max(number for number, row in enumerate(rows) if _SELECTED.search(row))
        record_frame(self._run, name, "\n".join(self._cut(rows, selected)), self._style_faults(selected))

    def _cut(self, rows: list[str], selected: int) -> list[str]:
        headings = [number for number in range(selected) if _HEADING in rows[number]]
        footers = [number for number in range(selected, len(rows)) if self._footer in rows[number]]
        top, bottom = headings[-1] if headings else max(selected - 4, 0), footers[0] + 1 if footers else None
        # A dialog in the middle of the screen has the conversation to its left.
        left = rows[selected].rindex("›") if self._floats else 0
        return [row[left:] for row in rows[top:bottom]]
