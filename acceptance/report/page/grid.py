"""Where each session's text was before a delete, and where it was afterwards."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.events import DeleteAnswered, DeleteStarted, Scanned
from ...core.history import History
from ...core.manifest import Session
from ...core.normalize import Normalizer
from ...core.report import Report


@dataclass
class Cell:
    """The channels of one session in one place."""

    to_go: bool
    before: set[str] = field(default_factory=set)
    after: set[str] = field(default_factory=set)
    live: bool = False
    # Some of this bystander's text is nowhere any more.
    lost: bool = False

    @property
    def state(self) -> str:
        if not self.to_go:
            return "lost" if self.lost else "elsewhere" if self.before - self.after else "kept"
        return "left" if self.live else "recoverable" if self.after else "gone"


@dataclass(frozen=True)
class Grid:
    # The deleted session and its sub-agents come first.
    sessions: list[Session]
    to_go: set[str]
    rows: list[tuple[str, dict[str, Cell]]]
    # There was a look after the delete, and it read everything.
    looked: bool
    complete: bool


def grids(report: Report, evidence: History, directory: Path) -> list[Grid]:
    """The root's, then one for each other deleted session that left text."""
    manifest, looks = evidence.manifest, evidence.all(Scanned)
    general = Normalizer(manifest, directory)
    bystanders = [session for session in manifest.sessions if session.role in ("fork", "control")]
    starts = {started.session: started.line for started in reversed(evidence.all(DeleteStarted))}
    answered = {answer.session for answer in evidence.all(DeleteAnswered)}
    leaking = {finding.session for finding in report.findings}

    def grid(family: list[Session], others: list[Session], line: float) -> Grid:
        own = [look for look in looks if look.sandbox == (family[0].sandbox if family else "")]
        before = [look for look in own if look.line < line][-1:]
        after = [look for look in own if look.line > line]
        return _grid(family, others, before, after, general)

    has_root = any(session.role == "root" for session in manifest.sessions)
    found = [grid(manifest.family("root") if has_root else [], bystanders, starts.get("root", float("inf")))]
    for name in sorted(answered & starts.keys() - {"root"}):
        if leaking & {session.name for session in manifest.family(name)}:
            found.append(grid(manifest.family(name), [], starts[name]))
    return [each for each in found if each.rows]


def _grid(
    family: list[Session],
    others: list[Session],
    before: list[Scanned],
    after: list[Scanned],
    general: Normalizer,
) -> Grid:
    to_go = {session.name for session in family}
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)

    def cells(looks: Sequence[Scanned], sessions: list[Session]) -> Iterator[tuple[Cell, str, bool]]:
        owners = {marker: (s.name, channel) for s in sessions for channel, marker in s.markers.items()}
        for seen in (seen for look in looks for seen in look.matches if seen.marker in owners):
            name, channel = owners[seen.marker]
            table = seen.location.partition(",")[0] if seen.location.startswith(("table ", "search ")) else ""
            place = general.path(seen.path) + (f" › {table}" if table else "")
            yield rows[place].setdefault(name, Cell(name in to_go)), channel, seen.kind == "live"

    for cell, channel, _ in cells(before, [*family, *others]):
        cell.before.add(channel)
    # What a bystander says after the delete has no "before" to be compared with.
    earlier = {seen.marker for look in before for seen in look.matches}
    others = [
        s.model_copy(update={"markers": {c: marker for c, marker in s.markers.items() if marker in earlier}})
        for s in others
    ]
    # Text that came back at any time is a leak, while a bystander has to last to the end.
    for cell, channel, live in (*cells(after, family), *cells(after[-1:], others)):
        cell.after.add(channel)
        cell.live |= live
    for session in others:
        its = [row[session.name] for row in rows.values() if session.name in row]
        remaining = {channel for cell in its for channel in cell.after}
        for cell in its:
            cell.lost = not cell.before <= remaining

    def order(place: str) -> tuple[bool, bool, str]:
        states = {cell.state for cell in rows[place].values()}
        return states.isdisjoint({"left", "lost"}), "recoverable" not in states, place

    ordered = [(place, rows[place]) for place in sorted(rows, key=order)]
    return Grid([*family, *others], to_go, ordered, bool(after), not any(look.unreadable for look in after))
