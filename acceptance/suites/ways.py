"""A product's ways to delete often differ, so each is tried during a turn, and on a fully marked session."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.capabilities import NO_SUCH_WAY, Capabilities, Skip
from ..core.case import Case
from ..core.manifest import MAIN
from ..core.operations import (
    SHORT_WATCH,
    AskService,
    Close,
    Delete,
    DeleteBeforeReply,
    DeleteDuringTurn,
    Draft,
    Fork,
    Kill,
    Open,
    Operation,
    Plant,
    Provoke,
    Resume,
    Say,
    Scan,
    Watch,
)
from ..core.verdicts import Check
from ..oracle.checks import busy_check, story_checks, way_checks
from .story import forked


def way_cases(capabilities: Capabilities) -> Iterator[Case]:
    forks = capabilities.forks == "independent" and not capabilities.slow_start
    for way in capabilities.delete_ways:
        with_fork = forks and way not in capabilities.ways_by_title
        suffix, check, name = capabilities.suffix(way), busy_check(capabilities, way), f"by-{way}"
        # Another copy of a service is costly, so there the first way is tried only beside the root.
        sandbox = MAIN if capabilities.has_service and not suffix else name
        busy = [DeleteDuringTurn(f"busy-{way}", way, check.id)]
        yield Case(f"delete by {way} during a turn", busy, [check], sandbox=sandbox, standalone=True)
        late = [DeleteBeforeReply(f"late-{way}", way, check.id)]
        yield Case(f"delete by {way} before a late reply", late, [check], sandbox=sandbox, standalone=True)
        if suffix or (with_fork and sandbox != MAIN):
            # The root has every channel for the first way, so that needs only the fork's end.
            talk = [Plant(name), Say(name, "followup"), Provoke(name), Draft(name)] if suffix else [Say(name)]
            operations = list(_talk_and_delete(name, way, talk, with_fork=with_fork))
            yield Case(f"delete a session by {way}", operations, way_checks(suffix), sandbox=sandbox)
        if with_fork and not suffix and sandbox != MAIN:
            operations = _fork_first(f"{name}-source", way)
            yield Case(
                "delete a fork before its source", operations, story_checks("fork.intact"), sandbox=sandbox
            )
    for way in capabilities.lacking_ways:
        absent = replace(busy_check(capabilities, way), id=f"delete.busy.{way}")
        yield skipped([absent, *way_checks(f".{way}")], NO_SUCH_WAY)


def skipped(checks: Sequence[Check], skip: Skip) -> Case:
    """Nothing is played for these, and the report says why."""
    views = [Check(check.id, check.expected, [lambda _: [skip]]) for check in checks]
    return Case(f"skip {checks[0].id}", [], views, standalone=True)


def _talk_and_delete(
    name: str, way: str, talk: Sequence[Operation], *, with_fork: bool
) -> Iterator[Operation]:
    fork = f"{name}-fork"
    yield Open(name)
    yield from forked(name, Fork(name, fork, "probe")) if with_fork else ()
    yield from (*talk, Scan(f"before the {name}'s delete", (name,)))
    yield from delete_and_leave(name, way, f"after the delete by {way}")
    if with_fork:
        # What it inherited has to go with it, as the last owner.
        yield Resume(fork, required=True)
        yield from delete_and_leave(fork, way, f"after the fork's delete by {way}")
    yield from (Resume(name), Kill(name))


def _fork_first(source: str, way: str) -> list[Operation]:
    fork = f"{source}-fork"
    talk = [Open(source, check="fork.intact"), Say(source), Fork(source, fork, "probe"), Say(fork)]
    before = Scan("before a fork's delete", (source, fork))
    return [*talk, before, *delete_and_leave(fork, way, "after the delete of a fork with a source")]


def delete_and_leave(name: str, way: str, when: str) -> list[Operation]:
    return [Delete(name, way), Watch(SHORT_WATCH), Scan(when), AskService((name,)), Close(name)]
