"""Reads what every program of a sandbox displays, for the markers in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ..core.escapes import without_escapes
from ..core.events import Shown
from ..core.text import squeezed
from .process import Process
from .terminal import Terminal


@dataclass
class _Display:
    name: str
    program: Terminal | Process
    arguments: str
    started: int
    since: int
    reported: set[str] = field(default_factory=set)


class Displays:
    """`now` gives the history's last line."""

    def __init__(self, markers_in: Callable[[bytes], set[str]], now: Callable[[], int]) -> None:
        self._markers_in = markers_in
        self._now = now
        self._open: list[_Display] = []

    def follow(self, name: str, program: Terminal | Process, arguments: str, since: int) -> None:
        self._open.append(_Display(name, program, arguments, since, since))

    def news(self) -> Iterator[Shown]:
        """What each has displayed for the first time since the last call. A redraw of old text is no news."""
        for display in list(self._open):
            if not display.program.alive:
                self._open.remove(display)
            since, display.since = display.since, self._now()
            if new := self._displayed(display) - display.reported:
                display.reported |= new
                yield Shown(program=display.name, since=since, markers=sorted(new), started=display.started)

    def _displayed(self, display: _Display) -> set[str]:
        program, given = display.program, display.arguments
        if isinstance(program, Terminal):
            # The output has what was erased again. The screen has what was drawn cell by cell.
            output, given = program.cast.output, given + program.typed
            text = "\n".join([output, squeezed(without_escapes(output)), squeezed(program.text)])
        else:
            text = program.output
        return {marker for marker in self._markers_in(text.encode(errors="replace")) if marker not in given}
