"""Sessions with a past: one that is not to be stored, one that has grown old, one from an older release."""

from dataclasses import dataclass

from .events import Event
from .manifest import Session
from .operations import OnSession, Operation

EXPIRY_GONE, EXPIRY_BYSTANDERS = "expiry.gone", "expiry.bystanders"
UPGRADE_WHOLE = "upgrade.whole"


def view_of(session: Session, topic: str = "") -> str:
    """The check that shows what the general rules find of this session's delete, if it has a past.

    What retention or an old format leaves behind is no fault of an ordinary delete.
    """
    if session.check.startswith(UPGRADE_WHOLE):
        return session.check.replace("whole", "residue" if topic.startswith("residue") else "gone", 1)
    return EXPIRY_GONE if session.check == EXPIRY_BYSTANDERS else ""


@dataclass(frozen=True)
class TalkEphemerally(OnSession):
    """Take one turn that the product promises not to store, and leave."""

    check: str
    # The stored session that it goes on from, if any.
    resumes: str = ""


@dataclass(frozen=True)
class WatchEphemeral(Operation):
    """Like `Watch`, counted from the last ephemeral turn."""


@dataclass(frozen=True)
class OpenTwin(OnSession):
    """Like `Open`, under an id that begins like that of another session."""

    of: str
    check: str


@dataclass(frozen=True)
class Age(OnSession):
    """Make it and its sub-agents too old to keep."""


@dataclass(frozen=True)
class Expire(OnSession):
    """Set off the product's clean-up. It counts as this session's delete once it has touched that."""


@dataclass(frozen=True)
class InOlderRelease(Operation):
    operations: tuple[Operation, ...]


@dataclass(frozen=True)
class DeleteClosed(OnSession):
    """Delete it without opening it, which could convert it to a newer format."""

    way: str


class EphemeralEnded(Event):
    session: str


class OlderRelease(Event):
    """It has written this sandbox's sessions so far."""

    version: str
