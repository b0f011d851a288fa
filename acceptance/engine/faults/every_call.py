"""A kill, and an error, at each call by which a delete changes a file.

No kill is sent. The sandbox is copied while each call of one undisturbed delete waits, which is what a kill
there would leave. An error changes what the product does next, so each takes a delete of its own.
"""

import errno
import re
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from statistics import fmean

from ...core.capabilities import BY_ID
from ...core.crashes import (
    WHOLE_OR_GONE,
    DeleteTraced,
    ErrorTried,
    FailEachCall,
    FileCall,
    KillAtEachCall,
    KillTried,
    Restarted,
    TraceDelete,
)
from ...core.errors import NotDescribed, Stalled, Unsupported
from ...core.events import Answer, Scanned
from ...core.manifest import SERVICE_FOLDER, SHORTEST_ID, Session, control_name
from ...core.normalize import Normalizer
from ...core.operations import Close, Open, Plant, PlantControl, Recall, Say, Scan
from ...host.gate import Decision
from ...host.snapshots import Snapshot
from ...host.states import State, States
from ...host.waiting import poll
from ...oracle.leftovers import Leftovers
from ..operations.observe import await_quiet
from ..player import Player, perform
from .rewinding import Rewinding, last_words

_MOST_CALLS, _MOST_STALLS = 5000, 3
# A call in the background may lose its race with the product's exit. So until it has come, each further try
# slows so many of the calls before it, but for those on its own file.
_SLOWED = (0, *(64, 128, _MOST_CALLS) * 3)
# The first of each kind is tried, and at least this many. The others are tried until the step is this old.
_LEAST_TRIED, _SECONDS_FOR_ALL = 16, 90.0
# How programs, and SQLite, word the two errors.
_QUOTES_THE_ERROR = re.compile(
    r"\bEIO\b|\bENOSPC\b|(I/O|Input/output) error|No space left|disk is full", re.I
)


@dataclass
class _Trace:
    sandbox: Rewinding
    event: DeleteTraced
    # For each distinct state: a snapshot of it.
    snapshots: dict[State, Snapshot]
    # For how many seconds each call was held, on average.
    held: float


_traces: dict[Player, _Trace] = {}


@perform.register
def _trace_delete(operation: TraceDelete, player: Player) -> None:
    host, name, way = player.host, operation.session, operation.way
    if way != BY_ID and not player.target.resumes:
        raise NotDescribed("resume")
    _hold_sessions(player, name)
    sandbox, calls = Rewinding(player, player.session(name), way), list[tuple[FileCall, Snapshot]]()

    held: list[float] = []

    def copy(call: FileCall) -> Decision:
        if len(calls) == _MOST_CALLS:
            raise Stalled(f"The delete changes files in more than {_MOST_CALLS} calls, which is too many.")
        began = time.monotonic()
        calls.append((call, sandbox.snapshots.take()))
        held.append(time.monotonic() - began)
        return Decision()

    try:
        with sandbox.started_on(sandbox.base):
            sandbox.open_for_delete()
            with _at_each_call(sandbox, copy):
                if (answer := sandbox.delete()).kind != "deleted":
                    raise Stalled(f"Even undisturbed, the delete did not succeed: {answer.text}")
                if host.sandbox.processes():
                    await_quiet(player, player.target.watch_seconds)
            left = sandbox.settled(lambda _: True)
        with sandbox.started_on(sandbox.at_rest()):
            after = sandbox.restart()
        with sandbox.started_on(sandbox.base):
            before = sandbox.restart()
            second = sandbox.delete_again()
            scans = sandbox.settled_and_restarted(_no_more_than([after.scan], sandbox))
            again = scans if second and second.kind == "deleted" else None
    finally:
        sandbox.rewind()
    states, snapshots = _states(sandbox, host.sessions), dict[State, Snapshot]()
    for call, snapshot in calls:
        snapshots.setdefault(state := states.of(snapshot), snapshot)
        call.state = list(snapshots).index(state) + 1
    made = [call for call, _ in calls]
    event = DeleteTraced(
        session=name, way=way, calls=made, answer=answer, before=before, left=left, after=after, again=again
    )
    _traces[player] = _Trace(sandbox, host.record(event), snapshots, fmean(held or [0]))
    host.resources.callback(_traces.pop, player)


@perform.register
def _kill_at_each_call(operation: KillAtEachCall, player: Player) -> None:
    trace, firsts = _trace_of(player), dict[int, FileCall]()
    states = list(trace.snapshots)
    for call in _chosen(trace, operation.points):
        firsts.setdefault(call.state, call)

    def kill(call: FileCall) -> KillTried:
        tried, snapshot = KillTried(point=call.point), trace.snapshots[states[call.state - 1]]
        with _noting_a_stall(tried), trace.sandbox.started_on(snapshot):
            _recover(trace, tried)
        return _repeated_at_once(trace, tried, snapshot) or tried

    _try_in_turn(trace, list(firsts.values()), lambda call: states[call.state - 1].rough, kill)


