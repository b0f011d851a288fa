"""What a rule can say about a history, and the checks that show it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from .capabilities import Skip
from .history import History

Status = Literal["pass", "fail", "unknown", "warn", "skip"]
Verdict = Literal["pass", "fail", "unknown"]
RUN_STOPPED = "The run stopped before this could be decided."


def verdict(statuses: Iterable[Status]) -> Verdict:
    """The worst wins. With nothing but skips, nothing was shown."""
    seen = set(statuses)
    if "fail" in seen:
        return "fail"
    return "unknown" if "unknown" in seen or not seen - {"skip"} else "pass"


class Finding(BaseModel):
    """Deleted text on disk. `tolerated` holds the reason, where there is one."""

    marker: str
    role: str
    session: str
    channel: str
    # Relative to the main sandbox.
    path: str
    location: str
    kind: Literal["live", "recoverable"]
    seen: list[str]
    tolerated: str = ""
    check: str = ""
    # The command line of the process that wrote it, and the step in which it did; where that was seen.
    written_by: str | None = None
    step: str | None = None
    excerpt: str = ""


@dataclass(frozen=True)
class Statement:
    """A sentence from a rule. It goes to the check that holds the rule, unless `checks` names others."""

    text: str
    checks: Sequence[str] = ()


@dataclass(frozen=True)
class Violation(Statement):
    """One thing that is wrong. A known file quotes `text`, so it names one cause and keeps its wording."""

    # `tolerated` is a warning, and a failure with --strict. `warn` is never more than a warning.
    severity: Literal["fail", "tolerated", "warn"] = "fail"
    finding: Finding | None = None
    # A line that the check puts before it, and before its like.
    heading: str = ""


class Doubt(Statement):
    """Something that was not seen, or not to the end. It makes its check unknown."""


class Passed(Statement):
    """What was seen to be right. A check that gets none of these does not pass."""


Outcome = Violation | Doubt | Passed | Skip
# A rule yields all that it finds, and never returns at the first.
Rule = Callable[[History], Iterable[Outcome]]


@dataclass(frozen=True)
class Check:
    """A view of what the general rules say under its id, and of what its own rules say.

    Example: `Check("notes.gone", "A deleted session has no notes.", [notes_are_gone])`.
    """

    id: str
    # What a pass means, as a sentence for the report.
    expected: str
    rules: Sequence[Rule] = ()
    # It can judge from the disk alone, so `--verify` repeats it.
    local: bool = False
    # Anything later in the run can still fail it, so a run that stops leaves it unknown.
    open_ended: bool = False
