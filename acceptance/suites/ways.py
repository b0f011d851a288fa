"""A product's ways to delete often differ, so each is tried during a turn, and on a fully marked session."""

from collections.abc import Iterator

from ..core.capabilities import Capabilities
from ..core.case import Case
from ..core.manifest import MAIN
from ..core.operations import (
    SHORT_WATCH,
    AskService,
    Close,
    Delete,
    DeleteDuringTurn,
    Draft,
    Fork,
    Kill,
    Open,
    Operation,
    Plant,
    Resume,
    Say,
    Scan,
    Watch,
)
from ..oracle.checks import busy_check, way_checks
from .story import forked


def way_cases(capabilities: Capabilities) -> Iterator[Case]:
    for way in capabilities.delete_ways:
        suffix, check = capabilities.suffix(way), busy_check(capabilities, way)
        # Another copy of a service is costly, so the first way's is tried beside the root.
        sandbox = f"by-{way}" if suffix else MAIN if capabilities.has_service else "busy"
        busy = [DeleteDuringTurn(f"busy-{way}", way, check.id)]
        yield Case(f"delete by {way} during a turn", busy, [check], sandbox=sandbox, standalone=True)
        if suffix:
            yield Case(
                f"delete a session by {way}",
                list(_by(way, capabilities)),
                way_checks(suffix),
                sandbox=sandbox,
            )


def _by(way: str, capabilities: Capabilities) -> Iterator[Operation]:
    name, fork = f"by-{way}", f"by-{way}-fork"
    with_fork = capabilities.forks == "independent" and not capabilities.slow_start
    yield Open(name)
    yield from forked(name, Fork(name, fork, "probe")) if with_fork else ()
    yield from (Plant(name), Say(name, "followup"), Draft(name), Scan(f"before the {name}'s delete", (name,)))
    yield from _delete(name, way, f"after the delete by {way}")
    if with_fork:
        # What it inherited has to go with it, as the last owner.
        yield Resume(fork, required=True)
        yield from _delete(fork, way, f"after the fork's delete by {way}")
    yield from (Resume(name), Kill(name))


def _delete(name: str, way: str, when: str) -> list[Operation]:
    return [Delete(name, way), Watch(SHORT_WATCH), Scan(when), AskService((name,)), Close(name)]