@perform.register
def _fail_each_call(operation: FailEachCall, player: Player) -> None:
    trace, deadline = _trace_of(player), time.monotonic() + _SECONDS_FOR_ALL
    sandbox, restarted = trace.sandbox, set[tuple[State, bool]]()
    # After an error, a restart is to show that the others are whole, and that a success lasts.
    states = _states(sandbox, player.host.manifest.family(player.host.control.name))

    def fail(call: FileCall) -> ErrorTried:
        with _noting_a_stall(tried := ErrorTried(point=call.point)):
            for slowed in _SLOWED:
                with sandbox.started_on(sandbox.base):
                    made = _delete_with_error(trace, call, tried, slowed)
                if tried.fired:
                    break
                # A log may take fewer writes this time. Then its last one stands in.
                call = next((each for each in reversed(made) if each.kind == call.kind), call)
            state = states.of(snapshot := sandbox.at_rest())
            claimed = bool(tried.answer and tried.answer.kind == "deleted")
            if tried.fired and (state, claimed) not in restarted:
                is_new = all(state.rough != each.rough for each, _ in restarted)
                # A file that should have gone may bring the session back, whatever can be read in it.
                is_new |= claimed and call.name in ("unlink", "rename")
                tried.state_skipped = not is_new and time.monotonic() > deadline
                if not tried.state_skipped:
                    with sandbox.started_on(snapshot):
                        tried.restarted = sandbox.restart(with_session=claimed)
                    restarted.add((state, claimed))
        return tried

    def on_its_file(call: FileCall) -> Hashable:
        """Temporary files count as one, since each has a name of its own."""
        return call.kind, *(path for path in call.paths if path in sandbox.base)

    _try_in_turn(trace, _chosen(trace, operation.points), on_its_file, fail)


def _hold_sessions(player: Player, name: str) -> None:
    control = control_name(player.host.name)
    player.play([Open(control), PlantControl(control), Close(control)])
    with suppress(Unsupported):
        player.play([Recall(control)])
    player.play([Open(name, check=WHOLE_OR_GONE), Plant(name), Say(name, "followup")])
    player.require_in_sandbox(player.session(name))
    await_quiet(player, player.target.batch_seconds)
    player.play([Close(name), Scan(f"before the {name}'s delete", (control, name))])


@contextmanager
def _at_each_call(sandbox: Rewinding, decide: Callable[[FileCall], Decision]) -> Iterator[None]:
    host, counts = sandbox.player.host, Counter[str]()
    confinement, general = host.sandbox.confinement, Normalizer(host.manifest, host.directory.path).path

    def keeper(name: str, paths: list[str]) -> Decision:
        places = [place for path in paths if (place := confinement.place_of(path))]
        # A stand-in's service is not the product.
        if not places or places[0].startswith(f"{SERVICE_FOLDER}/"):
            return Decision()
        counts[kind := f"{sandbox.way}:{name}:{general(places[0])}"] += 1
        return decide(FileCall(name=name, paths=places, point=f"{kind}:{counts[kind]}"))

    with confinement.gate().kept_by(keeper):
        yield
    # It stalls if a call went unseen.
    confinement.gate()


def _states(sandbox: Rewinding, sessions: Sequence[Session]) -> States:
    words = [word for s in sessions for word in (*s.ids, *s.markers.values()) if len(word) >= SHORTEST_ID]
    return States(sandbox.base, words, sandbox.player.host.sandbox.path)


def _trace_of(player: Player) -> _Trace:
    if player not in _traces:
        if not player.target.resumes:
            raise NotDescribed("resume")
        raise Stalled("No undisturbed delete was seen to its end.")
    return _traces[player]


def _chosen(trace: _Trace, points: Sequence[str]) -> list[FileCall]:
    if missing := set(points) - {call.point for call in trace.event.calls}:
        raise Stalled(f"The fault did not fire: this delete makes no call {min(missing)}.")
    return [call for call in trace.event.calls if not points or call.point in points]


def _try_in_turn(
    trace: _Trace,
    calls: Sequence[FileCall],
    kind: Callable[[FileCall], Hashable],
    attempt: Callable[[FileCall], KillTried | ErrorTried],
) -> None:
    """The first of each kind comes first. The rest are spread over the kinds and the states."""
    seen, deadline, stalls = Counter[Hashable](), time.monotonic() + _SECONDS_FOR_ALL, 0
    ranks = []
    for call in calls:
        ranks.append(seen[kind(call)] and 1 + seen[kind(call), call.state])
        seen.update([kind(call), (kind(call), call.state)])
    try:
        for done, (rank, call) in enumerate(sorted(zip(ranks, calls, strict=True), key=lambda pair: pair[0])):
            if rank and done >= _LEAST_TRIED and time.monotonic() > deadline:
                break
            tried = trace.sandbox.player.host.record(attempt(call))
            if (stalls := stalls + bool(tried.stall)) == _MOST_STALLS:
                raise Stalled(f"{stalls} tries stalled, the last at {call.point}. {tried.stall}")
    finally:
        trace.sandbox.rewind()


@contextmanager
def _noting_a_stall(tried: KillTried | ErrorTried) -> Iterator[None]:
    try:
        yield
    except Stalled as stall:
        tried.stall = f"{stall.reason} Last line: {last_words(stall)}" if stall.screen else stall.reason


