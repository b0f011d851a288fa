"""Mind's confirmation of a delete: numbered choices, with `›` on the selected one."""

import re
from dataclasses import dataclass

from ... import Stalled
from ...tools import DOWN, ENTER, Host, Terminal, grace_period, poll, record_frame

FRAMES = ("delete-menu", "delete-menu-yes")
_SELECTED = re.compile(r"› \d\. .*")
_HEADING = "Delete this session?"
_FOOTER = "Press enter to confirm or esc to go back"
_BOLD_COLUMN = 5


@dataclass(frozen=True)
class NumberedMenu:
    """It finds the menu by its shape, so that changed wording is a diff and not a stall."""

    run: Host
    terminal: Terminal
    settle_seconds: float

    def selected(self) -> str:
        """The selected choice, or nothing while no menu is open."""
        return next(reversed(_SELECTED.findall(self.terminal.screen)), "")

    def take_default(self) -> None:
        self._record(FRAMES[0])
        self.terminal.type(ENTER)
        self.terminal.wait(lambda: not self.selected() or not self.terminal.alive, "the menu to close")

    def select_yes(self) -> None:
        self._record(FRAMES[0])
        tried = set()
        while "Yes" not in (row := self.selected()):
            if row in tried:
                raise Stalled("The delete menu has no choice that says Yes.", self.terminal.screen)
            tried.add(row)
            self.terminal.type(DOWN)
            self.terminal.wait(lambda: self.selected() not in ("", row), "the menu's marker to move")
        self._record(FRAMES[1])

    def _record(self, name: str) -> None:
        # A footer that never comes is a change to report, so its absence ends only this wait.
        poll(lambda: self.terminal.shows(_FOOTER), grace_period(self.run.timeout))
        self.terminal.settle(self.settle_seconds)
        self.terminal.wait(self.selected, "the delete menu")
        rows = self.terminal.rows
        selected = max(number for number, row in enumerate(rows) if _SELECTED.search(row))
        top = max((n for n in range(selected) if _HEADING in rows[n]), default=max(selected - 4, 0))
        bottom = min((n for n in range(selected, len(rows)) if _FOOTER in rows[n]), default=len(rows))
        cell = self.terminal.cell(selected, _BOLD_COLUMN)
        faults = [] if cell.bold and not cell.reverse else ["The selected row is not bold, or is reversed."]
        record_frame(self.run, name, "\n".join(rows[top : bottom + 1]), faults)
