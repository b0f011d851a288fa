"""The operations of `--faults`, and what they record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .events import Event
from .injection import ProxyFault
from .operations import OnSession

Phase = Literal["before", "fault", "recovery", "repeat", "restart", "end"]


@dataclass(frozen=True)
class Fault(OnSession):
    """It is in force while the operations that it surrounds are played, and records whether it fired."""

    around: Sequence[OnSession]


@dataclass(frozen=True)
class Inject(Fault):
    """The proxy strikes the session's next delete."""

    fault: ProxyFault


@dataclass(frozen=True)
class LockDatabase(Fault):
    """Another process has the write lock. The path is relative to the sandbox."""

    database: str = ""
    mode: Literal["IMMEDIATE", "EXCLUSIVE"] = "IMMEDIATE"


class HoldTranscript(Fault):
    """Another process has the transcript open for appending, with a writer's lock."""


@dataclass(frozen=True)
class LinkTranscript(Fault):
    """A link to a file of the user's takes the transcript's place."""

    kind: Literal["symbolic", "hard"]


class StaleProcess(Fault):
    """The session's process stays open, and afterwards tries a turn and quits."""


@dataclass(frozen=True)
class Crash(OnSession):
    """Confirm the delete, and kill the product at the proxy's hold or at the database's write lock."""

    held: ProxyFault | None = None
    database: str = ""


@dataclass(frozen=True)
class Prepare(OnSession):
    """Open a session for a fault, take a turn, and inspect it."""

    check: str
    with_family: bool = False
    # It gives up on a lock at once, where the target can arrange that.
    impatient: bool = False


@dataclass(frozen=True)
class ForEachDatabase(Prepare):
    """Play these on a fresh session for each database that has a record of one."""

    operations: Sequence[OnSession] = ()


@dataclass(frozen=True)
class Inspect(OnSession):
    """Ask the service, scan, and record a `Checkpoint`."""

    phase: Phase


class DeleteFromOutside(OnSession):
    """Delete an open session from a second process, by each way until one does not refuse."""


class TryTurn(OnSession):
    """Submit a prompt that the product may well refuse."""


class Restart(OnSession):
    """Resume it, if it can be, and give the product its chance to repair it or to show it as pending."""


@dataclass(frozen=True)
class Recover(OnSession):
    """Use the product's command for a pending delete, in the session `via`, which is opened if need be."""

    via: str


class Finish(OnSession):
    """With the fault lifted, recover what is pending or else delete again, and inspect the session."""


class FaultFired(Event):
    """`how` tells what was seen of the fault, or why it did not fire."""

    session: str
    fired: bool
    how: str


class Checkpoint(Event):
    """It follows a scan, and adds what a scan does not see."""

    session: str
    phase: Phase
    # The id of each delete request that the product has sent for this session so far.
    requests: list[str | None] = []
    # The id of its unfinished request: empty if there is none, and None if the product saves none.
    pending: str | None = None
    pending_shown: bool = False


class TurnTried(Event):
    session: str
    taken: bool
