"""The steps that DSH's cases share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from ....cases import OnSession, Open, Operation, Player, Say, Scan, perform, record_answer, start_deleting
from ....tools import wait_until
from ..dialog import ANSWER, ButtonPressed, DeleteDialog
from ..stores import ARCHIVE_MARK, CACHE, LOG, PIN

if TYPE_CHECKING:
    from ..target import Dsh

_CALLS = {ARCHIVE_MARK: "workspace/archiveSession", PIN: "workspace/pinSession"}


@dataclass(frozen=True)
class Persist(OnSession):
    """Wait for its log and cache, and its sub-agents'. With a `mark`, archive or pin it too."""

    mark: str = ""


@perform.register
def _persist(operation: Persist, player: Player) -> None:
    dsh, (session, *subagents) = dsh_of(player), player.host.manifest.family(operation.session)
    if operation.mark:
        dsh.api.call(_CALLS[operation.mark], sessionId=session.id)
    wanted = {(member.name, place) for member in (session, *subagents) for place in (LOG, CACHE)}
    wanted.add((session.name, operation.mark or LOG))
    wait_until(
        lambda: wanted <= {(r.session, r.location) for r in player.records([session, *subagents])},
        f"the {session.name} session to be written inside the sandbox",
        player.host.timeout,
    )


def saved(name: str, check: str, mark: str = "") -> list[Operation]:
    """A throwaway session that has had one turn, and is on disk."""
    return [Open(name, check=check), Say(name), Persist(name, mark)]


def baseline(name: str) -> Scan:
    return Scan(f"before the {name}'s delete", (name,))


def delete_with(player: Player, dialog: DeleteDialog, label: str = "") -> ButtonPressed:
    start_deleting(player, dialog.session, "menu")
    record_answer(player, dsh_of(player).page.browser.wait_until(dialog.start_pressing(label), ANSWER))
    return player.host.history().one(ButtonPressed, session=dialog.session.name)


def dsh_of(player: Player) -> "Dsh":
    return cast("Dsh", player.target)
