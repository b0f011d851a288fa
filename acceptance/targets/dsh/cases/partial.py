"""`partial.*`: a delete that cannot finish is reported, and shown, as one that did not."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal

from ....checks.check import Check, Result, failed_if_any, unknown
from ....core.case import Case
from ....core.events import Event
from ....core.history import History
from ....core.manifest import Session
from ....host.host import Host
from ..dialog import Dialog, Outcome
from .probes import saved_probe

if TYPE_CHECKING:
    from ..target import Dsh

Fault = Literal["files", "live"]


class PartlyDeleted(Event):
    """`fired` says that the injected fault did keep the log, or the session in memory."""

    fault: Fault
    session_id: str
    outcome: Outcome
    fired: bool
    log_left: bool


def cases(dsh: "Dsh") -> list[Case]:
    return [
        Case(
            "delete a session whose folder is read-only",
            "started",
            partial(_files, dsh),
            [FILES],
            standalone=True,
        ),
        Case(
            "delete a session that the host cannot let go",
            "started",
            partial(_live, dsh),
            [LIVE],
            standalone=True,
        ),
    ]


def _files(dsh: "Dsh", run: Host) -> None:
    probe = saved_probe(dsh, "read-only").session
    folder = dsh.stores.log_folders(probe.id)[0]
    mode = folder.stat().st_mode
    folder.chmod(0o500)
    try:
        _attempt(dsh, probe, "files")
    finally:
        if folder.exists():
            folder.chmod(mode)


def _live(dsh: "Dsh", run: Host) -> None:
    probe = saved_probe(dsh, "held-in-memory").session
    dsh.api.probe("hold", probe.id)
    try:
        _attempt(dsh, probe, "live")
    finally:
        dsh.api.probe("release", probe.id)


def _attempt(dsh: "Dsh", probe: Session, fault: Fault) -> None:
    dialog = Dialog(dsh, probe)
    outcome = dialog.press(dsh.plugin.settings.labels.confirm)
    log_left = bool(dsh.stores.log_folders(probe.id))
    fired = log_left if fault == "files" else probe.id in dsh.api.sessions()
    dsh.run.record(
        PartlyDeleted(fault=fault, session_id=probe.id, outcome=outcome, fired=fired, log_left=log_left)
    )
    dsh.page.photograph(f"partial-{fault}")
    dialog.dismiss()


def _judge(evidence: History, fault: Fault) -> Result:
    attempt = evidence.one(PartlyDeleted, fault=fault)
    if not attempt.fired:
        return unknown("The fault did not fire: the delete got past it.")
    if not attempt.outcome.sent:
        return unknown("The page sent no delete request.")
    return failed_if_any(_faults(attempt), f"Reported, and shown as: {attempt.outcome.warning}")


def _faults(attempt: PartlyDeleted) -> Iterator[str]:
    reply = attempt.outcome.sent[-1].reply
    if attempt.fault == "live":
        if not reply.still_live:
            yield "The host still has the session, but the reply has neither stillLive nor deferred."
        if attempt.log_left:
            yield "The log was left too."
    elif attempt.session_id in reply.deleted:
        yield "The log is still there, but the reply lists the session as deleted."
    elif reply.status == 200 and not reply.warnings:
        yield "The log is still there, but the reply has no warning."
    if not attempt.outcome.warning:
        yield "The page showed no warning."


FILES = Check(
    "partial.files",
    "A log that cannot be removed is left out of `deleted`, and the page warns of it.",
    partial(_judge, fault="files"),
)
LIVE = Check(
    "partial.live",
    "A session that stays in the host's memory is reported as `stillLive`, and the page warns of it.",
    partial(_judge, fault="live"),
)
