"""What a run saw. Nothing here is a judgement. A case defines its own events beside its rules."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, model_validator

from .capabilities import Skip
from .manifest import MAIN
from .places import place_in

Surface = Literal["disk", "screen", "model", "wire"]
# Why a delete is undecided, where the product says: no word from the service, or a local failure.
UndecidedCause = Literal["", "unknown", "not_saved", "local"]


class Answer(BaseModel):
    """What the product said to a delete. `undecided` is anything but a clear yes or no."""

    kind: Literal["deleted", "refused", "undecided"]
    text: str
    # Something in the answer that contradicts it, such as an offer to resume.
    flaw: str = ""
    cause: UndecidedCause = ""
    # The refusal says that there is no such session.
    not_found: bool = False

    def about_a_stored_session(self) -> "Answer":
        """A delete that did not find the session never got as far as a reason to refuse it."""
        return self.model_copy(update={"kind": "undecided"}) if self.not_found else self


class Record(BaseModel):
    """A place where the product files a session under its id: a transcript, a table's rows."""

    session: str
    path: str
    location: str = ""

    @property
    def brief(self) -> str:
        """Without its folders."""
        return str(self.model_copy(update={"path": self.path.rpartition("/")[2]}))

    def __str__(self) -> str:
        return place_in(self.path, self.location)


class Match(BaseModel):
    marker: str
    path: str
    location: str
    kind: Literal["live", "recoverable"]
    # The command line of the process that put it there, and the step in which it did; where that was seen.
    written_by: str | None = None
    step: str | None = None
    excerpt: str = ""


class Unread(BaseModel):
    path: str
    reason: str


class Receipt(BaseModel):
    """A service's reply to a delete. A field that its protocol lacks is None, and is not compared."""

    status: int | None
    # The status with which its protocol confirms a delete.
    success: int = 200
    request_id: str | None = None
    root: str | None = None
    state: str | None = None
    targets: list[str] | None = None
    malformed: list[str] = []
    digest: str = ""


class DeleteCall(BaseModel):
    """A delete request that the product sent. `named` holds the id of every session that it covers."""

    request_id: str | None = None
    root: str
    named: list[str]
    receipt: Receipt
    # Sent by wipecheck in the product's place, so what it names says nothing about the product.
    by_harness: bool = False


class TurnState(BaseModel):
    session: str
    turn: str
    state: Literal["absent", "active", "ended", "unclear"]
    status: int | None

    @property
    def known(self) -> bool:
        return self.state in ("active", "ended")


class Seen(NamedTuple):
    """One marker on one surface. `line` is the history's earliest at which it can have got there."""

    surface: Surface
    marker: str
    where: str
    line: int


class Event(BaseModel):
    """One thing that was seen. The class name is its `event` in the log, so it must be unique."""

    at: float = 0.0
    step: str = ""
    sandbox: str = MAIN
    # Events are ordered by line, because the clock can jump.
    line: int = Field(default=0, exclude=True)

    def seen(self) -> Iterator[Seen]:
        """The markers that it saw. The oracle holds every one of them to its rules."""
        return iter(())


class Performed(Event):
    """An operation of the plan began."""

    operation: str
    arguments: dict[str, Any]


class StepEnded(Event):
    name: str
    seconds: float
    outcome: Literal["done", "stalled", "unsupported"]
    checks: list[str] = []
    skip: Skip | None = None
    reason: str = ""
    screen: str = ""


class RunStopped(Event):
    """A sandbox ended before its plan did."""

    reason: str
    screen: str = ""


class Recording(Event):
    """A terminal's asciicast or a page's screenshot. `path` is relative to the run directory."""

    name: str
    path: str
    started: float


class ModelRequest(Event):
    """A request to the scripted model. `markers` are those in any part of it."""

    route: str
    side: bool
    markers: list[str]
    method: str = "POST"
    query: str = ""
    headers: dict[str, str] = {}
    # Pieces to be joined. A number n repeats the nth text piece of its sandbox's requests, counted from 0.
    body: list[str | int] = []
    # Why part of the request could not be read, and so not searched.
    unread: str = ""
    status: int | None = None
    # The model spoke: this was no refusal, list of models or count of tokens.
    replied: bool = True

    def seen(self) -> Iterator[Seen]:
        return (Seen("model", marker, self.route, self.line) for marker in self.markers)


class Exchange(Event):
    """One HTTP request and its reply, reduced to ids, statuses and markers. No status means no reply."""

    sender: Literal["target", "harness"]
    method: str
    path: str
    request: dict[str, Any] = {}
    request_markers: list[str] = []
    status: int | None = None
    reply: dict[str, Any] = {}
    reply_shape: list[str] = []
    reply_digest: str = ""
    reply_markers: list[str] = []
    ended: bool = False
    injected: str = ""
    # Why part of it could not be searched.
    unread: str = ""
    # For each marker, the history's last line when it first passed. An exchange is recorded only at its end.
    first_seen: dict[str, int] = {}

    def seen(self) -> Iterator[Seen]:
        for part, markers in (("request", self.request_markers), ("reply to", self.reply_markers)):
            for marker in markers:
                where = f"the {part} {self.method} {self.path}"
                yield Seen("wire", marker, where, self.first_seen.get(marker, self.line))


