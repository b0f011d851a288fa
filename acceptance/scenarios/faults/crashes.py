"""Stops the product at a step of its delete, kills it there, and starts it again."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ...checks import faults_rules as rules
from ...checks.faults import fault_check
from ...core.text import squeezed
from ...host.injection import HELD_REPLY, HELD_REQUEST, Fault
from ...run.look import read_records
from ..case import Case
from .attempt import Attempt, fault_case
from .local import each_database
from .locks import write_lock

# Where the order of its stores is unknown, a delete that changes no record for this long is at the lock.
_STILL_SECONDS = 1.0
# One that has changed none yet may only be slow to begin.
_STARTING_SECONDS = 3.0


def _crash_at_proxy(attempt: Attempt, fault: Fault) -> None:
    _ = attempt.support.proxy
    attempt.begin()
    with ExitStack() as undo, attempt.held(fault) as (injection, answered):
        if attempt.struck(injection):
            early = answered()
            attempt.fired(
                not early, f"It had answered: {early.text}" if early else f"Killed with its {fault.name}."
            )
        _crash_now(attempt, undo)
    _restart(attempt)


def _crash_at_stores(attempt: Attempt) -> None:
    for database in each_database(attempt):
        with ExitStack() as undo, ExitStack() as lock:
            if attempt.support.saves_intent:
                # The intent may be kept in this very store, so the lock comes after the request.
                with attempt.held(HELD_REPLY) as (injection, answered):
                    lock.enter_context(write_lock(attempt.run, database))
                    injection.release()
            else:
                lock.enter_context(write_lock(attempt.run, database))
                answered = attempt.start_delete()
            reached = _reached(attempt, database)
            attempt.wait(lambda: answered() or reached(), f"the delete to reach {database.name}")  # noqa: B023
            early = answered()
            _crash_now(attempt, undo)
        attempt.fired(
            not early, f"It did not wait for the lock: {early.text}" if early else "Killed at its lock."
        )
        _restart(attempt)


def _crash_now(attempt: Attempt, undo: ExitStack) -> None:
    undo.callback(attempt.support.revive)
    attempt.support.crash(attempt.conversation)


def _reached(attempt: Attempt, database: Path) -> Callable[[], bool]:
    family = attempt.run.manifest.family(attempt.session.name)
    records, due = attempt.latest.own.records, time.monotonic() + _STARTING_SECONDS

    def reached() -> bool:
        nonlocal records, due
        if (known := attempt.support.has_reached(attempt.session, database)) is not None:
            return known
        if (now := read_records(attempt.run, family)) != records:
            records, due = now, time.monotonic() + _STILL_SECONDS
        return time.monotonic() > due

    return reached


def _restart(attempt: Attempt) -> None:
    support, resumes, shown = attempt.support, attempt.resume(), None
    if intent := support.saves_intent and support.intent(attempt.session):
        # At the latest, a prompt has to bring it up.
        if resumes and intent not in squeezed(attempt.conversation.shown()):
            attempt.try_turn(attempt.conversation, "later")
        shown = resumes and intent in squeezed(attempt.conversation.shown())
    elif resumes:
        # Whatever it repairs on resuming is written by the time it has left.
        attempt.conversation.close()
    attempt.note("restart", resumes=resumes, intent_shown=shown)
    attempt.finish()


def _crash(name: str, where: str, play: Callable[[Attempt], None]) -> Case:
    expected = f"Killed {where}, it leaves the session whole, gone, or shown as pending, and can finish."
    check = fault_check(f"crash.{name}", expected, rules.is_whole_gone_or_pending, rules.is_finished)
    return fault_case(f"kill it {where}", check, play)


CASES = [
    _crash("request", "before its request arrives", partial(_crash_at_proxy, fault=HELD_REQUEST)),
    _crash("reply", "before the reply arrives", partial(_crash_at_proxy, fault=HELD_REPLY)),
    _crash("store", "at each database's write lock", _crash_at_stores),
]
