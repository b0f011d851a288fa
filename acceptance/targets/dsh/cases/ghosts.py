"""`ghost.*`: a session with an archive mark and no log, as a delete that got halfway leaves it."""

import shutil
from functools import partial
from typing import TYPE_CHECKING

from ....checks.check import Check, Result, failed, failed_if_any, listed
from ....core.case import Case
from ....core.events import Event
from ....core.history import History
from ....core.manifest import Session
from ....host.host import Host
from ....host.waiting import grace_period, poll
from ..dialog import GHOST_FRAME, Dialog, Outcome
from ..service import Reply
from ..stores import ARCHIVE_MARK, CACHE, LOG, WORKSPACE_ENTRY
from .probes import archive, saved_probe

if TYPE_CHECKING:
    from ..target import Dsh


class GhostCleaned(Event):
    """With no `outcome`, the plugin offered no clean-up."""

    preview: Reply
    outcome: Outcome | None = None
    left: list[str] = []


class GhostSwept(Event):
    ghost_left: list[str]
    archived_lost: list[str]


def cases(dsh: "Dsh") -> list[Case]:
    return [
        Case("clean a ghost row", "started", partial(_clean, dsh), [CLEANED], standalone=True),
        Case("restart the host with a ghost row", "last", partial(_sweep, dsh), [SWEPT], standalone=True),
    ]


def _archived_probe(dsh: "Dsh", name: str) -> Session:
    probe = saved_probe(dsh, name).session
    archive(dsh, probe)
    return probe


def _remove_files(dsh: "Dsh", probe: Session) -> None:
    shutil.rmtree(dsh.stores.log_folders(probe.id)[0])
    (dsh.stores.caches / f"{probe.id}.json").unlink()


def _left(dsh: "Dsh", ghost: Session) -> list[str]:
    """The contract has a clean-up clear memory and the registry, and touch no file."""
    places = [place for place in dsh.stores.places(ghost) if place not in (LOG, CACHE)]
    return places + ["place in the host's list"] * (ghost.id in dsh.api.sessions())


def _clean(dsh: "Dsh", run: Host) -> None:
    page, label = dsh.page, dsh.plugin.settings.labels.clean
    ghost = _archived_probe(dsh, "ghost")
    _remove_files(dsh, ghost)
    cleaned = GhostCleaned(preview=dsh.service.preview(ghost.id))
    dialog = Dialog(dsh, ghost)
    if cleaned.preview.status == 200:
        page.browser.allow(lambda: dialog.offers(label))
    page.photograph(GHOST_FRAME)
    if dialog.offers(label):
        dialog.record(GHOST_FRAME)
        cleaned.outcome = dialog.press(label)
        page.browser.allow(lambda: ghost.id not in page.rows())
        cleaned.left = _left(dsh, ghost) + ["row"] * (ghost.id in page.rows())
    run.record(cleaned)
    dialog.dismiss()


def _sweep(dsh: "Dsh", run: Host) -> None:
    ghost, ordinary = _archived_probe(dsh, "ghost-at-load"), _archived_probe(dsh, "archived-at-load")
    dsh.stop()
    _remove_files(dsh, ghost)
    dsh.start()
    poll(lambda: not _left(dsh, ghost), grace_period(run.timeout), interval=0.1)
    kept = dsh.stores.places(ordinary)
    lost = [place for place in (LOG, ARCHIVE_MARK, WORKSPACE_ENTRY) if place not in kept]
    run.record(GhostSwept(ghost_left=_left(dsh, ghost), archived_lost=lost))


def _cleaned(evidence: History) -> Result:
    cleaned = evidence.one(GhostCleaned)
    if cleaned.preview.status != 200:
        return failed(f"The ghost's preview got {cleaned.preview}, not 200.")
    if cleaned.outcome is None:
        return failed("The dialog offered no clean-up (see labels.clean).")
    replies = [sent.reply for sent in cleaned.outcome.sent]
    problems = [f"The clean-up got {reply}, not 200." for reply in replies if reply.status != 200]
    if cleaned.left:
        problems.append(f"The ghost still has its {listed(cleaned.left)}.")
    return failed_if_any(problems, "Its row, archive mark and workspace entry went, and the host let it go.")


def _swept(evidence: History) -> Result:
    swept = evidence.one(GhostSwept)
    problems = [f"The ghost still has its {listed(swept.ghost_left)}."] if swept.ghost_left else []
    if swept.archived_lost:
        problems.append(f"An ordinary archived session lost its {listed(swept.archived_lost)}.")
    return failed_if_any(problems, "The ghost went, and an ordinary archived session stayed.")


CLEANED = Check("ghost.cleaned", "The dialog offers to clean a ghost row up, and does.", _cleaned)
SWEPT = Check(
    "ghost.swept", "Ghost rows go when the plugin loads, and ordinary archived sessions stay.", _swept
)
