"""Mind's three operational cases: a worker takeover, a permission denial, and SQLite failing at exit."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...checks import faults_operations as checks
from ...checks.faults_operations import Left, TakenOver
from ...core.case import Case
from ...core.errors import Stalled, TurnCut, Unsupported
from ...core.manifest import Session
from ...core.text import squeezed
from ...engine.pause import LONGEST_PAUSE
from ...host.waiting import poll
from ...model.script import Shell
from ...scenarios.faults.attempt import PATIENCES, Attempt, fault_case
from ...scenarios.faults.locks import write_lock
from ...scenarios.talk import begin, new_turn
from . import facts
from .conversation import MindConversation
from .identities import pair

if TYPE_CHECKING:
    from .target import Mind

OPERATOR_CASES = TAKEOVER, DENIAL = ("worker-takeover", "permission-denial")
_RESTART_ROUTE, _ACCESS_ROUTE = "/operator/restart-worker", "/operator/access"
_RESTART_SECONDS = 160


def operational_cases(mind: "Mind") -> list[Case]:
    return [
        fault_case("restart the worker during a turn", checks.WORKER_TAKEOVER, partial(_take_over, mind)),
        fault_case("deny access to the session", checks.PERMISSION_DENIAL, partial(_deny, mind)),
        fault_case("lock history.db at exit", checks.FINALISATION, partial(_fail_at_exit, mind)),
    ]


def restore_access(mind: "Mind") -> None:
    """A run that was killed during the denial has left a session that its cleanup could not delete."""
    if (
        name := getattr(mind.run.manifest, "access_withdrawn", None)
    ) and _ACCESS_ROUTE in mind.service.api.routes:
        _set_access(mind, mind.run.manifest.session(name), allowed=True)


def _is_attended(mind: "Mind", case: str, route: str) -> bool:
    """The bundled service is out of an operator's reach, so there the harness always stands in for one."""
    if case in mind.options.operator and not mind.offline:
        return True
    if route not in mind.service.api.routes:
        raise Unsupported(f"On this service it needs an operator. Add --operator {case}.")
    return False


def _take_over(mind: "Mind", attempt: Attempt) -> None:
    run, attended = mind.run, _is_attended(mind, TAKEOVER, _RESTART_ROUTE)
    attempt.begin()
    session, conversation = attempt.session, _conversation(attempt)
    ready, release = run.sandbox.workspace / "tool-ready", run.sandbox.workspace / "release-tool"
    turn = new_turn(run, session, "takeover")
    turn.steps.append(Shell(f"echo >> {ready.name}; until [ -e {release.name} ]; do sleep 0.1; done"))
    try:
        begin(run, conversation, turn)
        attempt.wait(ready.exists, "the tool to start")
        first = mind.service.turn_status(session, session.turns[-1]).data.get("attempt")
        if attended:
            _await_file(
                attempt, "ready_for_worker_restart", "Restart the service's worker", release, _RESTART_SECONDS
            )
        else:
            mind.service.api.call("POST", _RESTART_ROUTE, body=pair(session))
    finally:
        release.touch()
    cut = ""
    try:
        conversation.finish(turn)
    except TurnCut as stall:
        cut = stall.reason
    last = mind.service.turn_status(session, session.turns[-1]).data.get("attempt")
    attempt.fired(bool(first and last and last > first), f"The turn's attempt went from {first} to {last}.")
    usage = facts.usage(mind, session)
    run.record(
        TakenOver(
            session=session.name,
            cut=cut,
            replied=turn.reply in squeezed(conversation.shown()),
            tool_runs=len(ready.read_bytes()),
            usage=usage["usage"],
            usage_in_step=usage["event_seq"] == usage["local_event_seq"],
        )
    )
    if attended:
        stage, proceed = (
            "worker_completed_ready_for_database_verification",
            run.directory.path / "continue-worker",
        )
        _await_file(attempt, stage, "Inspect the service's database", proceed, LONGEST_PAUSE)
        proceed.unlink()
    _leave(attempt, "/quit")
    attempt.note("fault")


def _await_file(attempt: Attempt, stage: str, task: str, path: Path, seconds: float) -> None:
    attempt.run.tell(f"{task}. Then, within {seconds:g} s: touch {shlex.quote(str(path))}")
    attempt.run.stage(stage, continue_file=str(path), **pair(attempt.session))
    if not poll(path.exists, seconds, interval=0.1):
        raise Stalled(f"{path} was not created within {seconds:g} s.")


def _deny(mind: "Mind", attempt: Attempt) -> None:
    attended = _is_attended(mind, DENIAL, _ACCESS_ROUTE)
    attempt.begin()
    attempt.conversation.close()
    with _denied(mind, attempt.session, attended=attended):
        reply = mind.service.view_access(attempt.session)
        attempt.fired(str(reply) == "403 owner_mismatch", f"The service answered view-access with {reply}.")
        if resumes := attempt.resume():
            _leave(attempt, "/exit")
    attempt.note("fault", resumes=resumes)


@contextmanager
def _denied(mind: "Mind", session: Session, *, attended: bool) -> Iterator[None]:
    change = _await_access if attended else _set_access
    mind.run.note(access_withdrawn=session.name)
    try:
        change(mind, session, allowed=False)
        yield
    except KeyboardInterrupt:
        # An operator who interrupts the run does not want to be waited for.
        change = _ask_for_access if attended else change
        raise
    finally:
        change(mind, session, allowed=True)
    mind.run.note(access_withdrawn=None)


def _set_access(mind: "Mind", session: Session, *, allowed: bool) -> None:
    mind.service.api.call("POST", _ACCESS_ROUTE, body={**pair(session), "allowed": allowed})


def _ask_for_access(mind: "Mind", session: Session, *, allowed: bool) -> None:
    task = "Give this client back its access to" if allowed else "Make the service deny this client"
    mind.run.tell(f"{task} the session with sid {session.id} and cid {session.ids[1]}.")
    mind.run.stage(
        "ready_for_permission_restore" if allowed else "ready_for_permission_denial", **pair(session)
    )


def _await_access(mind: "Mind", session: Session, *, allowed: bool) -> None:
    _ask_for_access(mind, session, allowed=allowed)
    status = 200 if allowed else 403
    if not poll(lambda: mind.service.view_access(session).status == status, LONGEST_PAUSE, interval=1):
        raise Stalled(f"The service did not answer view-access with {status} within {LONGEST_PAUSE} s.")


def _fail_at_exit(mind: "Mind", attempt: Attempt) -> None:
    attempt.begin(patience=PATIENCES[0])
    with write_lock(mind.run, mind.stores.database("history.db"), "EXCLUSIVE"):
        attempt.fired(True, "Another process held history.db exclusively.")
        _leave(attempt, "/exit")
    attempt.note("fault")


def _leave(attempt: Attempt, command: str) -> None:
    conversation = _conversation(attempt)
    conversation.submit(command)
    status, shown = conversation.terminal.wait_exit(), conversation.shown()
    attempt.run.record(Left(session=attempt.session.name, status=status, shown=shown))


def _conversation(attempt: Attempt) -> MindConversation:
    assert isinstance(attempt.conversation, MindConversation)
    return attempt.conversation
