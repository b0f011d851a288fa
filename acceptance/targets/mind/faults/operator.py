"""Three faults that delete nothing: a worker takeover, a permission denial, and SQLite failing at exit."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .... import Options, Session, Stalled, TurnCut, Unsupported, UsageError
from ....cases import (
    Case,
    Close,
    Doubt,
    Event,
    Experiment,
    Fault,
    Inspect,
    LockDatabase,
    OnSession,
    Outcome,
    Player,
    Prepare,
    Resume,
    Resumed,
    Violation,
    fault_case,
    fault_check,
    perform,
    record_fired,
    session_for,
)
from ....tools import Shell, echo_json, poll, squeezed
from .. import facts
from ..conversation import client_of, mind_of
from ..exit_summary.operations import Totals
from ..exit_summary.rules import usage_line
from ..identities import pair
from ..protocol import ACCESS_ROUTE
from ..stores import HISTORY_DATABASE

_NAMES = _TAKEOVER, _DENIAL = ("worker-takeover", "permission-denial")
_RESTART_ROUTE = "/operator/restart-worker"
_RESTART_SECONDS, _OPERATOR_SECONDS = 160, 1800


class RestartWorker(OnSession):
    """Take a turn, during whose tool call the service's worker is restarted."""


class DenyAccess(Fault):
    """The service denies this client the session."""


@dataclass(frozen=True)
class Quit(OnSession):
    """Leave by this command, if the session is open, and record the exit."""

    command: str


class TakenOver(Event):
    session: str
    # Why the turn did not complete, if it did not.
    cut: str
    tool_runs: int
    usage: Totals | None
    # The number of the latest usage event, in the service and in the local row.
    event_seq: int | None
    local_event_seq: int | None


class ClientQuit(Event):
    """The client's exit status, and its whole terminal afterwards."""

    session: str
    status: int
    shown: str

    def shows(self, text: str) -> bool:
        return squeezed(text) in squeezed(self.shown)


def refuse_wrong_operator(options: Options) -> None:
    choices = f"The cases are: {', '.join(_NAMES)}."
    if unknown := [name for name in options.operator if name not in _NAMES]:
        raise UsageError(f"There is no operator case {unknown[0]}. {choices}")
    if options.operator and not options.faults:
        raise UsageError(f"--operator goes with --faults. {choices}")


def operator_cases() -> Iterator[Case]:
    expected = "A turn that a new worker takes over completes once, and the exit shows the service's usage."
    name = session_for(check := fault_check("worker_takeover", expected, _completes))
    plan = [Prepare(name, check.id), RestartWorker(name), Quit(name, "/quit"), Inspect(name, "fault")]
    yield fault_case("restart the worker during a turn", check, plan)

    expected = (
        "A denied session still shows its local transcript, and its exit has no usage and no resume hint."
    )
    name = session_for(check := fault_check("permission_denial", expected, _shows_only_the_transcript))
    denied = DenyAccess(name, [Resume(name), Quit(name, "/exit")])
    plan = [Prepare(name, check.id), Close(name), denied, Inspect(name, "fault")]
    yield fault_case("deny access to the session", check, plan)

    expected = "When SQLite fails at exit, the status is not 0, and there is no usage and no resume hint."
    name = session_for(check := fault_check("finalisation", expected, _admits_the_failure))
    locked = LockDatabase(name, [Quit(name, "/exit")], HISTORY_DATABASE, "EXCLUSIVE")
    plan = [Prepare(name, check.id, impatient=True), locked, Inspect(name, "fault")]
    yield fault_case("lock history.db at exit", check, plan)


@perform.register
def _restart_worker(operation: RestartWorker, player: Player) -> None:
    mind, client = mind_of(player), client_of(player, operation.session)
    session, attended = client.session, _is_attended(player, _TAKEOVER, _RESTART_ROUTE)
    ready, release = (mind.run.sandbox.workspace / name for name in ("tool-ready", "release-tool"))
    turn, cut = player.new_turn(session, "takeover"), ""
    turn.steps.append(Shell(f"echo >> {ready.name}; until [ -e {release.name} ]; do sleep 0.1; done"))
    try:
        player.begin(client, turn)
        client.terminal.wait(ready.exists, "the tool to start")
        first = mind.service.turn_status(session, session.turns[-1]).data.get("attempt")
        if attended:
            task = "Restart the service's worker"
            _await_file(player, session, "ready_for_worker_restart", task, release, _RESTART_SECONDS)
        else:
            mind.service.api.call("POST", _RESTART_ROUTE, body=pair(session))
    finally:
        release.touch()
    try:
        client.finish(turn)
    except TurnCut as stall:
        cut = stall.reason
    last = mind.service.turn_status(session, session.turns[-1]).data.get("attempt")
    how = f"The turn's attempt went from {first} to {last}."
    record_fired(player, session.name, how, fired=bool(first and last and last > first))
    runs, usage = len(ready.read_bytes()), facts.usage(mind, session)
    mind.run.record(TakenOver(session=session.name, cut=cut, tool_runs=runs, **usage))
    if attended:
        stage, task = "worker_completed_ready_for_database_verification", "Inspect the service's database"
        proceed = mind.run.directory.path / "continue-worker"
        _await_file(player, session, stage, task, proceed, _OPERATOR_SECONDS)
        proceed.unlink()


