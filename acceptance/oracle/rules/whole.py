"""A delete that failed or was cut short leaves the session whole, gone, or pending with a way to finish.

A refused one leaves it kept, which `kept.py` holds it to.
"""

from collections.abc import Iterator

from ...core.events import Exchange, Resumed, Scanned, TurnStates
from ...core.history import History
from ...core.text import listed
from ...core.verdicts import Outcome, Violation
from ..sessions import Deletion, Sessions
from ..stored import baselines, known_turns, losses, records_of


def is_whole_gone_or_pending(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for deletion in (d for d in sessions.deletions if d.outcome == "undecided" and not history.verifying):
        started, checks = deletion.started, [deletion.session.check or deletion.checks("delete.confirmed")[0]]
        for scan in history.all(Scanned, after=started, sandbox=started.sandbox)[:1]:
            # With no answer and no scan in its own case, it stalled, and may still be under way.
            stalled = not deletion.answered and scan.step != started.step
            if stalled or scan.line > deletion.until or sessions.is_pending(deletion, scan):
                continue
            if not (half := _half_there(history, deletion, scan)):
                continue
            if started.during:
                yield Violation(lost_during(started.during), checks)
            elif deletion.answered:
                yield Violation(f"The failed delete left the session half there: {half}", checks, "tolerated")
            else:
                yield Violation(f"After the restart, it is half there and not pending: {half}", checks)


def lost_during(phase: str) -> str:
    return f"During {phase}: the delete was not confirmed, but the session lost stored text or records."


def remains(history: History, deletion: Deletion, scan: Scanned) -> list[str]:
    """Where the session still is at this scan, in words. The service is asked just before a scan."""
    in_service = known_turns(_asked(history, deletion, scan), deletion.names)
    return [record.brief for record in records_of(scan, deletion.names)] + ["the service"] * bool(in_service)


def lost_since_baseline(
    history: History, deletion: Deletion, scan: Scanned, *, remote: bool = True
) -> list[str]:
    """What the session has lost by this scan, in words."""
    first = history.derived(Sessions).of(deletion.session.name)[0].started
    before = [baseline for baseline in baselines(history, deletion.session) if baseline.line < first.line]
    if first.during and len(before) > 1:
        # A record that is there only during a turn, such as a lock, goes with the turn.
        before.append(before[-1].model_copy(update={"records": before[-2].records}))
    lost = [loss for baseline in before[-1:] for loss in losses(history, deletion.family, baseline, scan)]
    known = known_turns(history.all(TurnStates, before=first, sandbox=first.sandbox), deletion.names)
    turns = (turn for answer in _asked(history, deletion, scan) for turn in answer.turns)
    forgotten = any(turn.state == "absent" and turn.turn in known for turn in turns)
    return lost + ["its turns in the service"] * (remote and forgotten)


def _asked(history: History, deletion: Deletion, scan: Scanned) -> list[TurnStates]:
    return history.all(TurnStates, after=deletion.started, before=scan, sandbox=scan.sandbox)[-1:]


def _half_there(history: History, deletion: Deletion, scan: Scanned) -> str:
    # A product whose reply was lost cannot know what its service did. While it says so and keeps the
    # session whole, a second delete is its way to finish.
    exchanges = history.all(Exchange, after=deletion.started, before=scan, sandbox=scan.sandbox)
    in_the_dark = deletion.answered and any(exchange.injected for exchange in exchanges)
    left = remains(history, deletion, scan)
    lost = lost_since_baseline(history, deletion, scan, remote=not in_the_dark)
    resumes = [
        e.opened
        for e in history.all(Resumed, session=deletion.session.name, after=deletion.started, before=scan)
    ]
    if left and lost:
        return f"it lost {listed(lost, 3)}, and is still in {listed(left, 3)}."
    if left and not all(resumes):
        return f"it cannot be resumed, and is still in {listed(left, 3)}."
    return "it has no record, but can be resumed." if any(resumes) and not left else ""
