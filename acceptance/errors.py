"""The ways a command ends, and the errors that lead there."""

from enum import IntEnum


class ExitStatus(IntEnum):
    PASSED = 0
    FAILED = 1
    REFUSED = 2
    UNKNOWN = 3


class WipecheckError(Exception):
    """A problem whose message is a sentence for the user: the cause, then the way out."""

    exit_status = ExitStatus.UNKNOWN


class UsageError(WipecheckError):
    """Wrong usage or a refusal. Nothing was changed."""

    exit_status = ExitStatus.REFUSED


class Stalled(WipecheckError):
    """Something that was waited for did not happen, so nothing can be concluded."""

    def __init__(self, reason: str, screen: str = "") -> None:
        super().__init__(f"{reason}\nLast screen:\n{screen}" if screen else reason)
        self.reason = reason
        self.screen = screen


class TurnCut(Stalled):
    """The product ended a turn without its reply."""


class OpenElsewhere(Stalled):
    """The product will not let a second process work on a session."""


class Unsupported(WipecheckError):
    """The target has no such feature. The checks that need it are skipped with this reason."""


class NotResumed(WipecheckError):
    """The product said, in so many words, that it cannot open the session."""


class NotObserved(WipecheckError):
    """A check asked for something that the run never saw, which makes it unknown."""
