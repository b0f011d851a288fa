"""The ways a command ends, and the errors that lead there."""

import errno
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


class DiskFull(WipecheckError):
    """A product that cannot write may pass or fail for that reason alone, so nothing is judged."""

    def __str__(self) -> str:
        return "The disk is full, so there is no result. Free some space; --cleanup frees what a run took."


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
    """The product has no such feature. The checks that need it are skipped with this reason."""


class NotDescribed(Unsupported):
    """The target says nothing of a feature, which the product may well have. It names a key of `FEATURES`."""


class NotResumed(WipecheckError):
    """The product said, in so many words, that it cannot open the session."""


class NotObserved(WipecheckError):
    """A check asked for something that the run never saw, which makes it unknown."""


def sentence_for(error: BaseException) -> str:
    """What to tell the user about an error, whether or not it was foreseen."""
    if isinstance(error, WipecheckError):
        return str(error)
    if is_disk_full(error):
        return str(DiskFull())
    return f"wipecheck itself failed, with {type(error).__name__}: {error}"


def is_disk_full(error: BaseException) -> bool:
    """Also true of a used-up quota."""
    number = error.errno if isinstance(error, OSError) else None
    return isinstance(error, DiskFull) or number in (errno.ENOSPC, errno.EDQUOT)
