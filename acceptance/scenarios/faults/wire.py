"""Faults at the proxy: a delete with no clear outcome, and one that is clearly rejected."""

from collections.abc import Callable
from functools import partial

from ...checks import faults_rules as rules
from ...checks.faults import fault_check
from ...host.injection import HELD_REQUEST, LOST_REPLY, LOST_REQUEST, Fault
from ...run.look import watch
from ...targets.fault_support import SERVER_ERROR
from ..case import Case
from .attempt import PATIENCES, Attempt, fault_case

_FLAWS = {
    "request_id": "the wrong request id",
    "root": "the wrong root",
    "missing_target": "a missing target",
    "extra_target": "an extra target",
    "repeated_target": "a repeated target",
    "extra_field": "an extra field",
}
_REJECTIONS = ("session_busy", "owner_mismatch", "session_missing", "request_id_conflict")


def _leave_undecided(attempt: Attempt, fault: Fault, *, family: bool = False, linger: bool = False) -> None:
    _ = attempt.support.proxy
    attempt.begin(family=family)
    answer, injection = attempt.delete_under(fault)
    attempt.struck(injection)
    if linger:
        # These failures invite a retry, so give one the time to come.
        watch(attempt.run, attempt.run.target.watch_seconds / 2)
    attempt.note("fault", answer)
    attempt.finish()


def _error(attempt: Attempt, code: str) -> None:
    _leave_undecided(attempt, attempt.support.error(code), linger=True)


def _bad_receipt(attempt: Attempt, flaw: str) -> None:
    # A receipt that lacks only the child is the one that a careless client accepts.
    _leave_undecided(attempt, attempt.support.bad_receipt(flaw), family=flaw == "missing_target")


def _time_out(attempt: Attempt) -> None:
    attempt.require_intent()
    for patience in PATIENCES:
        attempt.begin(patience=patience)
        answer, injection = attempt.delete_under(HELD_REQUEST)
        fired = attempt.struck(injection)
        attempt.note("fault", answer)
        attempt.finish()
        if fired:
            return


def _reject(attempt: Attempt, code: str) -> None:
    fault = attempt.support.error(code)
    attempt.begin()
    answer, injection = attempt.delete_under(fault)
    attempt.struck(injection)
    state = attempt.note("fault", answer, takes_turns=attempt.try_turn(attempt.conversation, "later"))
    if state.intent:
        attempt.finish()


def _undecided(name: str, what: str, play: Callable[[Attempt], None]) -> Case:
    expected = f"After {what}, it shows no success, sends nothing again, keeps its intent, and can finish."
    return fault_case(what, fault_check(name, expected, rules.stays_undecided, rules.is_finished), play)


def _rejected(code: str) -> Case:
    expected = f"A {code} is shown as a rejection, and the session loses nothing and goes on."
    check = fault_check(f"rejected.{code}", expected, rules.shows_rejection(code), rules.deletes_nothing)
    return fault_case(f"a rejection with {code}", check, partial(_reject, code=code))


CASES = [
    _undecided("request_lost", "a lost request", partial(_leave_undecided, fault=LOST_REQUEST, linger=True)),
    _undecided("reply_lost", "a lost reply", partial(_leave_undecided, fault=LOST_REPLY)),
    _undecided("timeout", "a timeout", _time_out),
    _undecided("server_error", "a 500", partial(_error, code=SERVER_ERROR)),
    _undecided("cleanup_pending", "session_cleanup_pending", partial(_error, code="session_cleanup_pending")),
    *(
        _undecided(f"receipt.{flaw}", f"a receipt with {what}", partial(_bad_receipt, flaw=flaw))
        for flaw, what in _FLAWS.items()
    ),
    *map(_rejected, _REJECTIONS),
]
