"""What Mind prints when it exits, held against the service's own totals."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

from ..core.events import Record, TurnState
from ..core.history import Event, History
from ..core.text import counted, squeezed
from .check import Check, Result, failed, failed_if_any, listed, passed, unknown
from .delete import not_deleted

# The service's `total_token_usage`.
Usage = dict[str, Any]
Ending = Literal["resume", "archived", "deleted", "pending"]

_SID = r"(?:sid_[0-9a-z]+_[0-9a-z]+_[0-9a-f]{6})?"
# Every line that a summary can have, without white space, since a narrow terminal wraps them anywhere.
_SUMMARY_LINE = re.compile(
    r"■?(?:Tokenusage(?:sofar)?:(?:total|input|cached|output|reasoning|[\d,=()+-])*"
    r"|Remoteworkmaystillberunning\."
    rf"|Tocontinuethissession,run:|mindresume{_SID}|Sessionarchived:{_SID}"
    r"|Sessiondeletionispending\.Inanewsession,run:|(?<!Recoverwith)/deleterecover(?:delete_[a-z2-7]{24})?)"
)


class Exited(Event):
    """One exit of the client. `printed` is what the screen gained from the exit key on."""

    case: str
    sid: str = ""
    status: int
    printed: str
    # The service's totals just before and after. None means that it gave none.
    usage: Usage | None = None
    usage_after: Usage | None = None
    stored_usage: Usage | None = None
    # The scripted model reported every count, so the totals have no excuse to be incomplete.
    fully_reported: bool = False
    request_id: str = ""
    colour_allowed: bool = True
    hint_coloured: bool | None = None
    hint_bold: bool | None = None
    cursor_visible: bool = True
    cleared_screen: bool = False
    markers_before: list[str] = []
    markers_after: list[str] = []


class ReplyLost(Event):
    """The service's own view of a delete whose reply the client never got."""

    injected: bool
    turns: list[TurnState]
    records: list[Record]


class RecoveredLater(Event):
    said: str
    confirmed: bool
    posts: int
    records: list[Record]


def usage_line(usage: Usage | None, *, final: bool) -> str | None:
    """None where the counts are not reliable, and the client must stay silent."""
    counts = usage or {}
    given, cached, output = (counts.get(f"{name}_tokens") for name in ("input", "cached_input", "output"))
    if given is None or cached is None or output is None:
        return None
    if counts.get("unreported_calls") != 0 or not counts.get("total_tokens"):
        return None
    reasoning = counts.get("reasoning_output_tokens")
    parts = [f"total={given - cached + output:,}", f"input={given - cached:,}"]
    parts += [f"(+ {cached:,} cached)"] if cached else []
    parts += [f"output={output:,}", *([f"(reasoning {reasoning:,})"] if reasoning else [])]
    return f"■ Token usage{'' if final else ' so far'}: {' '.join(parts)}"


def expected_lines(exited: Exited, ending: Ending, *, final: bool) -> list[str]:
    closing = {
        "resume": ["■ To continue this session, run:", f"mind resume {exited.sid}"],
        "archived": [f"■ Session archived: {exited.sid}"],
        "pending": [
            "■ Session deletion is pending. In a new session, run:",
            f"/delete recover {exited.request_id}",
        ],
        "deleted": [],
    }[ending]
    opening = [
        usage_line(exited.usage, final=final),
        None if final else "■ Remote work may still be running.",
    ]
    return [*filter(None, opening), *closing]


def _faults(exited: Exited, lines: list[str], status: int = 0) -> Iterator[str]:
    if exited.status != status:
        yield f"It exited with {exited.status}, not {status}."
    if _SUMMARY_LINE.findall(squeezed(exited.printed)) != [squeezed(line) for line in lines]:
        printed, wanted = " ".join(exited.printed.split())[-400:], " ".join(lines)
        yield f'It printed "{printed}", where the summary should be {f"`{wanted}`" if lines else "absent"}.'


def _summary(
    evidence: History, case: str, ending: Ending = "resume", *, final: bool, status: int = 0
) -> Result:
    exited = evidence.one(Exited, case=case)
    if exited.usage is None or (exited.usage_after is None and ending in ("resume", "archived")):
        return unknown("The service gave no usage totals to compare the summary with.")
    problems = list(_faults(exited, expected_lines(exited, ending, final=final), status))
    if exited.usage_after not in (None, exited.usage):
        problems.append("The service's totals changed, although no turn was taken.")
    line = usage_line(exited.usage, final=final)
    if not problems and not line and exited.fully_reported:
        return unknown("The service's totals are incomplete although every count was reported to it.")
    return failed_if_any(
        problems, line[2:] if line else "The counts are incomplete, and no usage was printed."
    )


def _worst(*results: Result) -> Result:
    return min(results, key=lambda result: ("fail", "unknown", "pass").index(result.status))


def _cold_resume(evidence: History) -> Result:
    idle, went_on = (evidence.one(Exited, case=case).usage or {} for case in ("resumed", "continued"))
    result = _worst(_summary(evidence, "resumed", final=False), _summary(evidence, "continued", final=True))
    calls = [usage.get("reported_calls", 0) + usage.get("unreported_calls", 0) for usage in (idle, went_on)]
    if result.status == "pass" and calls[1] <= calls[0]:
        return failed("After a resume and one more turn, the service's totals had not grown.")
    return result


def _stored_usage(evidence: History) -> Result:
    exited = evidence.one(Exited, case="live")
    if exited.usage is None:
        return unknown("The service gave no usage totals to compare with.")
    if exited.stored_usage != exited.usage:
        return failed(
            f"The local row holds {exited.stored_usage or 'nothing'}; the service has {exited.usage}."
        )
    return passed(f"All {len(exited.usage)} counts equal the service's.")


