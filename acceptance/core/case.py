"""A case is a plan, with the checks that it is played for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .manifest import MAIN
from .operations import Operation
from .verdicts import Check

# prepared   the configuration is written; nothing has started
# started    the control session exists, and is closed
# planted    the root holds all its markers, and is open
# deleted    the root is deleted and late writes have settled; nothing was restarted
# restarted  the target was restarted, and the control and the fork were resumed
# last       the story is over, and the target runs
Moment = Literal["prepared", "started", "planted", "deleted", "restarted", "last"]


@dataclass(frozen=True)
class Case:
    """It is played as one step. Cases that share a check are parts of one test, and run together.

    Example: `Case("talk twice", [Open("chatty"), Say("chatty"), Say("chatty", "again")], [check])`.
    """

    name: str
    operations: Sequence[Operation]
    # A stall makes these unknown, and `Unsupported` skips them. With none, either ends the sandbox's plan.
    checks: Sequence[Check] = ()
    # Its place in the main story, if it is played there.
    moment: Moment = "started"
    # The name of a sandbox for it and its like, with a control of its own. A product that is slow to start,
    # or that has a real service, plays it in the main one.
    sandbox: str = MAIN
    # It can cost any session, so its sandbox has no control and is never shared.
    alone: bool = False
    # Its checks need no root, so `--only` can leave the story out.
    standalone: bool = False
    # It only reads the disk, so `--verify` plays it again.
    local: bool = False
