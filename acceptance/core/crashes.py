"""The operations of `--crashes`, and what they record.

The sandbox is put back before each try, so what a try sees is no part of the history's one line of time.
It is held inside these events instead, where the general rules do not look.
"""

import shlex
from dataclasses import dataclass

from pydantic import BaseModel

from .events import Answer, Event, Resumed, Scanned
from .operations import OnSession, Operation
from .places import database_of

WHOLE_OR_GONE, ORPHANS, BYSTANDERS = "crash.whole_or_gone", "crash.orphans", "crash.bystanders"
REPORTED = "error.reported"
# Between a check and a point, in `--only`.
AT = "@"


def replay_of(check: str, point: str) -> str:
    return f"(Replay: --crashes --only {shlex.quote(check + AT + point)})"


@dataclass(frozen=True)
class TraceDelete(OnSession):
    """Hold a control and this session, watch one undisturbed delete, and put the sandbox back."""

    way: str


@dataclass(frozen=True)
class AtEachCall(Operation):
    # Only at these. Empty means at all.
    points: tuple[str, ...] = ()


class KillAtEachCall(AtEachCall):
    """Start the product on each state that a kill would have left, and delete again."""


class FailEachCall(AtEachCall):
    """Delete once more for each call, and make that one fail."""


class FileCall(BaseModel):
    """A call that changes a file. Its paths are in the sandbox; a rename has two."""

    name: str
    paths: list[str]
    # WAY:NAME:PATH:N, for the Nth such call. It is the same in every run, unlike the paths.
    point: str
    # The state that a kill just before it leaves.
    state: int = 0

    @property
    def kind(self) -> str:
        return self.point.rpartition(":")[0]

    @property
    def file(self) -> str:
        """The same in every run, and for a database and its side files."""
        return database_of(self.kind.split(":", 2)[2]).removesuffix("-shm")

    @property
    def error(self) -> str:
        return "ENOSPC" if self.name == "write" else "EIO"

    @property
    def failure(self) -> str:
        return f"The fault was {self.error} at the {self}."

    def __str__(self) -> str:
        return f"{self.name} of {' to '.join(self.paths)}"


class Listing(BaseModel):
    sessions: list[str] = []
    # What the product said instead.
    failure: str = ""


class Restarted(BaseModel):
    """What the product made of a state."""

    # None where it has no list.
    listing: Listing | None
    resumes: list[Resumed]
    scan: Scanned

    def resume_of(self, name: str) -> Resumed | None:
        return next((resumed for resumed in self.resumes if resumed.session == name), None)


class DeleteTraced(Event):
    """An undisturbed delete: the measure for all that were disturbed."""

    session: str
    way: str
    calls: list[FileCall]
    answer: Answer
    before: Restarted
    # Once it had settled, and then after a restart.
    left: Scanned
    after: Restarted
    # The same two scans of a second delete, which followed a list and a resume as those after a kill do.
    again: tuple[Scanned, Scanned] | None = None

    @property
    def once_settled(self) -> list[Scanned]:
        return [self.left, *(self.again or ())[:1]]

    @property
    def once_restarted(self) -> list[Scanned]:
        return [self.after.scan, *(self.again or ())[1:]]

    def kill_at(self, call: FileCall) -> str:
        earlier = "".join(f"after the {each}, and " for each in self.calls[: self.calls.index(call)][-1:])
        return f"The fault was a kill {earlier}before the {call}."


class KillTried(Event):
    """`point` is the first call before which a kill leaves this state."""

    point: str
    restarted: Restarted | None = None
    # To the second delete, where one was needed and could be asked for.
    answer: Answer | None = None
    end: Restarted | None = None
    # The product held the delete as unfinished, with a way to finish it.
    pending: bool = False
    # The command was repeated before anything else was started.
    at_once: bool = False
    stall: str = ""


class ErrorTried(Event):
    point: str
    fired: bool = False
    # None where it said nothing that the target knows.
    answer: Answer | None = None
    printed_error: bool = False
    left: Scanned | None = None
    # None where that state had been seen before, or the time for such states was up.
    restarted: Restarted | None = None
    state_skipped: bool = False
    stall: str = ""
