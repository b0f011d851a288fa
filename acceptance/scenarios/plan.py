"""Which cases and checks a run has, given the target's abilities and the user's flags."""

from dataclasses import dataclass

from ..checks.bystanders import bystander_checks
from ..checks.check import Check
from ..checks.delete import MISSING, confirmed_check, forgotten_check, resume_check
from ..checks.isolation import ISOLATION
from ..checks.menu import menu_checks
from ..checks.presence import PLANTED
from ..checks.residue import residue_checks
from ..checks.service import service_checks
from ..errors import UsageError
from ..run.context import Run
from ..run.options import Options
from ..targets.base import Target
from .busy import busy_cases
from .case import Case, Moment
from .faults import fault_cases
from .other_ways import other_way_cases


@dataclass(frozen=True)
class Plan:
    cases: list[Case]
    checks: list[Check]
    with_story: bool

    def play(self, run: Run, moment: Moment) -> None:
        for case in self.cases:
            if case.moment == moment:
                _play(run, case)

    def play_local(self, run: Run) -> None:
        for case in self.cases:
            if case.local:
                _play(run, case)


def plan_for(target: Target, options: Options) -> Plan:
    busy = busy_cases(target)
    cases = [*busy, *other_way_cases(target), *target.cases(), *fault_cases(target, options)]
    story = _story_checks(target, busy[0].checks[0])
    if not options.only:
        return Plan(cases, _distinct([*story, *(check for case in cases for check in case.checks)]), True)
    known = {check.id for check in story} | {check.id for case in cases for check in case.checks}
    if strangers := sorted(set(options.only) - known):
        raise UsageError(f"This run has no check {strangers[0]}. Its checks are: {', '.join(sorted(known))}.")
    chosen = [case for case in cases if any(check.id in options.only for check in case.checks)]
    # A check that came along with a chosen case cannot be judged without its other cases.
    halved = {check.id for case in cases if case not in chosen for check in case.checks}
    checks = [check for case in chosen for check in case.checks if check.id not in halved]
    if all(case.standalone for case in chosen) and set(options.only) <= {check.id for check in checks}:
        return Plan(chosen, _distinct(checks), False)
    in_story = [check for check in story if check is not busy[0].checks[0]]
    return Plan(
        [case for case in cases if case in chosen or not case.checks], _distinct(in_story + checks), True
    )


def check_ids(target: Target, options: Options) -> list[str]:
    """Of every check that the run would have without --only."""
    return [check.id for check in plan_for(target, options.model_copy(update={"only": []})).checks]


def _story_checks(target: Target, busy: Check) -> list[Check]:
    """The contract's checks, in its order."""
    receipt, scope, replay, remote_gone = service_checks(has_service=target.service is not None)
    local_gone, *residue = residue_checks("root", target.kept)
    return [
        *(PLANTED, busy, *menu_checks(target.frames)),
        *(confirmed_check("root"), receipt, scope, replay, MISSING),
        *(remote_gone, local_gone, resume_check("root"), *bystander_checks(target)),
        *(*residue, forgotten_check(scripted=target.scripted), *ISOLATION),
    ]


def _distinct(checks: list[Check]) -> list[Check]:
    return list({check.id: check for check in checks}.values())


def _play(run: Run, case: Case) -> None:
    with run.step(case.name, [check.id for check in case.checks]):
        case.play(run)
