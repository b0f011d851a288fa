"""Where each session's text was before a delete, and where it was afterwards."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...core.events import DeleteStarted, Scanned
from ...core.history import History
from ...core.manifest import MAIN, Session
from ...core.normalize import Normalizer
from ...core.places import store_of
from ...core.report import Report


@dataclass
class Cell:
    """The channels of one session in one place."""

    state: str
    before: set[str] = field(default_factory=set)
    after: set[str] = field(default_factory=set)


class Grid:
    """`bystanders` says of each whether its check found it harmed."""

    def __init__(
        self, history: History, name: str, bystanders: list[tuple[Session, bool]], general: Normalizer
    ) -> None:
        self.to_go = history.manifest.family(name) if name else []
        self.sessions, self._general = [*self.to_go, *(session for session, _ in bystanders)], general
        self.harmed = [session for session, harmed in bystanders if harmed]
        self._rows: dict[str, dict[str, Cell]] = defaultdict(dict)
        line = min((started.line for started in history.all(DeleteStarted, session=name)), default=math.inf)
        scans = history.all(Scanned, sandbox=self.to_go[0].sandbox if name else MAIN)
        before, after = [s for s in scans if s.line < line][-1:], [s for s in scans if s.line > line]
        self.scanned, self.complete = bool(after), not any(scan.unreadable for scan in after)
        # Text that came back at any time is a leak, while a bystander has to last to the end.
        for session in self.to_go:
            self._follow_deleted(session, before, after)
        for session, _ in bystanders:
            whole = [scan for scan in scans if session.name in scan.baseline_of and session in self.harmed]
            self._follow_kept(session, [*whole[:1], *before], after[-1:])

    @property
    def rows(self) -> list[tuple[str, dict[str, Cell]]]:
        def order(row: tuple[str, dict[str, Cell]]) -> tuple[bool, bool, str]:
            states = {cell.state for cell in row[1].values()}
            return states.isdisjoint({"left", "lost"}), "recoverable" not in states, row[0]

        return sorted(self._rows.items(), key=order)

    def _follow_deleted(self, session: Session, before: list[Scanned], after: list[Scanned]) -> None:
        for cell, channel, _ in self._cells(session, list(session.markers), before, "gone"):
            cell.before.add(channel)
        for cell, channel, live in self._cells(session, list(session.markers), after, "gone"):
            cell.after.add(channel)
            cell.state = "left" if live or cell.state == "left" else "recoverable"

    def _follow_kept(self, session: Session, before: list[Scanned], after: list[Scanned]) -> None:
        earlier = list(self._cells(session, list(session.markers), before, "kept"))
        # What it says after the delete has no "before" to be compared with.
        later = list(self._cells(session, [channel for _, channel, _ in earlier], after, "kept"))
        for cell, channel, _ in later:
            cell.after.add(channel)
        for cell, channel, _ in earlier:
            cell.before.add(channel)
            if channel not in cell.after and cell.state != "lost":
                # A copy in a log does not make up for the loss of a session.
                moved = session not in self.harmed and any(channel == other for _, other, _ in later)
                cell.state = "elsewhere" if moved else "lost"

    def _cells(
        self, session: Session, channels: Sequence[str], scans: list[Scanned], state: str
    ) -> Iterator[tuple[Cell, str, bool]]:
        channel_of = {session.markers[channel]: channel for channel in channels}
        for match in (match for scan in scans for match in scan.matches if match.marker in channel_of):
            place = store_of(self._general.path(match.path), match.location)
            cell = self._rows[place].setdefault(session.name, Cell(state))
            yield cell, channel_of[match.marker], match.kind == "live"


def grids(report: Report, history: History, general: Normalizer) -> list[Grid]:
    """The root's, then one for each other deleted session that left text which the root did not."""
    manifest = history.manifest
    root = next((session.name for session in manifest.sessions if session.role == "root"), "")
    failed = {check.id for check in report.checks if check.problems}
    bystanders = [
        (s, f"{s.role}.intact" in failed) for s in manifest.sessions if s.role in ("fork", "control")
    ]
    found = [Grid(history, root, bystanders, general)]
    leaking = {finding.general_session or finding.session for finding in report.findings}
    for name in sorted({started.session for started in history.all(DeleteStarted)} - {root}):
        if leaking & {session.name for session in manifest.family(name)}:
            found.append(Grid(history, name, [], general))
    return [each for each in found if each.rows]
