"""What each exit has to print, and to leave in the terminal."""

import re
from collections.abc import Iterator

from ....cases import (
    AtAnswer,
    DeleteAnswered,
    Doubt,
    Exchange,
    History,
    Outcome,
    Passed,
    TurnStates,
    Violation,
)
from ....tools import counted, listed, squeezed
from ..protocol import DELETE_ROUTE
from .operations import Exited, Totals

# The session whose delete gets no reply, and the exit that runs under NO_COLOR.
LOST, WITHOUT_COLOUR = "lost-reply", "exit"

_SID = r"(?:sid_[0-9a-z]+_[0-9a-z]+_[0-9a-f]{6})?"
# Every line that a summary can have, without white space, since a narrow terminal wraps them anywhere.
_SUMMARY_LINE = re.compile(
    r"■?(?:Tokenusage(?:sofar)?:(?:total|input|cached|output|reasoning|[\d,=()+-])*"
    r"|Remoteworkmaystillberunning\."
    rf"|Tocontinuethissession,run:|mindresume{_SID}|Sessionarchived:{_SID}"
    r"|Sessiondeletionispending\.Inanewsession,run:|(?<!Recoverwith)/deleterecover(?:delete_[a-z2-7]{24})?)"
)
# For the cases that do not end in how to resume.
_ENDINGS = {
    "archived": ["■ Session archived: {sid}"],
    "undecided": ["■ Session deletion is pending. In a new session, run:", "/delete recover {request_id}"],
    "deleted": [],
}
_HOW_TO_RESUME = ["■ To continue this session, run:", "mind resume {sid}"]


def summary(history: History, case: str, *, final: bool, status: int = 0) -> Iterator[Outcome]:
    """`final` means that the client saw a turn's end."""
    exited = history.one(Exited, case=case)
    if exited.usage is None or (exited.usage_after is None and case not in ("deleted", "undecided")):
        yield Doubt("The service gave no usage totals to compare the summary with.")
        return
    line = usage_line(exited.usage, final=final)
    lines = [line] if line else []
    lines += [] if final else ["■ Remote work may still be running."]
    lines += [ending.format_map(dict(exited)) for ending in _ENDINGS.get(case, _HOW_TO_RESUME)]
    yield from _differences(exited, lines, status)
    if exited.usage_after not in (None, exited.usage):
        yield Violation("The service's totals changed, although no turn was taken.")
    if not line and history.capabilities.scripted and case not in ("unreported", "cache unknown"):
        yield Doubt("The service's totals are incomplete although every count was reported to it.")
    yield Passed(line[2:] if line else "The counts are incomplete, and no usage was printed.")


def usage_line(usage: Totals, *, final: bool) -> str | None:
    """None where the counts are not reliable, and the client must stay silent."""
    given, cached, output = (usage.get(f"{name}_tokens") for name in ("input", "cached_input", "output"))
    if given is None or cached is None or output is None:
        return None
    if usage.get("unreported_calls") != 0 or not usage.get("total_tokens"):
        return None
    reasoning = usage.get("reasoning_output_tokens")
    parts = [f"total={given - cached + output:,}", f"input={given - cached:,}"]
    parts += [f"(+ {cached:,} cached)"] if cached else []
    parts += [f"output={output:,}", *([f"(reasoning {reasoning:,})"] if reasoning else [])]
    return f"■ Token usage{'' if final else ' so far'}: {' '.join(parts)}"


def _differences(exited: Exited, lines: list[str], status: int = 0) -> Iterator[Violation]:
    if exited.status != status:
        yield Violation(f"It exited with {exited.status}, not {status}.")
    if _SUMMARY_LINE.findall(squeezed(exited.printed)) != [squeezed(line) for line in lines]:
        printed, wanted = " ".join(exited.printed.split())[-400:], f"`{' '.join(lines)}`"
        yield Violation(
            f'It printed "{printed}", where the summary should be {wanted if lines else "absent"}.'
        )


def totals_carry_on(history: History) -> Iterator[Outcome]:
    yield from summary(history, "resumed", final=False)
    yield from summary(history, "continued", final=True)
    totals = [history.one(Exited, case=case).usage or {} for case in ("resumed", "continued")]
    before, after = (each.get("reported_calls", 0) + each.get("unreported_calls", 0) for each in totals)
    if all(totals) and after <= before:
        yield Violation("After a resume and one more turn, the service's totals had not grown.")


def stored_usage_is_current(history: History) -> Iterator[Outcome]:
    exited = history.one(Exited, case="live")
    if exited.usage is None:
        yield Doubt("The service gave no usage totals to compare with.")
    elif (stored := exited.stored_usage) != exited.usage:
        yield Violation(f"The local row holds {stored or 'nothing'}; the service has {exited.usage}.")
    else:
        yield Passed(f"All {len(exited.usage)} counts equal the service's.")