class Scanned(Event):
    """One sandbox at one moment. Paths are relative to that sandbox."""

    when: str
    matches: list[Match]
    records: list[Record]
    unreadable: list[Unread] = []
    harmed_user_files: list[str] = []
    # The sessions that are whole here. While one is kept, later scans are compared with this one.
    baseline_of: list[str] = []

    def seen(self) -> Iterator[Seen]:
        return (Seen("disk", match.marker, match.path, self.line) for match in self.matches)


class Watched(Event):
    """The watch for late writes ended. From here on, what was deleted before it has to be off the disk."""

    # False where files were still changing.
    quiet: bool


class Shown(Event):
    """The markers that a program displayed for the first time after line `since`. Echoes are left out."""

    program: str
    since: int
    markers: list[str]
    # The line at which the program began, where that is known.
    started: int | None = None

    def seen(self) -> Iterator[Seen]:
        return (Seen("screen", marker, self.program, self.since) for marker in self.markers)


class Drafted(Event):
    """The composer showed this marker, and it was not sent."""

    marker: str


class Forked(Event):
    """This fork's source had a past, which the fork may hold for as long as it lives."""

    session: str
    past: list[str]


class Archived(Event):
    """The session was put away or, without `away`, taken out again."""

    session: str
    away: bool


class Provoked(Event):
    """One of `PROVOCATIONS` was done, or could not be."""

    name: str
    skip: Skip | None = None


class Frame(Event):
    name: str
    text: str
    baseline: str | None
    baseline_path: str
    # Why the baseline could not be read or written.
    baseline_error: str = ""
    # From the baseline to the text. It is empty where they match, or there is no baseline.
    diff: list[str] = []
    style_faults: list[str] = []
    accepted: bool = False

    @model_validator(mode="after")
    def _keep_a_mismatch(self) -> "Frame":
        """The first release stored no diff, which must not read as a match."""
        if "diff" not in self.model_fields_set and self.baseline and self.baseline != self.text:
            sides = ("-", self.baseline), ("+", self.text)
            self.diff = [sign + line for sign, text in sides for line in text.splitlines()]
        return self


class Cancelled(Event):
    """The state after the menu's default choice and an attempt at one more turn."""

    session: str
    delete_requests: int
    # Empty also if there were none between the choice and that turn.
    records: list[Record]
    alive: bool
    went_on: bool


class DeleteStarted(Event):
    session: str
    way: str
    # The part of a turn that was under way, if any.
    during: str = ""
    # Every marker that had been made by then.
    planted: list[str] = []


class DeleteAnswered(Event):
    session: str
    answer: Answer


class DeletePending(Event):
    """The product holds an unfinished delete of this session, with a way to finish it."""

    session: str


class AtAnswer(Event):
    """The stores and the wire, read as soon as the product had answered."""

    session: str
    records: list[Record]
    calls: list[DeleteCall] | None


class DeleteCalls(Event):
    """Every delete request since this session's delete began, once things had settled."""

    session: str
    calls: list[DeleteCall]


class BusyEnded(Event):
    """How a turn ended after a delete was tried during it."""

    session: str
    # The service's own answer, where the product refused and the service could be asked.
    service_answer: Answer | None
    # What the turn was still to say or print.
    late_markers: list[str]
    turn_cut: bool
    tool_ran_on: bool
    crashed: bool
    # The product answered only once the turn was allowed to end.
    queued: bool = False


class Replayed(Event):
    original: Receipt
    repeats: dict[str, Receipt]


class AskedForUnknown(Event):
    # What the made-up id was meant to be taken for, if anything.
    resembles: str = ""
    answer: Answer


class Repeated(Event):
    session: str = "root"
    answer: Answer
    before: list[Record]
    after: list[Record]


class TurnStates(Event):
    turns: list[TurnState]


class Resumed(Event):
    """`shown` and `sent` hold the markers on screen and in the next model request; None is out of sight."""

    session: str
    opened: bool
    refusal: str = ""
    shown: list[str] | None = None
    sent: list[str] | None = None


class Listed(Event):
    sessions: list[str]


class UserConfig(Event):
    when: Literal["before", "after"]
    digests: dict[str, str]


class Outbound(Event):
    """The product tried to reach this address outside the run. `markers` are those in all that it sent."""

    address: str
    markers: list[str]


class Confined(Event):
    """A sandbox's programs have ended. Each entry tells of something that could not be caught."""

    unseen_writes: list[str]
    unseen_sends: list[str]


class SecretsSought(Event):
    count: int
    places: list[str]
    unreadable: list[Unread]
