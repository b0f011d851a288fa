"""`ghost.*`: a session with an archive mark and no log, as a delete that got halfway leaves it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from ....cases import (
    Case,
    Check,
    Event,
    History,
    OnSession,
    Outcome,
    Passed,
    Player,
    Scan,
    Scanned,
    Start,
    Stop,
    Violation,
    perform,
    unreadable_in,
)
from ....tools import grace_period, listed, poll
from ..dialog import GHOST_FRAME, ButtonPressed, DeleteDialog
from ..service import RouteReply
from ..stores import ARCHIVE_MARK, CACHE, LOG, WORKSPACE_ENTRY
from .steps import delete_with, dsh_of, saved

_GHOST, _ORDINARY = "ghost-at-load", "archived-at-load"


@dataclass(frozen=True)
class RemoveFiles(OnSession):
    """Make a ghost of an archived session."""


@dataclass(frozen=True)
class CleanGhost(OnSession):
    """Take the dialog's offer to clean it up, if there is one."""


@dataclass(frozen=True)
class AwaitSweep(OnSession):
    """Give a plugin that has just loaded the time to remove this ghost."""


class GhostRead(Event):
    """`places` are where it was found, files aside: those are for the general rules."""

    session: str
    places: list[str]
    preview: RouteReply | None = None


@perform.register
def _remove_files(operation: RemoveFiles, player: Player) -> None:
    stores, id = dsh_of(player).stores, player.session(operation.session).id
    shutil.rmtree(stores.log_folders(id)[0])
    stores.cache(id).unlink()


@perform.register
def _clean_ghost(operation: CleanGhost, player: Player) -> None:
    dsh, ghost = dsh_of(player), player.session(operation.session)
    page, label = dsh.page, dsh.plugin.settings.labels.clean
    preview = dsh.service.preview(ghost.id) if dsh.plugin.settings.claims("routes.preview") else None
    dialog = DeleteDialog(dsh, ghost)
    if not preview or preview.status == 200:
        page.browser.allow(lambda: dialog.offers(label))
    page.screenshot(GHOST_FRAME)
    if dialog.offers(label):
        dialog.record(GHOST_FRAME)
        delete_with(player, dialog, label)
        page.browser.allow(lambda: ghost.id not in page.rows())
    places = _places(player, ghost.name) + ["row"] * (ghost.id in page.rows())
    player.host.record(GhostRead(session=ghost.name, places=places, preview=preview))
    page.escape()


@perform.register
def _await_sweep(operation: AwaitSweep, player: Player) -> None:
    poll(lambda: not _places(player, operation.session), grace_period(player.host.timeout), interval=0.1)
    player.host.record(GhostRead(session=operation.session, places=_places(player, operation.session)))


def _places(player: Player, name: str) -> list[str]:
    ghost = player.session(name)
    places = [record.location for record in player.records([ghost]) if record.location not in (LOG, CACHE)]
    return places + ["place in the host's list"] * (ghost.id in dsh_of(player).api.sessions())


def _is_cleaned(history: History) -> Iterator[Outcome]:
    read = history.one(GhostRead, session="ghost")
    if read.preview and read.preview.status != 200:
        yield Violation(f"The ghost's preview got {read.preview}, not 200.")
    elif not (presses := history.all(ButtonPressed, session="ghost")):
        yield Violation("The dialog offered no clean-up (see labels.clean).")
    else:
        yield from (Violation(f"The clean-up got {r}, not 200.") for r in presses[0].sent if r.status != 200)
        if read.places:
            yield Violation(f"The ghost still has its {listed(read.places)}.")
        yield Passed("Its row, archive mark and workspace entry went, and the host let it go.")


def _is_swept(history: History) -> Iterator[Outcome]:
    read = history.one(GhostRead, session=_GHOST)
    if read.places:
        yield Violation(f"The ghost still has its {listed(read.places)}.")
    scan = history.some(Scanned, after=read)[0]
    kept = [record.location for record in scan.records if record.session == _ORDINARY]
    if scan.unreadable:
        yield from unreadable_in([scan])
    elif lost := [place for place in (LOG, ARCHIVE_MARK, WORKSPACE_ENTRY) if place not in kept]:
        yield Violation(f"An ordinary archived session lost its {listed(lost)}.")
    yield Passed("The ghost went, and an ordinary archived session stayed.")


CLEANED = Check("ghost.cleaned", "The dialog offers to clean a ghost row up, and does.", [_is_cleaned])
SWEPT = Check(
    "ghost.swept", "Ghost rows go when the plugin loads, and ordinary archived sessions stay.", [_is_swept]
)
# A ghost has no baseline, since it is the run that takes its files.
_CLEAN = [*saved("ghost", CLEANED.id, ARCHIVE_MARK), Scan("before the ghost lost its files")]
_CLEAN += [RemoveFiles("ghost"), CleanGhost("ghost")]
_SWEEP = [*saved(_GHOST, SWEPT.id, ARCHIVE_MARK), *saved(_ORDINARY, SWEPT.id, ARCHIVE_MARK), Stop()]
_SWEEP += [RemoveFiles(_GHOST), Start(), AwaitSweep(_GHOST), Scan("after the sweep for ghosts")]
CASES = [
    Case("clean a ghost row", _CLEAN, [CLEANED], standalone=True),
    Case("restart the host with a ghost row", _SWEEP, [SWEPT], "last", standalone=True),
]
