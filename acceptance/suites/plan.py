"""Which cases a run plays in which sandbox, and which checks judge them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..core.capabilities import Capabilities
from ..core.case import Case
from ..core.errors import UsageError
from ..core.manifest import MAIN
from ..core.operations import Scan, Watch
from ..core.options import Options
from ..core.verdicts import Check
from ..oracle.checks import STORY
from . import story
from .lookalike import lookalike_case
from .past import past_cases
from .ways import way_cases


@dataclass(frozen=True)
class Plan:
    # The cases of each sandbox in order, the main one first.
    sandboxes: dict[str, list[Case]]
    checks: list[Check]
    # Of every check that the run would have without --only.
    all_ids: list[str]


def plan_for(capabilities: Capabilities, options: Options, more: Sequence[Case]) -> Plan:
    """`more` are the cases beyond the shared deletion plans: the faults, and the target's own."""
    told = list(story.story(capabilities, options))
    cases = [
        *way_cases(capabilities),
        lookalike_case(capabilities),
        *past_cases(capabilities, options),
        *more,
    ]
    in_story = _distinct(
        [*STORY, *(check for part in told if isinstance(part, Case) for check in part.checks)]
    )
    # The first way's delete during a turn comes early in the contract's order.
    checks = _distinct([in_story[0], *cases[0].checks, *in_story, *_checks_of(cases)])
    ids = [check.id for check in checks]
    wanted = {*options.only, *options.require}
    if unknown := sorted(wanted - set(ids)):
        raise UsageError(f"This run has no check {unknown[0]}. Its checks are: {', '.join(sorted(ids))}.")
    # Any delete in any case can fail a general check, so for one of those all cases are played.
    shared = [*in_story, *_checks_of(case for case in cases if not case.standalone)]
    general = {check.id for check in shared if check.open_ended}
    if options.only and not wanted & general:
        chosen = [case for case in cases if wanted & {check.id for check in case.checks}]
        # A check that came along with a chosen case cannot be judged without its other cases.
        halved = {check.id for check in _checks_of(case for case in cases if case not in chosen)}
        checks = _distinct(check for check in _checks_of(chosen) if check.id not in halved)
        if all(case.standalone for case in chosen) and wanted <= {check.id for check in checks}:
            return Plan(_without_story(_by_sandbox(chosen, capabilities)), checks, ids)
        cases, checks = [c for c in cases if c in chosen or not c.checks], _distinct([*in_story, *checks])
    groups = _by_sandbox(cases, capabilities)
    late = any(case.moment in ("restarted", "last") for case in groups[MAIN])
    parts = [*story.opening(MAIN), *told, "last", *story.closing(MAIN, follow_up=late, watch=late)]
    others = {
        name: list(_in_own_sandbox(name, own, capabilities)) for name, own in groups.items() if name != MAIN
    }
    return Plan({MAIN: _at_their_moments(parts, groups[MAIN]), **others}, checks, ids)


def _by_sandbox(cases: Iterable[Case], capabilities: Capabilities) -> dict[str, list[Case]]:
    shared = capabilities.slow_start or not capabilities.offline
    groups: dict[str, list[Case]] = {MAIN: []}
    for case in (case for case in cases if case.operations):
        groups.setdefault(MAIN if shared and not case.alone else case.sandbox, []).append(case)
    return groups


def _at_their_moments(parts: Iterable[Case | str], cases: Sequence[Case]) -> list[Case]:
    return [
        case
        for part in parts
        for case in ([part] if isinstance(part, Case) else [c for c in cases if c.moment == part])
    ]


def _in_own_sandbox(name: str, cases: Sequence[Case], capabilities: Capabilities) -> Iterator[Case]:
    """What follows the root's delete follows these too."""
    alone = cases[0].alone
    early = [case for case in cases if alone and case.moment == "prepared"]
    yield from _at_their_moments(story.opening(name, with_control=not alone), early)
    yield from (case for case in cases if case not in early)
    if not alone:
        yield Case("watch for late writes", [Watch(), Scan("after the delete")])
        yield from story.restart(name, warm=capabilities.has_service)
        yield from story.recall(name)
    yield from story.closing(name, follow_up=False, watch=False)


def _without_story(groups: dict[str, list[Case]]) -> dict[str, list[Case]]:
    """The first cases take the main sandbox, which the story leaves free."""
    filled = [(name, cases) for name, cases in groups.items() if cases] or [(MAIN, [])]
    plans = {}
    for name, cases in [(MAIN, filled[0][1]), *filled[1:]]:
        opening = story.opening(name, with_control=not any(case.alone for case in cases))
        parts = [*opening, "last", *story.closing(name, follow_up=False, watch=True)]
        plans[name] = _at_their_moments(parts, cases)
    return plans


def _checks_of(cases: Iterable[Case]) -> list[Check]:
    return [check for case in cases for check in case.checks]


def _distinct(checks: Iterable[Check]) -> list[Check]:
    return list({check.id: check for check in checks}.values())