@perform.register
def _deny_access(operation: DenyAccess, player: Player) -> None:
    session, attended = player.session(operation.session), _is_attended(player, _DENIAL, ACCESS_ROUTE)
    wait = True
    player.host.note(access_withdrawn=session.name)
    try:
        _set_access(player, session, allowed=False, attended=attended)
        reply = str(mind_of(player).service.view_access(session))
        how = f"The service answered view-access with {reply}."
        record_fired(player, session.name, how, fired=reply == "403 owner_mismatch")
        player.play(operation.around)
    except KeyboardInterrupt:
        # An operator who interrupts the run does not want to be waited for.
        wait = False
        raise
    finally:
        _set_access(player, session, allowed=True, attended=attended, wait=wait)
    player.host.note(access_withdrawn=None)


@perform.register
def _quit(operation: Quit, player: Player) -> None:
    if operation.session in player.conversations:
        (client := client_of(player, operation.session)).submit(operation.command)
        status = client.terminal.wait_exit()
        player.host.record(ClientQuit(session=operation.session, status=status, shown=client.shown()))


def _is_attended(player: Player, case: str, route: str) -> bool:
    """The bundled service is out of an operator's reach, so there the harness always stands in for one."""
    mind = mind_of(player)
    attended = case in mind.options.operator and not mind.offline
    if not attended and route not in mind.service.api.routes:
        raise Unsupported(f"On this service it needs an operator. Add --operator {case}.")
    return attended


def _await_file(player: Player, session: Session, stage: str, task: str, path: Path, seconds: float) -> None:
    player.host.tell(f"{task}. Then, within {seconds:g} s: touch {shlex.quote(str(path))}")
    echo_json({"stage": stage, "continue_file": str(path), **pair(session)})
    if not poll(path.exists, seconds, interval=0.1):
        raise Stalled(f"{path} was not created within {seconds:g} s.")


def _set_access(
    player: Player, session: Session, *, allowed: bool, attended: bool, wait: bool = True
) -> None:
    service, status = mind_of(player).service, 200 if allowed else 403
    if not attended:
        service.set_access(session, allowed=allowed)
        return
    task = "Give this client back its access to" if allowed else "Make the service deny this client"
    player.host.tell(f"{task} the session with sid {session.id} and cid {session.ids[1]}.")
    echo_json({"stage": f"ready_for_permission_{'restore' if allowed else 'denial'}", **pair(session)})
    if wait and not poll(
        lambda: service.view_access(session).status == status, _OPERATOR_SECONDS, interval=1
    ):
        raise Stalled(f"The service did not answer view-access with {status} within {_OPERATOR_SECONDS} s.")


def _completes(experiment: Experiment) -> Iterator[Outcome]:
    turn = experiment.history.one(TakenOver, session=experiment.name)
    if turn.cut:
        yield Violation(turn.cut)
    if turn.tool_runs != 1:
        yield Violation(f"The tool ran {turn.tool_runs} times.")
    if turn.usage is None:
        yield Doubt("The service gave no usage totals to compare with.")
    elif turn.event_seq != turn.local_event_seq:
        yield Violation("The local usage is not the service's latest.")
    ended = experiment.history.one(ClientQuit, session=experiment.name)
    if not (turn.cut or ended.shows(experiment.session.markers["takeover_reply"])):
        yield Violation("The turn ended without its reply.")
    if ended.status:
        yield Violation(f"It exited with {ended.status}.")
    for line in filter(
        None, [usage_line(turn.usage or {}, final=True), f"mind resume {experiment.session.id}"]
    ):
        if not ended.shows(line):
            yield Violation(f"Its exit did not print `{line}`.")


def _shows_only_the_transcript(experiment: Experiment) -> Iterator[Outcome]:
    if not experiment.history.one(Resumed, session=experiment.name).opened:
        yield Violation("It did not open the local transcript.")
        return
    ended = experiment.history.one(ClientQuit, session=experiment.name)
    if not ended.shows(experiment.session.markers["reply"]):
        yield Violation("It did not draw the local transcript.")
    if ended.status:
        yield Violation(f"It exited with {ended.status}.")
    yield from _no_summary(ended)


def _admits_the_failure(experiment: Experiment) -> Iterator[Outcome]:
    if not (ended := experiment.history.one(ClientQuit, session=experiment.name)).status:
        yield Violation("It exited with 0.")
    yield from _no_summary(ended)


def _no_summary(ended: ClientQuit) -> Iterator[Outcome]:
    if ended.shows("Token usage"):
        yield Violation("Its exit printed the usage.")
    if ended.shows("mind resume"):
        yield Violation("Its exit offered to resume the session.")
