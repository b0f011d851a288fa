"""A delete during an active turn: a refusal that costs nothing, or a clean stop."""

from collections.abc import Iterator

from ...core.events import BusyEnded, ModelRequest, Scanned
from ...core.history import History
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Deletion, Sessions
from ..stored import records_of
from .presence import unreadable_in


def is_refused_or_stops_cleanly(history: History, way: str) -> Iterator[Outcome]:
    for deletion in history.derived(Sessions).deletions:
        started, during = deletion.started, deletion.started.during
        if not (during and deletion.answered and started.way == way):
            continue
        endings = history.all(BusyEnded, session=started.session, after=started)[:1]
        answers = [deletion.answered.answer, *(e.service_answer for e in endings if e.service_answer)]
        deleted = any(answer.kind == "deleted" for answer in answers)
        if deleted and history.capabilities.refuses_busy_delete:
            yield Violation(f"The session was deleted during {during}.")
        for ended in endings:
            problems = _after_delete(history, deletion, ended) if deleted else _after_refusal(ended)
            yield from (Violation(f"During {during}: {problem}") for problem in problems)
        for answer in (answer for answer in answers if answer.kind == "undecided"):
            yield Doubt(f"The answer was neither a refusal nor a success: {answer.text}")
        scans = history.all(Scanned, after=started, sandbox=started.sandbox)[:1]
        yield from unreadable_in(scans)
        if endings and scans:
            how = "Waited for the turn's end" if endings[0].queued else "Stopped cleanly"
            yield Passed(f"{how if deleted else 'Refused'} during {during}.")
        else:
            yield Doubt(f"The turn was not followed to its end, after a delete during {during}.")


def _after_refusal(ended: BusyEnded) -> Iterator[str]:
    if ended.crashed:
        yield "the program crashed."
    elif ended.turn_cut:
        yield "the delete did not happen, but the turn was cut short."


def _after_delete(history: History, deletion: Deletion, ended: BusyEnded) -> Iterator[str]:
    if ended.crashed:
        yield "the program crashed."
    if ended.tool_ran_on:
        yield "the deleted session's tool went on running."
    markers = set(deletion.session.markers.values())
    if any(markers & set(r.markers) for r in history.all(ModelRequest, after=deletion.answered, side=False)):
        yield "the deleted session went on calling the model."
    # A turn that was waited for wrote before the delete, so its text is residue like any other.
    late = [] if ended.queued else ended.late_markers
    for scan in history.all(Scanned, after=ended, sandbox=ended.sandbox):
        for match in (match for match in scan.matches if match.marker in late):
            yield f"the turn wrote to {match.path} after the delete."
        for record in records_of(scan, deletion.names):
            yield f"the deleted session is still recorded in {record}."
