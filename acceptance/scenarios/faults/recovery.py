"""Recovers a delete whose outcome the product never learned."""

from functools import partial
from typing import get_args

from ...checks import faults_rules as rules
from ...checks.faults import fault_check
from ...core.errors import Stalled
from ...host.injection import LOST_REPLY, LOST_REQUEST, Fault
from ...targets.fault_support import Move
from .attempt import Attempt, fault_case


def _leave_pending(attempt: Attempt, fault: Fault = LOST_REPLY) -> str:
    """The id of the request that is now pending."""
    attempt.require_intent()
    attempt.begin()
    answer, injection = attempt.delete_under(fault)
    attempt.struck(injection)
    if request_id := attempt.note("fault", answer).intent:
        return request_id
    raise Stalled(f"No request was left pending, so there was nothing to recover: {answer.text}")


def _recover(attempt: Attempt, *, restart: bool, repeat: bool = False) -> None:
    request_id = _leave_pending(attempt)
    if restart:
        attempt.restart()
    attempt.note("recovery", attempt.support.recover(attempt.conversation, request_id))
    if repeat:
        attempt.note("repeat", attempt.support.recover(attempt.conversation, request_id))


def _recover_from_another(attempt: Attempt) -> None:
    attempt.require_intent()
    other = attempt.add_bystander()
    answer = attempt.support.recover(other, _leave_pending(attempt))
    session = other.session
    turns = len(session.turns)
    # A product that had switched sessions would take the turn too, but under other ids.
    went_on = attempt.try_turn(other, "later") and len(session.turns) > turns
    attempt.note("recovery", answer, takes_turns=went_on)


def _not_found(attempt: Attempt) -> None:
    request_id = _leave_pending(attempt, LOST_REQUEST)
    answer = attempt.support.recover(attempt.conversation, request_id)
    found = [e.status for e in attempt.support.look_ups() if e.request.get("request_id") == request_id]
    if found:
        attempt.fired(found[0] == 404, f"The request was lost, and its look-up got {found[0]}.")
    attempt.note("recovery", answer, takes_turns=attempt.try_turn(attempt.conversation, "later"))
    attempt.finish()


def _recover_moved(attempt: Attempt, move: Move) -> None:
    request_id = _leave_pending(attempt)
    attempt.conversation.close()
    with attempt.support.open_moved(attempt.new_session("-moved"), attempt.session, move) as moved:
        answer = attempt.support.recover(moved, request_id)
    if attempt.latest.own.turns:
        raise Stalled("The service still had the session, so the recovery had nothing to clean up.")
    attempt.fired(True, f"The reply was lost, and the {move.replace('_', ' ')} changed before the recovery.")
    attempt.note("recovery", answer)
    attempt.finish()


CASES = [
    fault_case(
        "recover a lost reply",
        fault_check(
            "recover.look_up",
            "A recovery only looks up the original request, and then finishes the delete.",
            rules.recovers_by_look_up,
        ),
        partial(_recover, restart=False),
    ),
    fault_case(
        "recover after a restart",
        fault_check("recover.restart", "A new process can recover the delete.", rules.recovers_by_look_up),
        partial(_recover, restart=True),
    ),
    fault_case(
        "recover from another session",
        fault_check(
            "recover.other_session",
            "Recovering another session's delete leaves the current session as it is.",
            rules.recovers_by_look_up,
            rules.keeps_current_session,
        ),
        _recover_from_another,
    ),
    fault_case(
        "recover twice",
        fault_check(
            "recover.repeat",
            "A second recovery succeeds too, and sends no delete.",
            rules.recovers_by_look_up,
            rules.recovers_again,
        ),
        partial(_recover, restart=True, repeat=True),
    ),
    fault_case(
        "recover a request that has yet to arrive",
        fault_check(
            "recover.not_found",
            "request_not_found is no cancellation: the delete stays pending, and ends when it arrives.",
            rules.outlasts_not_found,
            rules.is_finished,
        ),
        _not_found,
    ),
    *(
        fault_case(
            f"recover with another {move.replace('_', ' ')}",
            fault_check(
                f"moved.{move}",
                f"A recovery with another {move.replace('_', ' ')} ends in no false success.",
                rules.is_finished,
            ),
            partial(_recover_moved, move=move),
        )
        for move in get_args(Move)
    ),
]
