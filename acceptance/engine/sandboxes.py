"""Plays each sandbox's cases in order, and several sandboxes at once."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Literal

import psutil

from ..core.background import defer, interrupted
from ..core.case import Case
from ..core.errors import DiskFull, Stalled, UsageError, is_disk_full, sentence_for
from ..core.events import RunStopped, Scanned, UserConfig
from ..core.faults import ForEachDatabase
from ..core.manifest import MAIN
from ..core.output import echo
from ..host.disk import digest
from ..host.frames import load_syrupy_meanwhile
from ..host.isolation import ignore_signals
from ..oracle.stored import rule_covering_records
from . import faults as faults
from . import operations as operations
from .operations.observe import record_displays
from .player import Player
from .progress import Progress

# A plan of so many operations would end last if it had to wait for its turn.
_LONG_PLAN = 60
# A fault on each of several databases, with a wait at every lock, takes as long as this many operations.
_FOR_EACH_DATABASE = 100


def play_all(plans: Sequence[tuple[Player, Sequence[Case]]], jobs: int, spare_jobs: int = 0) -> None:
    """The first is the main sandbox. Call it from the main thread, which takes the signals.

    Most of a run is waiting, so `spare_jobs` more sandboxes may play while the machine has room for them.
    """
    (main, story), *others = plans
    # The longest goes first, so that all end at about the same time.
    waiting = deque(sorted(others, key=lambda plan: -_length(plan[1]) * (jobs > 1)))
    progress, one_at_a_time = Progress(sum(len(cases) + 1 for _, cases in plans)), threading.Lock()
    for player, _ in plans:
        player.progress = progress

    def next_plan(is_spare: bool) -> tuple[Player, Sequence[Case]]:
        """Raises `IndexError` if none is left."""
        with one_at_a_time if is_spare else nullcontext():
            while is_spare and _length(waiting[0][1]) < _LONG_PLAN:
                if interrupted.is_set() or _is_a_core_idle():
                    break
            return waiting.popleft()

    def play_waiting(is_spare: bool = False) -> None:
        while not interrupted.is_set():
            try:
                player, cases = next_plan(is_spare)
            except IndexError:
                return
            if not interrupted.is_set():
                _play(player, cases)

    are_spare = ([False] * (jobs - 1) + [True] * spare_jobs)[: len(waiting)]
    workers = [threading.Thread(target=play_waiting, args=[spare], daemon=True) for spare in are_spare]

    def has_control() -> bool:
        """Its turn comes before the first scan. Sessions that a case prepared are there even earlier."""
        return bool(main.host.history().all(Scanned, sandbox=MAIN))

    def start_workers() -> None:
        """Not before the main sandbox has its control: a target that fails there would fail in them all."""
        for worker in workers if has_control() else ():
            if worker.ident is None:
                worker.start()

    try:
        if _play(main, story, start_workers) or has_control():
            play_waiting()
        for worker in (worker for worker in workers if worker.ident):
            worker.join()
    except KeyboardInterrupt:
        main.host.record(RunStopped(reason="It was interrupted."))
    finally:
        ignore_signals()
        interrupted.set()
        for worker in (worker for worker in workers if worker.ident):
            worker.join()


def record_user_config(player: Player, when: Literal["before", "after"]) -> UserConfig:
    seen = player.host.sandbox.confinement.seen
    digests = {str(path): digest(seen(path)) for path in player.target.user_config()}
    return player.host.record(UserConfig(when=when, digests=digests))


def stop_for(error: Exception) -> RunStopped:
    if is_disk_full(error):
        raise DiskFull from None
    if isinstance(error, Stalled):
        return RunStopped(reason=error.reason, screen=error.screen)
    return RunStopped(reason=sentence_for(error))


def _length(cases: Sequence[Case]) -> int:
    operations = (operation for case in cases for operation in case.operations)
    return sum(_FOR_EACH_DATABASE if isinstance(each, ForEachDatabase) else 1 for each in operations)


def _is_a_core_idle() -> bool:
    """Over the next second."""
    return sum(100 - busy for busy in psutil.cpu_percent(interval=1, percpu=True)) >= 100


def _play(player: Player, cases: Sequence[Case], after_each: Callable[[], None] = lambda: None) -> bool:
    """False if it stopped early. Whatever stops it, the oracle still judges what it had seen."""
    host, in_main_thread = player.host, threading.current_thread() is threading.main_thread()
    with host.resources:
        try:
            _prepare(player)
            for case in cases:
                player.play_case(case)
                _refuse_blanket_retention(player)
                after_each()
            record_displays(player)
            return True
        except KeyboardInterrupt:
            if in_main_thread:
                ignore_signals()
                raise
        except _Refused:
            raise
        except Exception as error:
            if is_disk_full(error) and not in_main_thread:
                defer(error)
            else:
                host.record(stop_for(error))
    return False


def _prepare(player: Player) -> None:
    host, target, facts = player.host, player.target, player.host.manifest.target
    try:
        with player.step("prepare the sandbox"):
            facts.standin_part = target.standin_part if target.standin else ""
            host.sandbox.create()
            host.prepare_search()
            target.prepare()
            record_user_config(player, "before")
            if host.name == MAIN:
                facts.version, facts.standin = target.version(), target.standin
    finally:
        if host.name == MAIN:
            # The first line of standard output names the target, and says if it is a stand-in.
            host.save()
            echo(facts.title)
            host.tell(f"Run directory: {host.directory.path}")
    if target.frames:
        load_syrupy_meanwhile()


class _Refused(UsageError):
    """It ends the run with no report."""


def _refuse_blanket_retention(player: Player) -> None:
    """Only a stored session tells where the records are, so this waits for the control."""
    host = player.host
    for control in (s for s in host.sessions if s.role == "control" and player.target.kept):
        if rule := rule_covering_records(host.history(), control):
            raise _Refused(
                f"The retention rule for {rule.path} covers the session records themselves, so a delete that "
                "removes nothing would pass. Narrow its path, location or channels."
            )
