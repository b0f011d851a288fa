"""`--crashes`: a kill, and an error, at each call by which a delete changes a file."""

from collections.abc import Iterator, Sequence

from ..core.capabilities import BY_ID, Capabilities
from ..core.case import Case
from ..core.crashes import AT, FailEachCall, KillAtEachCall, TraceDelete
from ..core.errors import UsageError
from ..oracle.rules.crashes import AFTER_ERRORS, AFTER_KILLS

_CHECKS = {check.id: check for check in (*AFTER_KILLS, *AFTER_ERRORS)}


def crash_cases(capabilities: Capabilities, points: Sequence[str]) -> Iterator[Case]:
    """For the first way to delete, and for the command. With `points`, only at those."""
    ways = [way for way in capabilities.delete_ways if way in (capabilities.delete_ways[0], BY_ID)]
    for point in (point for point in points if point.partition(":")[0] not in ways):
        raise UsageError(f"There is no point {point}. Copy one from a report; it starts with {ways[0]}:.")
    for way in ways:
        name, own = f"crashes-{way}", tuple(point for point in points if point.startswith(f"{way}:"))
        parts = (
            ("watch an undisturbed delete", TraceDelete(name, way), list(_CHECKS.values())),
            ("kill the delete at each call", KillAtEachCall(own), AFTER_KILLS),
            ("fail each call of the delete", FailEachCall(own), AFTER_ERRORS),
        )
        for title, operation, checks in parts if own or not points else ():
            yield Case(title, [operation], checks, sandbox=name, alone=True, standalone=True)


def split_points(only: Sequence[str]) -> tuple[list[str], list[str]]:
    """The checks and the points of `--only CHECK@POINT`. A check without a point asks for all of them."""
    parts = [word.split(AT, 1) if word.partition(AT)[0] in _CHECKS else [word] for word in only]
    points = [point for _, *given in parts for point in given]
    return [check for check, *_ in parts], [] if _CHECKS.keys() & set(only) else points
