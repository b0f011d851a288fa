"""The observations of the shared scenario. A case with its own defines them beside its checks."""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

from .log import Observation

# Why a delete is undecided, where the product says: no word from the service, or a local failure.
Cause = Literal["", "unknown", "not_saved", "local"]


class Answer(BaseModel):
    """What the product said to a delete. `undecided` is anything but a clear yes or no."""

    kind: Literal["deleted", "refused", "undecided"]
    text: str
    # Something in the answer that contradicts it, such as an offer to resume.
    flaw: str = ""
    cause: Cause = ""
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

    def __str__(self) -> str:
        return f"{self.path} › {self.location}" if self.location else self.path


class Sighting(BaseModel):
    marker: str
    path: str
    location: str
    kind: Literal["live", "recoverable"]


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


class TurnState(BaseModel):
    session: str
    turn: str
    state: Literal["absent", "active", "ended", "unclear"]
    status: int | None


class StepEnded(Observation):
    name: str
    seconds: float
    outcome: Literal["done", "stalled", "unsupported"]
    checks: list[str] = []
    reason: str = ""
    screen: str = ""


class RunStopped(Observation):
    """The run ended before its story did."""

    reason: str
    screen: str = ""


class Recording(Observation):
    """A terminal's asciicast or a page's screenshot. `path` is relative to the run directory."""

    name: str
    path: str
    started: float


class ModelRequest(Observation):
    """A request to the scripted model. `markers` are those in any part of it."""

    route: str
    side: bool
    markers: list[str]
    method: str = "POST"
    query: str = ""
    headers: dict[str, str] = {}
    # Pieces to be joined. A number n repeats the nth text piece of the run's requests, counted from 0.
    body: list[str | int] = []
    # Why part of the request could not be read, and so not searched.
    unread: str = ""
    status: int | None = None
    # The model spoke: this was no refusal, list of models or count of tokens.
    replied: bool = True


class Exchange(Observation):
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


class Look(Observation):
    """The sandbox at one moment. `sightings` holds every session's markers and ids."""

    when: str
    sightings: list[Sighting]
    records: list[Record]
    unreadable: list[Unread] = []
    harmed_user_files: list[str] = []


class Drafted(Observation):
    """The composer showed this marker, and it was not sent."""

    marker: str


class Frame(Observation):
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


class Cancelled(Observation):
    """The state after the menu's default choice and an attempt at one more turn."""

    session: str
    delete_requests: int
    # Empty also if there were none between the choice and that turn.
    records: list[Record]
    alive: bool
    went_on: bool


class DeleteStarted(Observation):
    session: str
    way: str
    # Every marker that had been made by then.
    planted: list[str] = []


class DeleteAnswered(Observation):
    session: str
    answer: Answer


class AtAnswer(Observation):
    """The stores and the wire, read as soon as the product had answered."""

    session: str
    records: list[Record]
    calls: list[DeleteCall] | None


class DeleteCalls(Observation):
    """Every delete request since this session's delete began, once things had settled."""

    session: str
    calls: list[DeleteCall]


class BusyAnswered(Observation):
    session: str
    way: str
    during: str
    answers: list[Answer]
    late_markers: list[str]


class BusyEnded(Observation):
    session: str
    way: str
    during: str
    turn_cut: bool
    tool_ran_on: bool
    crashed: bool


class Replayed(Observation):
    original: Receipt
    repeats: dict[str, Receipt]


class AskedForUnknown(Observation):
    answer: Answer


class Repeated(Observation):
    answer: Answer
    before: list[Record]
    after: list[Record]


class TurnStates(Observation):
    when: Literal["before", "after"]
    turns: list[TurnState]


class Resumed(Observation):
    """`shown` and `sent` hold the markers on screen and in the next model request; None is out of sight."""

    session: str
    opened: bool
    refusal: str = ""
    shown: list[str] | None = None
    sent: list[str] | None = None


class Listed(Observation):
    sessions: list[str]


class UserConfig(Observation):
    when: Literal["before", "after"]
    digests: dict[str, str]


class SecretsSought(Observation):
    count: int
    places: list[str]
    unreadable: list[Unread]
