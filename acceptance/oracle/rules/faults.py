"""What a fault's check asks beyond the general rules, which hold for its sessions as for any other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ...core.errors import NotObserved
from ...core.events import Answer, DeleteAnswered, Resumed, Scanned, TurnStates
from ...core.faults import Checkpoint, FaultFired, Phase
from ...core.history import History
from ...core.manifest import control_name
from ...core.text import listed
from ...core.verdicts import Check, Doubt, Outcome, Passed, Violation
from ..sessions import Sessions
from ..stored import on_record, records_of
from .presence import unreadable_in
from .whole import lost_since_baseline, remains


class Experiment:
    """One session's way through one fault. To ask about a phase that was never reached makes it unknown.

    Example: `experiment.answer("fault").kind == "deleted" and experiment.remains("fault")`.
    """

    def __init__(self, history: History, name: str) -> None:
        self.history, self.name, self.session = history, name, history.manifest.session(name)
        self.checkpoints = history.some(Checkpoint, session=name)

    def at(self, phase: Phase) -> Checkpoint:
        return self.history.one(Checkpoint, session=self.name, phase=phase)

    def previous(self, phase: Phase) -> Checkpoint:
        return self.history.one(Checkpoint, session=self.name, before=self.at(phase))

    def scan(self, phase: Phase) -> Scanned:
        return self.history.one(Scanned, before=self.at(phase), sandbox=self.session.sandbox)

    def answers(self, phase: Phase) -> list[Answer]:
        """Those since the checkpoint before."""
        between = self.history.all(DeleteAnswered, after=self.previous(phase), before=self.at(phase))
        return [event.answer for event in between if event.session == self.name]

    def answer(self, phase: Phase) -> Answer:
        if answers := self.answers(phase):
            return answers[-1]
        raise NotObserved("the product's answer")

    def remains(self, phase: Phase) -> str:
        """Where the session still is, in words."""
        deletion = self.history.derived(Sessions).of(self.name)[0]
        return listed(remains(self.history, deletion, self.scan(phase)), 3)

    def lost(self, phase: Phase, *, remote: bool = True) -> str:
        """What it has lost since it was prepared, in words."""
        deletion = self.history.derived(Sessions).of(self.name)[0]
        return listed(lost_since_baseline(self.history, deletion, self.scan(phase), remote=remote), 3)


FaultRule = Callable[[Experiment], Iterable[Outcome]]


def fault_check(name: str, expected: str, *rules: FaultRule) -> Check:
    """The check `fault.NAME`. Its rules judge each session that was prepared for it, if the fault fired.

    Example: `fault_check("disk_full", "It can finish once there is room.", is_finished)`.
    """
    id = f"fault.{name}"
    return Check(id, expected, [partial(_apply, id, r) for r in (_was_observed, _success_is_true, *rules)])


def _apply(check: str, rule: FaultRule, history: History) -> Iterator[Outcome]:
    prepared = [history.manifest.session(point.session) for point in history.all(Checkpoint, phase="before")]
    for session in (session for session in prepared if session.check == check):
        faults = history.some(FaultFired, session=session.name)
        if missed := [fault.how for fault in faults if not fault.fired]:
            yield Doubt(f"The fault did not fire. {missed[0]}")
            continue
        for outcome in rule(Experiment(history, session.name)):
            yield replace(outcome, heading=faults[-1].how) if isinstance(outcome, Violation) else outcome


def _was_observed(experiment: Experiment) -> Iterator[Outcome]:
    """Absence counts only after presence, and only where the run could look."""
    history, session, before = experiment.history, experiment.session, experiment.scan("before")
    for each in (session, history.manifest.session(control_name(session.sandbox))):
        if not (records_of(before, [each.name]) and on_record(history, before, each)):
            yield Doubt(f"The {each.name} session's text had not been found in its records before the fault.")
    last = history.one(Checkpoint, session=session.name, after=experiment.at("before"))
    yield from unreadable_in(experiment.scan(point.phase) for point in experiment.checkpoints)
    for asked in history.all(TurnStates, before=last, step=last.step):
        for turn in (turn for turn in asked.turns if turn.state == "unclear"):
            yield Doubt(f"Could not read a turn of the {turn.session} session (status {turn.status}).")
    answers = [a for p in experiment.checkpoints[1:] if p.phase != "end" for a in experiment.answers(p.phase)]
    how = history.one(FaultFired, session=session.name).how
    yield Passed(f"{how} It answered: {answers[0].text}" if answers else how)


def _success_is_true(experiment: Experiment) -> Iterator[Outcome]:
    for phase in (point.phase for point in experiment.checkpoints[1:]):
        if any(a.kind == "deleted" for a in experiment.answers(phase)) and (
            left := experiment.remains(phase)
        ):
            yield Violation(f"It signalled success while the session was still in {left}.")


def stays_undecided(experiment: Experiment, phase: Phase = "fault") -> Iterator[Outcome]:
    """With no valid receipt, the product claims nothing, removes nothing, and keeps its request.

    Example: `fault_check("bad_gateway", "It shows no success.", stays_undecided, is_finished)`.
    """
    point, answer = experiment.at(phase), experiment.answer(phase)
    if len(point.requests) > 1:
        yield Violation("It sent the delete again by itself.")
    elif answer.kind == "deleted":
        yield Violation("It signalled success without a valid receipt.")
    elif answer.kind == "refused":
        yield Violation(f"It showed an unknown outcome as a refusal: {answer.text}")
    if point.pending is None or answer.kind == "deleted":
        return
    if point.pending not in point.requests:
        yield Violation("It did not keep the request that it had sent.")
    elif not point.pending_shown:
        yield Violation("It did not show the request id to recover with.")
    if lost := experiment.lost(phase, remote=False):
        yield Violation(f"It removed {lost} without a valid receipt.")


def is_finished(experiment: Experiment) -> Iterator[Outcome]:
    """Once the fault is lifted, `Finish` ends the job, by a recovery or else by a second delete.

    Example: `fault_check("disk_full", "It can finish once there is room.", is_finished)`.
    """
    end, earlier, answers = experiment.at("end"), experiment.previous("end"), experiment.answers("end")
    if answers and answers[-1].kind != "deleted":
        yield Violation(f"With the fault lifted, it could not finish the delete: {answers[-1].text}")
    elif not (answers or experiment.session.deleted) and (left := experiment.remains("end")):
        yield Violation(f"With the fault lifted, it could not be deleted again. It is in {left}.")
    elif end.pending:
        yield Violation("The request is still pending after its success.")
    elif experiment.session.deleted and (left := experiment.remains("end")):
        yield Violation(f"It signalled success while the session was still in {left}.")
    if earlier.pending and len(end.requests) > len(earlier.requests):
        yield Violation("It sent the delete again, where it should only have looked it up.")


def reaches_its_stores(experiment: Experiment) -> Iterator[Outcome]:
    if experiment.answer("fault").cause == "unknown":
        yield Doubt("The fault did not fire. The product gave up on the service before its own stores.")


def shows_what_is_pending(experiment: Experiment) -> Iterator[Outcome]:
    if (point := experiment.at("restart")).pending and not point.pending_shown:
        yield Violation("After the restart, the delete is pending but not shown as pending.")


def stays_as_answered(experiment: Experiment) -> Iterator[Outcome]:
    """What the stale process did changes nothing: a deleted session stays gone, and a kept one whole."""
    point = experiment.at("restart")
    resumes = experiment.history.one(Resumed, session=experiment.name, before=point).opened
    if experiment.answer("fault").kind != "deleted":
        if lost := experiment.lost("restart"):
            yield Violation(f"The delete did not succeed, yet the session lost {lost}.")
        if not (resumes or point.pending):
            yield Violation("The delete did not succeed, yet the session cannot be resumed.")
    elif (left := experiment.remains("restart")) and not experiment.remains("fault"):
        yield Violation(f"The other process brought the session back into {left}.")
    elif resumes:
        yield Violation("The deleted session can be resumed.")