def empty_session_has_none(history: History) -> Iterator[Outcome]:
    for case in ("empty /exit", "empty Ctrl+D"):
        yield from _differences(history.one(Exited, case=case), [])
    yield Passed("No summary, by either exit.")


def after_a_delete(history: History) -> Iterator[Outcome]:
    if history.one(DeleteAnswered, session="root").answer.kind == "deleted":
        yield from summary(history, "deleted", final=True)
    else:
        yield Doubt("The product never said that it had deleted the root.")


def unreported_call_is_counted(history: History) -> Iterator[Outcome]:
    if (usage := history.one(Exited, case="unreported").usage) and not usage.get("unreported_calls"):
        yield Violation(
            "The provider reported no usage for a call, but the service counts none as unreported."
        )
    else:
        yield from summary(history, "unreported", final=True)


def cache_stays_unknown(history: History) -> Iterator[Outcome]:
    if (count := (history.one(Exited, case="cache unknown").usage or {}).get("cached_input_tokens")) is None:
        yield from summary(history, "cache unknown", final=True)
    else:
        yield Violation(
            f"The provider reported no cache details, but the service counts {count} cached tokens."
        )


def after_a_lost_reply(history: History) -> Iterator[Outcome]:
    yield from _not_lost(history) or summary(history, "undecided", final=False)


def recovery_only_looks_up(history: History) -> Iterator[Outcome]:
    if doubts := _not_lost(history):
        yield from doubts
        return
    lost = history.some(AtAnswer, session=LOST)[0]
    answer = history.one(DeleteAnswered, session=LOST, after=lost).answer
    if answer.kind != "deleted":
        yield Violation(f"The recovery did not succeed: {answer.text}")
    if (posts := len(_posts(history))) != 1:
        yield Violation(f"The delete was posted {posts} times.")
    if records := history.one(AtAnswer, session=LOST, after=lost).records:
        yield Violation(f"The session is still recorded in {listed(records, 3)}.")
    if not lost.records:
        yield Violation("The client had removed its records before it knew the outcome.")
    yield Passed("A new process finished it with no second POST, and no record is left.")


def _posts(history: History) -> list[Exchange]:
    posts = history.all(Exchange, sender="target", method="POST", path=DELETE_ROUTE)
    return [post for post in posts if post.request.get("sid") in history.manifest.session(LOST).ids]


def _not_lost(history: History) -> list[Doubt]:
    asked = history.some(TurnStates, after=history.some(DeleteAnswered, session=LOST)[0])[0]
    if not any(post.injected for post in _posts(history)):
        return [Doubt("The proxy never got to lose a reply.")]
    if {turn.state for turn in asked.turns if turn.session == LOST} != {"absent"}:
        return [Doubt("The delete whose reply was lost had not succeeded on the service.")]
    return []


def hint_is_styled(history: History) -> Iterator[Outcome]:
    hints = [exited for exited in history.some(Exited) if exited.hint_coloured is not None]
    for exited in hints:
        if exited.hint_bold:
            yield Violation("The resume command is bold.")
        if exited.case == WITHOUT_COLOUR and exited.hint_coloured:
            yield Violation("It is coloured under NO_COLOR.")
        if exited.case != WITHOUT_COLOUR and not exited.hint_coloured:
            yield Violation("The resume command has no colour.")
    if len({exited.case == WITHOUT_COLOUR for exited in hints}) < 2:
        yield Doubt("The resume command was not seen both with and without NO_COLOR.")
    yield Passed("Coloured and not bold; plain under NO_COLOR.")


def cursor_is_visible(history: History) -> Iterator[Outcome]:
    exits = history.some(Exited)
    if hidden := [exited.case for exited in exits if not exited.cursor_visible]:
        yield Violation(f"The cursor stayed hidden after these exits: {listed(hidden)}.")
    yield Passed(f"Visible after {counted(len(exits), 'exit')}.")


def scrollback_is_kept(history: History) -> Iterator[Outcome]:
    exits = history.some(Exited)
    if cleared := [exited.case for exited in exits if exited.cleared_screen]:
        yield Violation(f"These exits cleared the screen or the scrollback: {listed(cleared)}.")
    others = [exited for exited in exits if not exited.cleared_screen]
    if lost := [exited.case for exited in others if set(exited.markers_before) - set(exited.markers_after)]:
        yield Violation(f"Part of the conversation was gone after these exits: {listed(lost)}.")
    if shown := [exited for exited in exits if exited.markers_before]:
        yield Passed(f"The conversation was still there after {counted(len(shown), 'exit')}.")
    else:
        yield Doubt("No conversation was on the screen before an exit.")