def _no_more_than(measures: list[Scanned], sandbox: Rewinding) -> Callable[[Scanned], bool]:
    """A condition: a scan has nothing of the session beyond these."""
    leftovers = Leftovers(sandbox.player.host.manifest, sandbox.session.name, measures)
    return lambda scan: not (leftovers.text(scan) or leftovers.records(scan))


def _recover(trace: _Trace, tried: KillTried) -> None:
    sandbox, is_clean = trace.sandbox, _no_more_than(trace.event.once_restarted, trace.sandbox)
    tried.restarted = restarted = sandbox.restart()
    resumed, tried.pending = restarted.resume_of(sandbox.session.name), bool(sandbox.pending)
    opened = bool(resumed and resumed.opened)
    is_listed = bool(restarted.listing and sandbox.session.name in restarted.listing.sessions)
    if not (opened or is_listed or tried.pending) and is_clean(restarted.scan):
        tried.end = restarted
        return
    tried.answer = sandbox.delete_again()
    _, scan = sandbox.settled_and_restarted(is_clean)
    tried.end = Restarted(listing=None, resumes=[], scan=scan)
    # The undisturbed delete has shown what becomes of a whole session, which spares two starts.
    was_whole = opened and restarted.scan.records == trace.event.before.scan.records
    if not (was_whole and tried.answer and tried.answer.kind == "deleted"):
        tried.end.listing = sandbox.listing() if is_listed else None
        tried.end.resumes = list(filter(None, [sandbox.resume(sandbox.session) if opened else None]))


def _repeated_at_once(trace: _Trace, first: KillTried, snapshot: Snapshot) -> KillTried | None:
    """Listing or resuming may have mended what a user who just repeats the command is left with."""
    sandbox, is_clean = trace.sandbox, _no_more_than(trace.event.once_restarted, trace.sandbox)
    is_mended = first.end and not first.answer and is_clean(first.end.scan)
    if not (is_mended and sandbox.way == BY_ID):
        return None
    with _noting_a_stall(tried := KillTried(point=first.point, at_once=True)), sandbox.started_on(snapshot):
        sandbox.delete_again()
        if is_clean(sandbox.scan()):
            return None
        _recover(trace, tried)
    return tried


def _delete_with_error(trace: _Trace, call: FileCall, tried: ErrorTried, slowed: int) -> list[FileCall]:
    """Returns the calls that it made."""
    sandbox, player = trace.sandbox, trace.sandbox.player
    countdown, failed, answered = sandbox.countdown(), sandbox.failure_from_now(), False

    position = next(n for n, each in enumerate(trace.event.calls) if each.kind == call.kind)
    so_far: list[FileCall] = []
    printed: Callable[[], str] = str

    def strike(made: FileCall) -> Decision:
        nonlocal printed
        so_far.append(made)
        if tried.fired:
            return Decision()
        if not _is_same(trace, call, so_far):
            is_slowed = slowed and len(so_far) > position - slowed and made.file != call.file
            return Decision(delay=trace.held if is_slowed else 0.0)
        tried.fired, printed = True, sandbox.output_from_now()
        if not answered:
            countdown.start()
        return Decision(getattr(errno, call.error))

    sandbox.open_for_delete()
    with _at_each_call(sandbox, strike):
        try:
            tried.answer = sandbox.delete()
        except Stalled as stall:
            if not tried.fired:
                raise
            if quote := _QUOTES_THE_ERROR.search(printed()):
                tried.answer = Answer(kind="undecided", text=f"It printed {quote[0]}.")
            elif failed():
                tried.answer = Answer(kind="undecided", text=last_words(stall))
        finally:
            answered = True
            countdown.cancel()
            if countdown.is_alive():
                countdown.join()
        processes = player.host.sandbox.processes
        poll(lambda: tried.fired or not processes(), player.target.watch_seconds, interval=0.2)
    tried.printed_error = bool(_QUOTES_THE_ERROR.search(printed()))
    if tried.answer and tried.answer.flaw and failed() and not trace.event.answer.flaw:
        tried.answer = Answer(kind="undecided", text=f"{tried.answer.text} {tried.answer.flaw}")
    claimed = bool(tried.answer and tried.answer.kind == "deleted")
    is_clean = _no_more_than(trace.event.once_settled, sandbox)
    tried.left = sandbox.settled(lambda scan: not claimed or is_clean(scan))
    return so_far


def _is_same(trace: _Trace, call: FileCall, made: list[FileCall]) -> bool:
    """Whether the last call made is this one. One on a file with an unforeseen name goes by order."""
    traced, last = trace.event.calls, made[-1]
    if last.kind == call.kind or call not in traced:
        return last.point == call.point

    def on_new_files(calls: list[FileCall]) -> int:
        return sum(each.name == call.name and each.paths[0] not in trace.sandbox.base for each in calls)

    both_new = on_new_files([call, last]) == 2 and all(each.kind != last.kind for each in traced)
    return both_new and on_new_files(made) == on_new_files(traced[: traced.index(call) + 1])