def _empty(evidence: History) -> Result:
    exits = [evidence.one(Exited, case=case) for case in ("empty /exit", "empty Ctrl+D")]
    return failed_if_any(
        (fault for each in exits for fault in _faults(each, [])), "No summary, by either exit."
    )


def _deleted(evidence: History) -> Result:
    return not_deleted(evidence, "root") or _summary(evidence, "deleted", "deleted", final=True)


def _unreported(evidence: History) -> Result:
    usage = evidence.one(Exited, case="unreported").usage
    if usage and not usage.get("unreported_calls"):
        return failed("The provider reported no usage for a call, but the service counts none as unreported.")
    return _summary(evidence, "unreported", final=True)


def _cache_unknown(evidence: History) -> Result:
    usage = evidence.one(Exited, case="cache unknown").usage or {}
    if (cached := usage.get("cached_input_tokens")) is not None:
        return failed(
            f"The provider reported no cache details, but the service counts {cached} cached tokens."
        )
    return _summary(evidence, "cache unknown", final=True)


def _not_lost(evidence: History) -> Result | None:
    lost = evidence.one(ReplyLost)
    if not lost.injected:
        return unknown("The proxy never got to lose a reply.")
    if not lost.turns or any(turn.state != "absent" for turn in lost.turns):
        return unknown("The delete whose reply was lost had not succeeded on the service.")
    return None


def _undecided(evidence: History) -> Result:
    return _not_lost(evidence) or _summary(evidence, "undecided", "pending", final=False)


def _recovered(evidence: History) -> Result:
    if doubt := _not_lost(evidence):
        return doubt
    later = evidence.one(RecoveredLater)
    problems = [] if later.confirmed else [f"The recovery did not succeed: {later.said}"]
    problems += [f"The delete was posted {later.posts} times."] if later.posts != 1 else []
    problems += [f"The session is still recorded in {listed(later.records, 3)}."] if later.records else []
    if not problems and not evidence.one(ReplyLost).records:
        return failed("The client had removed its records before it knew the outcome.")
    return failed_if_any(problems, "A new process finished it with no second POST, and no record is left.")


def _style(evidence: History) -> Result:
    hints = [exited for exited in evidence.some(Exited) if exited.hint_coloured is not None]
    problems = ["The resume command is bold." for exited in hints if exited.hint_bold]
    problems += [
        "The resume command has no colour." if each.colour_allowed else "It is coloured under NO_COLOR."
        for each in hints
        if each.hint_coloured != each.colour_allowed
    ]
    if not problems and len({exited.colour_allowed for exited in hints}) < 2:
        return unknown("The resume command was not seen both with and without NO_COLOR.")
    return failed_if_any(problems, "Coloured and not bold; plain under NO_COLOR.")


def _cursor(evidence: History) -> Result:
    exits = evidence.some(Exited)
    if hidden := [exited.case for exited in exits if not exited.cursor_visible]:
        return failed(f"The cursor stayed hidden after these exits: {listed(hidden)}.")
    return passed(f"Visible after {counted(len(exits), 'exit')}.")


def _scrollback(evidence: History) -> Result:
    exits = evidence.some(Exited)
    if cleared := [exited.case for exited in exits if exited.cleared_screen]:
        return failed(f"These exits cleared the screen or the scrollback: {listed(cleared)}.")
    if lost := [each.case for each in exits if set(each.markers_before) - set(each.markers_after)]:
        return failed(f"Part of the conversation was gone after these exits: {listed(lost)}.")
    if not (shown := [exited for exited in exits if exited.markers_before]):
        return unknown("No conversation was on the screen before an exit.")
    return passed(f"The conversation was still there after {counted(len(shown), 'exit')}.")


def alias_check(name: str, keys: str, status: int) -> Check:
    expected = f"{keys} exits with {status}, and prints the usage so far and how to resume."
    return _check(f"exit.{name}", expected, partial(_summary, case=keys, final=False, status=status))


def _check(name: str, expected: str, judge: Callable[[History], Result]) -> Check:
    return Check(f"summary.{name}", expected, judge)


USAGE = _check(
    "usage",
    "After a finished turn, the usage is printed once and equals the service's cumulative totals.",
    partial(_summary, case="live", final=True),
)
STORED_USAGE = _check("stored-usage", "The local usage row equals the service's totals.", _stored_usage)
COLD_RESUME = _check(
    "cold-resume",
    'After a resume the totals carry on, and are "so far" until a turn has ended.',
    _cold_resume,
)
STYLE = _check("style", "The resume command is coloured and not bold, and plain under NO_COLOR.", _style)
CURSOR = _check("cursor", "The cursor is visible after every exit.", _cursor)
SCROLLBACK = _check("scrollback", "The conversation stays in the terminal after every exit.", _scrollback)
ARCHIVED = _check(
    "archived",
    "After /archive, the summary says so in place of how to resume.",
    partial(_summary, case="archived", ending="archived", final=False),
)
EMPTY = _check("empty", "A session without a turn has no summary.", _empty)
DELETED = _check(
    "deleted", "After a delete, the usage from before it is printed, and nothing else.", _deleted
)
UNREPORTED = _check(
    "unreported", "With a call whose usage was not reported, no usage is printed.", _unreported
)
CACHE_UNKNOWN = _check(
    "cache-unknown",
    "Cache details that were not reported stay unknown, and no usage is printed.",
    _cache_unknown,
)
UNDECIDED = _check(
    "undecided", "After an undecided delete, the exit offers only that request's recover command.", _undecided
)
RECOVERED = _check(
    "recovered", "A new process finishes a delete whose reply was lost, by looking it up.", _recovered
)
