"""Made-up ids that a careless parser takes for real ones. Every session here can be spared."""

from ..core.capabilities import BY_ID, Capabilities, Skip
from ..core.case import Case
from ..core.operations import Close, DeleteLookalike, Open, Operation, Say, Scan
from ..oracle.checks import LOOKALIKE
from .ways import skipped

_NAMES = ("lookalike-1", "lookalike-2", "lookalike-3")


def lookalike_case(capabilities: Capabilities) -> Case:
    name = "delete by ids that resemble real ones"
    if skip := _skip(capabilities):
        return skipped([LOOKALIKE], skip)
    operations: list[Operation] = [
        step
        for session in _NAMES
        for step in (Open(session, check=LOOKALIKE.id), Say(session), Close(session))
    ]
    operations += [
        Scan("before the made-up ids", _NAMES),
        DeleteLookalike(_NAMES[0], "a position"),
        Scan("after an id like a position"),
        DeleteLookalike(_NAMES[0], "the start of a real id"),
        Scan("after an id with a real prefix"),
    ]
    return Case(name, operations, [LOOKALIKE], sandbox="lookalike", alone=True, standalone=True)


def _skip(capabilities: Capabilities) -> Skip | None:
    if BY_ID not in capabilities.delete_ways:
        return capabilities.without("delete_by_id")
    if not capabilities.offline:
        return Skip("In a service that others use, a made-up id could be someone's session.", "not_described")
    return None
