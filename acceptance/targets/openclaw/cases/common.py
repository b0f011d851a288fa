"""What several of the cases do and ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from ....cases import (
    Doubt,
    History,
    OnSession,
    Outcome,
    Passed,
    Player,
    Scanned,
    Sessions,
    findings_in,
    leak,
    perform,
    stored_markers,
    unreadable_in,
)
from ..config import KEPT

if TYPE_CHECKING:
    from ..target import OpenClaw


@dataclass(frozen=True)
class Create(OnSession):
    """Like `Open`, with these parameters for `sessions.create`."""

    check: str
    params: dict[str, object]


@perform.register
def _create(operation: Create, player: Player) -> None:
    session = player.host.new_session("probe", operation.session, check=operation.check)
    player.hold(openclaw_of(player).create(session, **operation.params))


def openclaw_of(player: Player) -> "OpenClaw":
    return cast("OpenClaw", player.target)


def shown_markers(player: Player, name: str) -> list[str]:
    return sorted(player.host.markers_in(player.conversation(name).shown().encode()))


def scans_after_delete(history: History, name: str) -> list[Scanned]:
    """Empty unless the product said that it had deleted the session."""
    if not history.manifest.session(name).deleted:
        return []
    if history.verifying:
        return [history.one(Scanned, sandbox=history.manifest.session(name).sandbox)]
    sessions = history.derived(Sessions)
    return sessions.settled_scans(sessions.of(name)[-1])


def text_is_gone(history: History, names: Sequence[str], kind: str = "") -> Iterator[Outcome]:
    """The general rule's findings for these sessions alone, and of one kind if that is given."""
    stored = {marker for scan in history.all(Scanned) for marker in stored_markers(history, scan)}
    for name in names:
        session, scans = history.manifest.session(name), scans_after_delete(history, name)
        findings = findings_in(history, scans, [session], KEPT)
        yield from (leak(finding) for finding in findings if kind in ("", finding.kind))
        yield from unreadable_in(scans)
        if not (scans and stored.issuperset(session.markers.values())):
            yield Doubt("The text had not been found in the sandbox and then deleted.")
    yield Passed("None was found.")
