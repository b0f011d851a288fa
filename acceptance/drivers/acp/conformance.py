"""The `acp.*` checks: what the protocol promises. A soft delete conforms, so none of them reads the disk."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from ...core.capabilities import Skip
from ...core.case import Case
from ...core.events import Event, Seen
from ...core.history import History
from ...core.text import counted, listed
from ...core.verdicts import Check, Doubt, Outcome, Passed, Rule, Violation

NOT_FOUND = -32002
State = Literal["open", "closed", "never opened in this process", "in mid-turn", "unknown"]


class OnConnection(Event):
    # The agent's process, counted in its sandbox.
    process: int


class AcpInitialized(OnConnection):
    sent: dict[str, Any]
    advertised: dict[str, Any]


class AcpUnservedCall(OnConnection):
    """The agent called a method of the client's that needs a capability which was not sent."""

    method: str


class AcpGarbage(OnConnection):
    reason: str


class AcpRevisitStalled(OnConnection):
    """A process that knew a deleted session was asked for it again, and gave no answer."""

    reason: str


class AcpListed(OnConnection):
    sessions: list[str]
    markers: list[str]

    def seen(self) -> Iterator[Seen]:
        return (Seen("screen", marker, "the list of sessions", self.line) for marker in self.markers)


class AcpDeleted(OnConnection):
    """The answer to `session/delete`. An id that is unknown, or was deleted before, has no session."""

    session: str
    state: State
    code: int | None
    error: str


def _calls_only_what_was_offered(history: History) -> Iterator[Outcome]:
    first = history.some(AcpInitialized)[0]
    for method in sorted({call.method for call in history.all(AcpUnservedCall)}):
        yield Violation(f"It called {method}, which the client had not advertised.")
    yield Passed(f"The clientCapabilities sent were {json.dumps(first.sent)}.")


def _deletes_idle_sessions(history: History) -> Iterator[Outcome]:
    """An agent may refuse while the session is active. A session with a check of its own is under a fault."""
    idle = [
        each for each in history.some(AcpDeleted) if each.state in ("closed", "never opened in this process")
    ]
    idle = [each for each in idle if not history.manifest.session(each.session).check]
    for each in (each for each in idle if each.error):
        yield Violation(f"A session that was {each.state} was not deleted: {each.error}")
    if idle:
        yield Passed(f"It answered {counted(len(idle), 'such delete')} with success.")


def _takes_unknown_ids(history: History) -> Iterator[Outcome]:
    asked = history.some(AcpDeleted, state="unknown")
    for code in sorted({each.code for each in asked if each.code not in (None, NOT_FOUND)}, key=str):
        yield Violation(f"It answered such a delete with the error {code}.", severity="tolerated")
    yield Passed(f"It took {counted(len(asked), 'such id')}.")


def _lists_no_deleted_session(history: History, *, same_process: bool) -> Iterator[Outcome]:
    if not advertises(history.one(AcpInitialized).advertised, "list"):
        yield Skip("The agent does not advertise session/list.")
        return
    deletes = [each for each in history.some(AcpDeleted) if each.session and not each.error]
    proven: dict[State, bool] = {}
    for delete in deletes:
        earlier = history.all(AcpListed, before=delete, sandbox=delete.sandbox)
        started = {each.process for each in history.all(AcpInitialized, after=delete, sandbox=delete.sandbox)}
        later = history.all(AcpListed, after=delete, sandbox=delete.sandbox)
        later = [each for each in later if each.process in ({delete.process} if same_process else started)]
        if any(delete.session in each.sessions for each in later):
            yield Violation(f"A session that was {delete.state} is still listed after its delete.")
        was_listed = any(delete.session in each.sessions for each in earlier)
        proven[delete.state] = proven.get(delete.state) or bool(later and was_listed)
    for state in (state for state in proven if not proven[state]):
        yield Doubt(f"No session that was {state} was both listed before its delete and sought after it.")
    if proven:
        yield Passed(f"Listed before its delete, and not after it: {listed(sorted(proven))}.")


def _lists_the_kept_sessions(history: History) -> Iterator[Outcome]:
    """No promise of the protocol's, but to its user a session that has left the list is lost."""
    for session in (each for each in history.manifest.sessions if each.role in ("control", "fork")):
        listed_in = [
            session.name in each.sessions for each in history.all(AcpListed, sandbox=session.sandbox)
        ]
        if any(listed_in) and not listed_in[-1]:
            yield Violation(f"The {session.name} session is no longer listed.", [f"{session.role}.intact"])


def _understood(history: History) -> Iterator[Outcome]:
    """Garbage may come when no call is under way that it could stall."""
    return (Doubt(garbage.reason) for garbage in history.all(AcpGarbage)[:1])


def _revisited_to_the_end(history: History) -> Iterator[Outcome]:
    """The step that asks may belong to other checks, or to none."""
    for stall in history.all(AcpRevisitStalled)[:1]:
        reason = f"A process was asked again for a deleted session. {stall.reason}"
        yield Doubt(reason, ["acp.list.same_connection", "resume.refused", "screen.forgotten"])


def advertises(advertised: dict[str, Any], method: str) -> bool:
    """Whether an answer to `initialize` offers `session/METHOD`. An empty object means yes."""
    offered = advertised.get("agentCapabilities") or {}
    if method == "load":
        return offered.get("loadSession") is True
    return (offered.get("sessionCapabilities") or {}).get(method) is not None


def _check(id: str, expected: str, *rules: Rule) -> Check:
    return Check(f"acp.{id}", expected, [*rules, _understood], open_ended=True)


# It has no operations, since these judge the deletes of all the other cases.
CONFORMANCE = Case(
    "judge the protocol",
    [],
    [
        _check(
            "capabilities",
            "The agent calls no fs/* or terminal/* method that the client did not advertise.",
            _calls_only_what_was_offered,
        ),
        _check("delete", "session/delete succeeds for a session that is not active.", _deletes_idle_sessions),
        _check(
            "delete_unknown",
            f"session/delete of an unknown or deleted id succeeds, or gives {NOT_FOUND}.",
            _takes_unknown_ids,
        ),
        _check(
            "list.same_connection",
            "A deleted session is in no later session/list on the connection that deleted it.",
            partial(_lists_no_deleted_session, same_process=True),
            _revisited_to_the_end,
        ),
        _check(
            "list.new_process",
            "A deleted session is in no session/list of a process that starts later.",
            partial(_lists_no_deleted_session, same_process=False),
            _lists_the_kept_sessions,
        ),
    ],
)
