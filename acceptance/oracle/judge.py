"""Runs the rules on a history, and sorts what they say by check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..core.capabilities import Skip
from ..core.errors import NotObserved
from ..core.events import RunStopped, StepEnded
from ..core.history import History
from ..core.verdicts import RUN_STOPPED, Check, Doubt, Outcome, Passed, Rule, Violation
from .checks import check_for
from .rules import GENERAL


@dataclass
class Judgement:
    """All that was said under one check's id."""

    violations: list[Violation] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    skip: Skip | None = None
    # What one of its rules asked for, and the history lacks.
    missing: str = ""
    lines: set[int] = field(default_factory=set)

    def add(self, outcome: Outcome) -> None:
        if isinstance(outcome, Skip):
            self.skip = self.skip or outcome
        elif isinstance(outcome, Violation):
            self.violations.append(outcome)
        else:
            (self.passes if isinstance(outcome, Passed) else self.doubts).append(outcome.text)


def judge(history: History, checks: Sequence[Check]) -> Iterator[tuple[Check, Judgement]]:
    """Each check with its judgement; then, for a violation that none of them claims, one more check."""
    judgements: dict[str, Judgement] = defaultdict(Judgement)
    for rule in GENERAL:
        _apply(rule, history, [check.id for check in checks], judgements)
    for check in checks:
        for rule in check.rules:
            _apply(rule, history, [check.id], judgements)
    for check in checks:
        yield check, _completed(check, judgements.pop(check.id, Judgement()), history)
    for id, judgement in judgements.items():
        if judgement.violations and (check_for(id).local or not history.verifying):
            yield check_for(id), judgement


def _apply(rule: Rule, history: History, ids: Sequence[str], judgements: dict[str, Judgement]) -> None:
    """`ids` get what the rule addresses to no check, and the doubt if it breaks off."""
    history.consulted, addressed = set(), set[str]()

    def deliver(outcome: Outcome) -> None:
        for id in (not isinstance(outcome, Skip) and outcome.checks) or ids:
            judgements[id].add(outcome)
            addressed.add(id)

    try:
        for outcome in rule(history):
            deliver(outcome)
    except NotObserved as missing:
        for id in ids:
            judgements[id].missing = str(missing)
    except Exception as error:
        deliver(Doubt(f"The check itself failed, with {type(error).__name__}: {error}"))
    for id in addressed:
        judgements[id].lines |= history.consulted


def _completed(check: Check, judgement: Judgement, history: History) -> Judgement:
    """What was not seen, or not seen to the end, is unknown."""
    steps = [] if history.verifying else [step for step in history.all(StepEnded) if check.id in step.checks]
    stopped = bool(history.all(RunStopped)) and not history.verifying
    stalls = [step for step in steps if step.outcome == "stalled" and step.reason]
    judgement.skip = judgement.skip or next((step.skip for step in steps if step.skip), None)
    judgement.lines |= {step.line for step in stalls}
    if judgement.missing:
        judgement.passes.clear()
    undecided = judgement.missing or not (judgement.passes or judgement.violations or judgement.doubts)
    # A failure may be the first of several, and a known file may accept just that one.
    cut_short = undecided or any(violation.severity == "fail" for violation in judgement.violations)
    if stalls:
        judgement.doubts = [step.reason for step in stalls]
    elif stopped and (check.open_ended or cut_short) and (judgement.passes or not judgement.skip):
        judgement.doubts = [RUN_STOPPED]
    elif undecided and not judgement.skip:
        judgement.doubts.append(
            f"An earlier step did not get as far as recording {judgement.missing or 'it'}."
        )
    return judgement
