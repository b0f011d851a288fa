"""Mistakes in a target file's requests."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...core.capabilities import BY_ID
from ...core.validation import Mistake

if TYPE_CHECKING:
    from .schema import Declaration, RequestAction

_ANSWERS = {"deleted", "refused", "failed"}


def in_requests(declared: "Declaration") -> Iterator[Mistake]:
    sessions = declared.sessions
    actions: dict[tuple[str, str], RequestAction | None] = {
        ("sessions", "list"): sessions.listing,
        ("sessions", "resume"): sessions.resume,
        **{("delete", name): way for name, way in declared.delete.items()},
    }
    for where, action in actions.items():
        if action and action.request:
            yield from ((where, problem) for problem in _in_request(*where, action, declared))
        elif action and action.body is not None:
            yield (*where, "body"), "It goes with request."


def _in_request(table: str, name: str, action: "RequestAction", declared: "Declaration") -> Iterator[str]:
    service = declared.service
    if not (service and service.command):
        yield "A request goes only to a service that the run starts. Add service.command."
    allowed = {"request", "body", *(_ANSWERS if table == "delete" else ())}
    if (table, name) != ("sessions", "resume") and (others := sorted(action.model_fields_set - allowed)):
        yield f"A request does not go with {others[0]} here. Remove one of the two."
    if (table, name) == ("sessions", "list") and action.names_a_session:
        yield "A list has no {id} to name."
    if table == "delete" and not (name == BY_ID and action.names_a_session):
        yield f"A delete by request is named delete.{BY_ID}, and has {{id}} in its path or body."
    if table == "delete" and service and action.request != service.delete:
        yield f'Its request has to be the route in service.delete, "{service.delete}".'
