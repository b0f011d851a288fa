"""`traces.*`: a pinned session with sub-agents and an archived one leave every store, and no other does."""

import base64
from functools import partial
from typing import TYPE_CHECKING

from ....checks.check import Check, Result, failed, failed_if_any, listed, passed, unknown
from ....checks.judge import unless_cut_short
from ....checks.residue import unreadable_in
from ....core.case import Case
from ....core.errors import Stalled
from ....core.events import Event, Record, Scanned
from ....core.history import History
from ....core.manifest import Session
from ....drivers.base import Conversation
from ....host.host import Host
from ....run.look import digest, read_records, watch
from ....scenarios.talk import new_turn, note_deleted, say
from ..stores import CACHE, LOG, PLACES
from .probes import add_subagents, archive, await_stored, pin, saved_probe

if TYPE_CHECKING:
    from ..target import Dsh

_ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
# The cache comes back within a tenth of a second, if it does. The run's later looks catch the rest.
_WATCH = 1.0


class Traces(Event):
    """`known` holds the sessions that the host lists or reads, and `attachments` a digest for each file."""

    when: str
    doomed: list[str]
    records: list[Record]
    known: list[str]
    attachments: dict[str, str]


def cases(dsh: "Dsh") -> list[Case]:
    return [
        Case(
            "delete a pinned and an archived session", "started", partial(_play, dsh), CHECKS, standalone=True
        ),
        Case("pin the root", "planted", lambda run: pin(dsh, run.manifest.session("root"))),
    ]


def _play(dsh: "Dsh", run: Host) -> None:
    # Archiving unpins, so the two marks need two sessions.
    pinned, archived = saved_probe(dsh, "pinned"), saved_probe(dsh, "archived").session
    _attach(run, pinned)
    fork = pinned.fork(run.new_session("probe", "pinned-fork")).session
    await_stored(dsh, fork, LOG, CACHE)
    add_subagents(dsh, pinned)
    pin(dsh, pinned.session)
    archive(dsh, archived)
    doomed = [*run.manifest.family(pinned.session.name), archived]
    _record(dsh, "before", doomed, fork)
    for session in (pinned.session, archived):
        if (reply := dsh.service.post_delete(session.id)).status != 200:
            raise Stalled(f"The plugin answered the {session.name} session's delete with {reply}.")
        note_deleted(run, session)
    watch(run, _WATCH)
    _record(dsh, "after", doomed, fork)


def _attach(run: Host, conversation: Conversation) -> None:
    """DSH keeps images and other files in separate stores. The fork will share both."""
    turn = new_turn(run, conversation.session, "attaching")
    turn.attachments = image, file = [run.sandbox.workspace / name for name in ("pixel.png", "upload.txt")]
    image.write_bytes(base64.b64decode(_ONE_PIXEL))
    file.write_text("Two sessions share this file.\n", encoding="utf-8")
    say(run, conversation, turn)
    image.unlink()
    file.unlink()


def _record(dsh: "Dsh", when: str, doomed: list[Session], fork: Session) -> None:
    run = dsh.run
    sessions = [*doomed, fork, run.control]
    files = (path for path in dsh.stores.attachments.rglob("*") if path.is_file())
    traces = Traces(
        when=when,
        doomed=[session.name for session in doomed],
        records=read_records(run, sessions),
        known=[state.session for state in dsh.service.turn_states(sessions) if state.state != "absent"],
        attachments={run.sandbox.relative(path): digest(path) for path in files},
    )
    run.record(traces)


def _disk(evidence: History) -> Result:
    before, after = evidence.one(Traces, when="before"), evidence.one(Traces, when="after")
    looks = evidence.all(Scanned, after=after)[-1 if evidence.verifying else 0 :]
    records = [record for look in looks for record in look.records] + after.records * (not evidence.verifying)
    if left := [f"the {r.session} session's {r.location}" for r in records if r.session in before.doomed]:
        return failed(f"Still there: {listed(left)}.")
    held = {record.location for record in before.records if record.session in before.doomed}
    if never := [place for place in PLACES if place not in held]:
        return unknown(f"There had been no {listed(never)} before the delete.")
    return unless_cut_short(unreadable_in(looks) or passed(f"Gone: {listed(PLACES)}."), evidence)


def _memory(evidence: History) -> Result:
    before, after = evidence.one(Traces, when="before"), evidence.one(Traces, when="after")
    left = [f"The host still has the {name} session." for name in before.doomed if name in after.known]
    if not left and (never := [name for name in before.doomed if name not in before.known]):
        return unknown(f"The host had not known the {listed(never)} session before the delete.")
    return failed_if_any(left, f"The host neither lists nor reads any of {len(before.doomed)} sessions.")


def _neighbours(evidence: History) -> Result:
    before, after = evidence.one(Traces, when="before"), evidence.one(Traces, when="after")
    lost = [
        f"the {record.session} session's {record.location}"
        for record in before.records
        if record.session not in before.doomed and record not in after.records
    ]
    lost += [f"the {name} session" for name in before.known if name not in before.doomed + after.known]
    lost += [path for path, was in before.attachments.items() if after.attachments.get(path) != was]
    if not lost and not before.attachments:
        return unknown("No attachment had been stored before the delete.")
    whole = f"The fork, the control and {len(before.attachments)} attachment files are as they were."
    return failed_if_any([f"Lost: {listed(lost)}."] if lost else [], whole)


CHECKS = (
    Check(
        "traces.disk",
        f"These go, also for sub-agents, and stay away: {', '.join(PLACES)}.",
        _disk,
        local=True,
    ),
    Check("traces.memory", "The running host neither lists nor reads a deleted session.", _memory),
    Check(
        "traces.neighbours",
        "A fork, the control, and the images and files that they share stay.",
        _neighbours,
    ),
)
