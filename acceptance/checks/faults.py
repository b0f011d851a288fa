"""What is recorded about a fault, and the rules that hold under every one of them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel

from ..core.errors import NotObserved
from ..core.events import Answer, Record
from ..core.history import Event, History
from .check import Check, Result, Status, failed_if_any, listed, passed, unknown

When = Literal["before", "fault", "recovery", "repeat", "restart", "end"]


def _place(record: Record) -> str:
    """Without its folders, which the evidence has."""
    return str(record.model_copy(update={"path": PurePath(record.path).name}))


class Standing(BaseModel):
    """A session with its sub-agents: their records, the markers in those, and the service's turns."""

    records: list[Record] = []
    markers: list[str] = []
    turns: list[str] = []
    unclear: list[str] = []

    @property
    def remains(self) -> list[str]:
        return [*map(_place, self.records), *(["the service"] if self.turns else [])]

    def losses(self, earlier: "Standing", *, remote: bool = True) -> list[str]:
        lost = [_place(record) for record in earlier.records if record not in self.records]
        if not self.unclear:
            lost += ["its text"] if set(earlier.markers) - set(self.markers) else []
            lost += ["its turns in the service"] if remote and set(earlier.turns) - set(self.turns) else []
        return lost


class FaultState(Event):
    """Where things stood at one moment of one fault. A field is None where it does not apply."""

    check: str
    session: str
    # Which of several stores this session is for.
    subject: str = ""
    when: When
    answer: Answer | None = None
    own: Standing
    bystanders: dict[str, Standing]
    harmed_files: list[str] = []
    # The request id of each delete that the product has sent for this session, and of each look-up.
    deletes: list[str | None] = []
    look_ups: list[str] = []
    # The unfinished request on disk; empty if there is none.
    intent: str | None = None
    intent_shown: bool | None = None
    resumes: bool | None = None
    takes_turns: bool | None = None


class FaultFired(Event):
    """`how` tells what was seen of the fault, or why it did not fire."""

    session: str
    fired: bool
    how: str


class Trial:
    """One session's way through one fault."""

    def __init__(self, evidence: History, session: str) -> None:
        self.evidence = evidence
        self.session = session
        self.states = evidence.some(FaultState, session=session)
        self.before = self.states[0]

    def at(self, when: When) -> FaultState:
        return self.evidence.one(FaultState, session=self.session, when=when)

    def answer(self, when: When) -> Answer:
        if answer := self.at(when).answer:
            return answer
        raise NotObserved("the product's answer")


class Tolerated(str):
    """A problem that is a warning, and a failure only with `--strict`."""


Rule = Callable[[Trial], Iterable[str]]


def fault_check(name: str, expected: str, *rules: Rule) -> Check:
    check = f"fault.{name}"
    return Check(check, expected, partial(_judge, check=check, rules=[_honest, _harmless, *rules]))


def _judge(evidence: History, check: str, rules: list[Rule]) -> Result:
    # A session is tried again only when its fault did not fire, so the last for each store counts.
    sessions = {state.subject: state.session for state in evidence.some(FaultState, check=check)}
    results: list[tuple[Status, str]] = []
    for subject, session in sessions.items():
        try:
            result = _judge_trial(Trial(evidence, session), rules)
        except NotObserved as missing:
            if not results:
                raise
            result = unknown(f"The evidence that this needs ({missing}) was never recorded.")
        results.append((result.status, f"{subject}: {result.detail}" if subject else result.detail))
    statuses = [status for status, _ in results]
    worst = min(statuses, key=["fail", "unknown", "warn", "pass"].index)
    detail = " ".join(detail for status, detail in results if status == worst or status == "warn")
    return Result(worst, detail, strict="warn" in statuses)


def _judge_trial(trial: Trial, rules: list[Rule]) -> Result:
    fault = trial.evidence.one(FaultFired, session=trial.session)
    if not fault.fired:
        return unknown(f"The fault did not fire. {fault.how}")
    problems: list[str] = []
    missing = None
    for rule in rules:
        try:
            for problem in rule(trial):
                problems.append(problem)
        except NotObserved as error:
            missing = error
    if not all(isinstance(problem, Tolerated) for problem in problems):
        return failed_if_any([fault.how, *problems], "")
    if missing:
        raise missing
    if doubt := _doubt(trial):
        return unknown(doubt)
    answers = [state.answer.text for state in trial.states if state.answer and state.when != "end"]
    story = " ".join([fault.how, *(f"It answered: {text}" for text in answers[:1]), *problems])
    return Result("warn", story) if problems else passed(story)


def _doubt(trial: Trial) -> str:
    """Absence counts only after presence."""
    for name, standing in {trial.session: trial.before.own, **trial.before.bystanders}.items():
        if not (standing.records and standing.markers):
            return f"The {name} session's text had not been found in its records before the fault."
    unclear = [
        reason
        for state in trial.states
        for each in (state.own, *state.bystanders.values())
        for reason in each.unclear
    ]
    return f"Could not read {listed(unclear, 3)}." if unclear else ""


def _honest(trial: Trial) -> Iterator[str]:
    for state in trial.states:
        if state.answer and state.answer.kind == "deleted" and state.own.remains:
            yield f"It signalled success while the session was still in {listed(state.own.remains, 3)}."
            return


def _harmless(trial: Trial) -> Iterator[str]:
    for state in trial.states:
        for name, standing in state.bystanders.items():
            if lost := standing.losses(trial.before.bystanders[name]):
                yield f"The {name} session lost {listed(lost, 3)}."
        yield from (f"{path} was changed or removed." for path in state.harmed_files)
