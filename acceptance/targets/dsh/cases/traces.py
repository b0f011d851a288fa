"""`traces.*`: a pinned session with sub-agents and an archived one leave every store, and no other does."""

import base64
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from .... import Turn
from ....cases import (
    AskService,
    Case,
    Check,
    Delete,
    Doubt,
    Event,
    Fork,
    History,
    OnSession,
    Open,
    Operation,
    Outcome,
    Passed,
    Plant,
    Player,
    Say,
    Scan,
    Scanned,
    TurnStates,
    Violation,
    Watch,
    forked,
    perform,
    unreadable_in,
)
from ....tools import digest, listed
from ..conversation import BY_ROUTE
from ..stores import ARCHIVE_MARK, PIN, PLACES
from .steps import Persist, dsh_of, saved

_ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
# Archiving unpins, so the two marks need two sessions.
_DOOMED = ("pinned", "archived")
BEFORE, AFTER = "before the pinned session's delete", "after the pinned session's delete"


@dataclass(frozen=True)
class Attach(OnSession):
    """A turn with an image and a file, which DSH keeps in separate stores. It has no marker."""


@dataclass(frozen=True)
class ReadAttachments(Operation):
    pass


class AttachmentsRead(Event):
    digests: dict[str, str]


@perform.register
def _attach(operation: Attach, player: Player) -> None:
    image, file = (player.host.sandbox.workspace / name for name in ("pixel.png", "upload.txt"))
    image.write_bytes(base64.b64decode(_ONE_PIXEL))
    file.write_text("Two sessions share this file.\n", encoding="utf-8")
    turn = Turn(cue=secrets.token_hex(10), reply=secrets.token_hex(10), attachments=[image, file])
    player.say(player.conversation(operation.session), turn)
    image.unlink()
    file.unlink()


@perform.register
def _read_attachments(operation: ReadAttachments, player: Player) -> None:
    files = (path for path in dsh_of(player).stores.attachments.rglob("*") if path.is_file())
    player.host.record(AttachmentsRead(digests={player.host.sandbox.relative(f): digest(f) for f in files}))


def _deleted(history: History) -> list[str]:
    return [member.name for name in _DOOMED for member in history.manifest.family(name) if member.deleted]


def _were_deleted(history: History) -> Iterator[Outcome]:
    for name in (name for name in _DOOMED if name not in _deleted(history)):
        yield Doubt(f"The plugin never said that it had deleted the {name} session.")


def _leave_the_disk(history: History) -> Iterator[Outcome]:
    scans, deleted = [history.one(Scanned)], _deleted(history)
    if not history.verifying:
        scans = history.some(Scanned, after=history.one(Scanned, when=BEFORE))
    records = [record for scan in scans for record in scan.records if record.session in deleted]
    if left := [f"the {record.session} session's {record.location}" for record in records]:
        yield Violation(f"Still there: {listed(left)}.")
    for before in history.all(Scanned, when=BEFORE):
        held = {record.location for record in before.records if record.session in deleted}
        if never := [place for place in PLACES if place not in held]:
            yield Doubt(f"There had been no {listed(never)} before the delete.")
    yield from unreadable_in(scans)
    yield Passed(f"Gone: {listed(PLACES)}.")


def _leave_memory(history: History) -> Iterator[Outcome]:
    deleted, scan = _deleted(history), history.one(Scanned, when=AFTER)
    *earlier, last = history.some(TurnStates, before=scan)
    for turn in (turn for turn in last.turns if turn.session in deleted and turn.state != "absent"):
        yield Violation(f"The host still has the {turn.session} session.")
    known = {turn.session for answer in earlier for turn in answer.turns if turn.state != "absent"}
    if never := [name for name in deleted if name not in known]:
        yield Doubt(f"The host had not known the {listed(never)} session before the delete.")
    yield Passed(f"The host neither lists nor reads any of {len(deleted)} sessions.")


def _spare_the_rest(history: History) -> Iterator[Outcome]:
    """The general rules report what the fork or the control lost on disk."""
    scan = history.one(Scanned, when=AFTER)
    before, after = history.one(AttachmentsRead, before=scan), history.one(AttachmentsRead, after=scan)
    turns = [turn for turn in history.one(TurnStates, before=scan).turns if turn.state == "absent"]
    lost = [f"the {turn.session} session" for turn in turns if turn.session in ("pinned-fork", "control")]
    if lost := lost + [path for path, was in before.digests.items() if after.digests.get(path) != was]:
        yield Violation(f"Lost: {listed(lost)}.")
    if not before.digests:
        yield Doubt("No attachment had been stored before the delete.")
    yield from unreadable_in([scan])
    yield Passed(f"The fork, the control and {len(before.digests)} attachment files are as they were.")


DISK = Check(
    "traces.disk",
    f"These go, also for sub-agents, and stay away: {', '.join(PLACES)}.",
    [_were_deleted, _leave_the_disk],
    local=True,
    open_ended=True,
)
MEMORY = Check(
    "traces.memory",
    "The running host neither lists nor reads a deleted session.",
    [_were_deleted, _leave_memory],
)
NEIGHBOURS = Check(
    "traces.neighbours",
    "A fork, the control, and the images and files that they share stay.",
    [_were_deleted, _spare_the_rest],
)
_PLAN = [
    *(Open("pinned", check=DISK.id), Attach("pinned"), ReadAttachments()),
    *forked("pinned", Fork("pinned", "pinned-fork", "probe", NEIGHBOURS.id)),
    *(Plant("pinned"), Say("pinned", "followup"), Persist("pinned", PIN), Persist("pinned-fork")),
    # What a bystander loses is also reported under the check of the last delete before it.
    *saved("archived", NEIGHBOURS.id, ARCHIVE_MARK),
    Scan(BEFORE, (*_DOOMED, "pinned-fork")),
    *(Delete(name, BY_ROUTE) for name in _DOOMED),
    # The cache comes back within a tenth of a second, if it does. Later scans catch the rest.
    *(Watch(at_most=1.0), AskService((*_DOOMED, "pinned-fork")), Scan(AFTER), ReadAttachments()),
]
CASES = [
    Case("delete a pinned and an archived session", _PLAN, [DISK, MEMORY, NEIGHBOURS], standalone=True),
    Case("pin the root", [Persist("root", PIN)], moment="planted"),
]
