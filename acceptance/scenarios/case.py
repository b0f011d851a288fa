"""A case is an addition to the story, with the checks that judge it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..checks.check import Check
from ..run.context import Run

# prepared   the configuration is written; nothing has started
# started    the control session exists, and is closed
# planted    the root holds all its markers, and is open in `run.conversations["root"]`
# deleted    the root is deleted and late writes have settled; nothing was restarted
# restarted  the target was restarted, and the control and the fork were resumed
# last       the story is over; the target runs, and one more look follows
Moment = Literal["prepared", "started", "planted", "deleted", "restarted", "last"]


@dataclass(frozen=True)
class Case:
    """It runs as one step. Cases that share a check are parts of one test, and run together."""

    name: str
    moment: Moment
    play: Callable[[Run], None]
    # With no checks it only takes notes, and a stall in it ends the run.
    checks: Sequence[Check] = ()
    # Its checks need no root, so `--only` can leave the story out.
    standalone: bool = False
    # It only reads the disk, so `--verify` plays it again.
    local: bool = False
