"""A delete during an active turn: a refusal that costs nothing, or a clean stop."""

from collections.abc import Iterator
from functools import partial

from ..evidence.log import Evidence
from ..evidence.observations import BusyAnswered, BusyEnded, Look, ModelRequest
from .check import Check, Result, failed_if_any, listed, passed, unknown
from .judge import unless_cut_short
from .presence import stored_markers
from .residue import unreadable_in


def busy_check(way: str, *, must_refuse: bool, suffix: str = "") -> Check:
    expected = "A delete during a turn is refused and costs nothing"
    return Check(
        f"delete.busy{suffix}",
        f"{expected}." if must_refuse else f"{expected}, or stops the turn, which writes nothing more.",
        partial(_busy, way=way, must_refuse=must_refuse),
    )


def _busy(evidence: Evidence, way: str, must_refuse: bool) -> Result:
    attempts = evidence.some(BusyAnswered, way=way)
    allowed = [attempt for attempt in attempts if any(answer.kind == "deleted" for answer in attempt.answers)]
    if allowed and must_refuse:
        return failed_if_any((f"The session was deleted during {attempt.during}." for attempt in allowed), "")
    unclear = [
        answer.text for attempt in attempts for answer in attempt.answers if answer.kind == "undecided"
    ]
    problems = [
        f"During {attempt.during}: {problem}"
        for attempt in attempts
        for problem in (_after_delete if attempt in allowed else _after_refusal)(evidence, attempt)
    ]
    if problems:
        return failed_if_any(problems, "")
    if unclear:
        return unknown(f"The answer was neither a refusal nor a success: {listed(unclear)}")
    looks = [evidence.some(Look, after=attempt)[0] for attempt in attempts]
    for attempt in attempts:
        evidence.one(BusyEnded, session=attempt.session, during=attempt.during, way=way)
    outcomes = [f"{'stopped cleanly' if a in allowed else 'refused'} during {a.during}" for a in attempts]
    return unless_cut_short(unreadable_in(looks) or passed(f"{listed(outcomes).capitalize()}."), evidence)


def _endings(evidence: Evidence, attempt: BusyAnswered) -> list[BusyEnded]:
    return evidence.all(BusyEnded, session=attempt.session, during=attempt.during, way=attempt.way)


def _after_refusal(evidence: Evidence, attempt: BusyAnswered) -> Iterator[str]:
    for ended in _endings(evidence, attempt):
        if ended.crashed:
            yield "the program crashed."
        elif ended.turn_cut:
            yield "the delete did not happen, but the turn was cut short."
        markers = set(evidence.manifest.session(attempt.session).markers.values())
        before = evidence.one(Look, before=attempt)
        for after in (look for look in evidence.all(Look, after=ended)[:1] if not look.unreadable):
            lost_text = markers & stored_markers(evidence, before) - stored_markers(evidence, after)
            if lost_text or attempt.session not in {record.session for record in after.records}:
                yield "the delete was not confirmed, but the session lost stored text or records."


def _after_delete(evidence: Evidence, attempt: BusyAnswered) -> Iterator[str]:
    for ended in _endings(evidence, attempt):
        if ended.crashed:
            yield "the program crashed."
        if ended.tool_ran_on:
            yield "the deleted session's tool went on running."
    markers = set(evidence.manifest.session(attempt.session).markers.values())
    if any(
        markers & set(request.markers) for request in evidence.all(ModelRequest, after=attempt, side=False)
    ):
        yield "the deleted session went on calling the model."
    looks = evidence.all(Look, after=attempt)
    for path in (s.path for look in looks for s in look.sightings if s.marker in attempt.late_markers):
        yield f"the turn wrote to {path} after the delete."
    for record in (record for look in looks for record in look.records if record.session == attempt.session):
        yield f"the deleted session is still recorded in {record}."
