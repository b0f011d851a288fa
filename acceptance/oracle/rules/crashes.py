"""What has to hold after a kill, and after an error, at any call of a delete."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from ...core.crashes import (
    BYSTANDERS,
    ORPHANS,
    REPORTED,
    WHOLE_OR_GONE,
    DeleteTraced,
    ErrorTried,
    KillTried,
    Restarted,
    replay_of,
)
from ...core.events import Scanned
from ...core.history import History
from ...core.manifest import control_name
from ...core.places import SEPARATOR, place_in
from ...core.text import counted, listed
from ...core.verdicts import Check, Doubt, Outcome, Passed, Violation
from ..leftovers import Leftovers
from ..stored import losses, on_record, records_of, retention_rule
from .presence import unreadable_in

Tried = KillTried | ErrorTried
_Rule = Callable[[History, DeleteTraced, Tried], Iterable[Violation | Doubt]]


def _whole_or_gone(history: History, trace: DeleteTraced, tried: Tried) -> Iterator[Violation | Doubt]:
    if not (isinstance(tried, KillTried) and tried.restarted):
        return
    remains = _remains(history, trace, tried.restarted)
    lost = _lost(history, trace, tried.restarted, trace.session)
    if not (remains and lost and tried.end):
        return
    half = f"It is half deleted: it {'; it '.join(lost)}. It is still in {listed(remains, 3)}."
    if _remains(history, trace, tried.end):
        yield Violation(f"{half} {_second_delete(tried)}")
    elif not tried.pending:
        yield Violation(f"{half} A second delete finishes it.", severity="warn")


def _no_orphans(history: History, trace: DeleteTraced, tried: Tried) -> Iterator[Violation | Doubt]:
    if isinstance(tried, KillTried) and tried.end:
        for left in _text_left(history, trace, trace.once_restarted, tried.end.scan):
            yield replace(left, text=f"After a restart, {left.text}. {_second_delete(tried)}")


def _bystanders(history: History, trace: DeleteTraced, tried: Tried) -> Iterator[Violation | Doubt]:
    name = control_name(trace.sandbox)
    last = tried.end.scan if isinstance(tried, KillTried) and tried.end else None
    seen = [tried.restarted] if tried.restarted else []
    # After an error, the disk as the delete left it counts only where no restart could mend it.
    if scan := last or (tried.left if isinstance(tried, ErrorTried) and tried.state_skipped else None):
        seen.append(Restarted(listing=None, resumes=[], scan=scan))
    always = _lost(history, trace, trace.after, name)
    if lost := dict.fromkeys(
        loss for each in seen for loss in _lost(history, trace, each, name) if loss not in always
    ):
        yield Violation(f"Another session {'; it '.join(lost)}.")
        return
    markers = set(history.manifest.session(name).markers.values())
    kept = set.intersection(*(_live_in(scan, markers) for scan in (trace.before.scan, trace.after.scan)))
    if paths := sorted(path for each in seen for path in kept - _live_in(each.scan, markers)):
        yield Violation(
            f"Another session is whole, but its text is gone from {listed(paths, 3)}.", severity="warn"
        )


def _live_in(scan: Scanned, markers: set[str]) -> set[str]:
    return {m.path.removesuffix("-wal") for m in scan.matches if m.marker in markers and m.kind == "live"}


def _reported(history: History, trace: DeleteTraced, tried: Tried) -> Iterator[Violation | Doubt]:
    if not (isinstance(tried, ErrorTried) and tried.left) or (
        tried.answer and tried.answer.kind != "deleted"
    ):
        return
    left = list(_text_left(history, trace, trace.once_settled, tried.left))
    records = Leftovers(history.manifest, trace.session, trace.once_settled).records(tried.left)
    if records and not any(each.severity == "fail" for each in left):
        left = [Violation(f"the session is still recorded in {listed(records, 3)}")]
    if tried.answer and tried.restarted and not any(each.severity == "fail" for each in left):
        left = _back_after_a_restart(history, trace, tried.restarted) or left
    for each in left:
        if tried.answer:
            anyway = "printed the error and still " * tried.printed_error
            yield replace(each, text=f"It {anyway}signalled success, but {each.text}.")
        else:
            advice = f"Put its words for a failure in delete.{trace.way}.failed, or raise --timeout."
            yield Doubt(f"It gave no answer that the target knows, and {each.text}. {advice}")


def _back_after_a_restart(history: History, trace: DeleteTraced, now: Restarted) -> list[Violation]:
    if places := _remains(history, trace, now):
        return [Violation(f"after a restart the session is in {listed(places, 3)}")]
    left = _text_left(history, trace, trace.once_restarted, now.scan)
    return [replace(each, text=f"after a restart {each.text}") for each in left if each.severity == "fail"]


def _lost(history: History, trace: DeleteTraced, now: Restarted, name: str) -> list[str]:
    """How this session is worse off than before the delete. Each entry goes on from "it"."""
    before, lost = trace.before, []
    if gone := losses(history, history.manifest.family(name), before.scan, now.scan):
        lost.append(f"lost {listed((each.partition(SEPARATOR)[0] for each in gone), 3)}")
    if (
        before.listing
        and name in before.listing.sessions
        and now.listing
        and name not in now.listing.sessions
    ):
        lost.append("is not listed" + f" ({now.listing.failure})" * bool(now.listing.failure))
    was, resumed = before.resume_of(name), now.resume_of(name)
    if was and was.opened and resumed and not resumed.opened:
        lost.append(f"cannot be resumed ({resumed.refusal})")
    elif was and resumed and set(was.shown or ()) - set(resumed.shown or ()):
        lost.append("resumes without its text")
    return lost


def _remains(history: History, trace: DeleteTraced, now: Restarted) -> list[str]:
    """Where the session still is, and would not be after an undisturbed delete."""

    def offered(seen: Restarted) -> list[str]:
        resumed = seen.resume_of(trace.session)
        is_listed = seen.listing and trace.session in seen.listing.sessions
        return ["the list"] * bool(is_listed) + ["what can be resumed"] * bool(resumed and resumed.opened)

    records = Leftovers(history.manifest, trace.session, trace.once_restarted).records(now.scan)
    return [
        *(record.path for record in records),
        *(place for place in offered(now) if place not in offered(trace.after)),
    ]


def _text_left(
    history: History, trace: DeleteTraced, measures: list[Scanned], scan: Scanned
) -> Iterator[Violation]:
    """Live text fails. Text that is only recoverable, or is kept by design, is tolerated."""
    leftovers = Leftovers(history.manifest, trace.session, measures)
    live, tolerated = list[str](), list[str]()
    for match in leftovers.text(scan):
        kept = retention_rule(history.capabilities.kept, match, leftovers.channels[match.marker])
        place = place_in(match.path, match.location)
        (tolerated if kept or match.kind == "recoverable" else live).append(place)
    severity: Literal["fail", "tolerated"] = "fail" if live else "tolerated"
    if places := sorted(live or tolerated):
        how = "still" if live else "recoverable, or kept by design,"
        yield Violation(f"its text is {how} in {listed(places, 3)}", severity=severity)


def _second_delete(tried: KillTried) -> str:
    if tried.at_once:
        return "That is so if the delete is repeated before anything is listed or resumed."
    if not tried.answer:
        return "There is no way left to delete it again."
    return f"A second delete said: {tried.answer.text.rstrip('.')}."


def _apply(id: str, rule: _Rule, kinds: tuple[type[Tried], ...], history: History) -> Iterator[Outcome]:
    traces = history.all(DeleteTraced)
    extent = " ".join(_extent(history, trace, kind) for trace in traces for kind in kinds)
    for trace in traces:
        yield from _was_observed(history, trace)
        for kind in kinds:
            for outcome in _at_first_points(id, rule, history, trace, _tries(history, trace, kind)):
                yield replace(outcome, heading=extent) if isinstance(outcome, Violation) else outcome
    if traces and all(_tries(history, trace, kind) for trace in traces for kind in kinds):
        yield Passed(extent)


def _at_first_points(
    id: str, rule: _Rule, history: History, trace: DeleteTraced, tries: list[Tried]
) -> Iterator[Violation | Doubt]:
    """One sentence for each distinct problem, with the first call at which it came."""
    by_point, told = {tried.point: tried for tried in tries}, set[tuple[str, str]]()
    for call, tried in ((call, by_point[call.point]) for call in trace.calls if call.point in by_point):
        is_kill = isinstance(tried, KillTried)
        fired = isinstance(tried, KillTried) or tried.fired
        for outcome in [*_doubts(tried), *(rule(history, trace, tried) if fired else ())]:
            if (key := (outcome.text, "" if is_kill else call.paths[0])) not in told:
                told.add(key)
                fault = trace.kill_at(call) if is_kill else call.failure
                yield replace(outcome, text=f"{outcome.text} {fault} {replay_of(id, call.point)}")


def _tries(history: History, trace: DeleteTraced, kind: type[Tried]) -> list[Tried]:
    return list(history.all(kind, sandbox=trace.sandbox))


def _was_observed(history: History, trace: DeleteTraced) -> Iterator[Doubt]:
    """Absence counts only after presence."""
    before = trace.before
    for session in map(history.manifest.session, (trace.session, control_name(trace.sandbox))):
        resumed = before.resume_of(session.name)
        if not (records_of(before.scan, [session.name]) and on_record(history, before.scan, session)):
            yield Doubt(f"The {session.name} session's text had not been found in its records.")
        if (resumed and not resumed.opened) or (
            before.listing and session.name not in before.listing.sessions
        ):
            yield Doubt(f"Even before the delete, the {session.name} session was not listed or resumed.")
    if not (trace.calls and _lost(history, trace, trace.after, trace.session)):
        yield Doubt(f"The undisturbed delete by {trace.way} was not seen to remove anything from a file.")
    yield from unreadable_in([before.scan, trace.left, trace.after.scan])


def _doubts(tried: Tried) -> Iterator[Doubt]:
    if tried.stall:
        yield Doubt(tried.stall)
    elif isinstance(tried, ErrorTried) and not tried.fired:
        yield Doubt("The fault did not fire: no later delete made its call.")
    restarts = [tried.restarted, tried.end if isinstance(tried, KillTried) else None]
    left = [tried.left] if isinstance(tried, ErrorTried) and tried.left else []
    yield from unreadable_in([*left, *(each.scan for each in restarts if each)])


def _extent(history: History, trace: DeleteTraced, kind: type[Tried]) -> str:
    tries, points = _tries(history, trace, kind), counted(len(trace.calls), "point")
    if kind is KillTried:
        states = len({call.state for call in trace.calls})
        judged = "each judged" if len(tries) == states else f"of which a sample of {len(tries)} was judged"
        return f"By {trace.way}: a kill at {points} leaves {counted(states, 'state')}, {judged}."
    sample = "each of" if len(tries) == len(trace.calls) else f"a sample of {len(tries)} of"
    skipped = sum(isinstance(tried, ErrorTried) and tried.state_skipped for tried in tries)
    return f"By {trace.way}: an error at {sample} {points}{f', {skipped} without a restart' * bool(skipped)}."


def _check(id: str, expected: str, rule: _Rule, *kinds: type[Tried]) -> Check:
    # A run that stops may not have reached every way to delete.
    return Check(id, expected, [partial(_apply, id, rule, kinds)], open_ended=True)


_OTHERS = _check(
    BYSTANDERS,
    "After each kill or error, every other session is listed and whole.",
    _bystanders,
    KillTried,
    ErrorTried,
)
AFTER_KILLS = [
    _check(
        WHOLE_OR_GONE, "After a kill at any call, the session is whole or gone.", _whole_or_gone, KillTried
    ),
    _check(
        ORPHANS,
        "After a kill, a restart and a second delete, no text is left that an undisturbed delete removes.",
        _no_orphans,
        KillTried,
    ),
    _OTHERS,
]
AFTER_ERRORS = [
    _OTHERS,
    _check(
        REPORTED,
        "When a call fails, the product says so, or leaves no more than an undisturbed delete does.",
        _reported,
        ErrorTried,
    ),
]
