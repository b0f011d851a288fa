"""The plans of Mind's own faults. In each, `name` is the session whose delete is disturbed."""

from collections.abc import Iterator
from functools import partial

from ....cases import (
    Case,
    Check,
    Close,
    Delete,
    Finish,
    HoldTranscript,
    Inject,
    Inspect,
    LockDatabase,
    Open,
    Operation,
    Prepare,
    Recover,
    Say,
    Scan,
    TryTurn,
    fault_case,
    fault_check,
    is_finished,
    session_for,
    stays_undecided,
    undecided_case,
)
from ....tools import HELD_REQUEST, LOST_REPLY, LOST_REQUEST, Edit, ProxyFault
from ..protocol import new_request_id, unused_identity
from ..stores import HISTORY_DATABASE
from . import rules
from .operations import AdoptDuringDelete, ArchiveUnderMenu, PrepareToTimeOut, RecoverMoved, TypeDuringDelete

_REJECTIONS = {"session_busy": 409, "owner_mismatch": 403, "session_missing": 404, "request_id_conflict": 409}


def fault_cases() -> list[Case]:
    return [*_undecided(), *map(_rejected, _REJECTIONS), *_recoveries(), *_while_waiting(), *_local()]


def _error(code: str, status: int) -> ProxyFault:
    details = {"code": code, "message": "Injected by wipecheck.", "retryable": code.endswith("pending")}
    return ProxyFault(f"a forged {code}", "forge", status, {"details": details, "trace_id": "injected"})


def _undecided() -> Iterator[Case]:
    expected = "After a timeout, it shows no success, sends nothing again, keeps its intent, and can finish."
    name = session_for(check := fault_check("timeout", expected, stays_undecided, is_finished))
    plan = [PrepareToTimeOut(name, check.id), Inject(name, [Delete(name)], HELD_REQUEST)]
    yield fault_case("a timeout", check, [*plan, Inspect(name, "fault"), Close(name), Finish(name)], "proxy")
    # In Mind's own form: the client takes an error that it cannot parse for no answer at all.
    yield undecided_case("server_error", "a 500", _error("internal_error", 500))
    # Its real status is not known. Any status must leave the outcome open.
    yield undecided_case("cleanup_pending", "session_cleanup_pending", _error("session_cleanup_pending", 409))
    unknown = unused_identity()
    for flaw, what, edit in (
        ("request_id", "the wrong request id", Edit("set", "request_id", new_request_id())),
        ("root", "the wrong root", Edit("set", "sid", unknown["sid"])),
        ("missing_target", "a missing target", Edit("drop_last", "targets")),
        ("extra_target", "an extra target", Edit("append", "targets", unknown)),
        ("repeated_target", "a repeated target", Edit("repeat_last", "targets")),
        ("extra_field", "an extra field", Edit("set", "ok", True)),
    ):
        fault = ProxyFault(f"an edited receipt ({flaw.replace('_', ' ')})", "edit", edit=edit)
        # A receipt that lacks only the child is the one that a careless client accepts.
        with_family = flaw == "missing_target"
        # For an even load on the sandboxes.
        group = "recovery" if flaw in ("request_id", "root", "extra_field") else "proxy"
        yield undecided_case(
            f"receipt.{flaw}", f"a receipt with {what}", fault, with_family=with_family, group=group
        )


def _rejected(code: str) -> Case:
    expected = f"A {code} is shown as a rejection, and the session loses nothing and goes on."
    check = fault_check(
        f"rejected.{code}", expected, partial(rules.shows_rejection, code), rules.deletes_nothing
    )
    name = session_for(check)
    rejected = Inject(name, [Delete(name)], _error(code, _REJECTIONS[code]))
    plan = [Prepare(name, check.id), rejected, TryTurn(name), Inspect(name, "fault")]
    return fault_case(f"a rejection with {code}", check, plan, "recovery")


def _recovery(title: str, check: Check, *then: Operation, fault: ProxyFault = LOST_REPLY) -> Case:
    name = session_for(check)
    plan = [Prepare(name, check.id), Inject(name, [Delete(name)], fault), Inspect(name, "fault"), *then]
    return fault_case(f"recover {title}", check, plan, "recovery")


def _recoveries() -> Iterator[Case]:
    expected = "A recovery only looks up the original request, and then finishes the delete."
    name = session_for(check := fault_check("recover.look_up", expected, rules.recovers))
    yield _recovery("a lost reply", check, Recover(name, name), Inspect(name, "recovery"))

    expected = "A new process can recover the delete."
    name = session_for(check := fault_check("recover.restart", expected, rules.recovers))
    yield _recovery(
        "after a restart", check, Close(name), Recover(name, f"{name}-new"), Inspect(name, "recovery")
    )

    expected = "Recovering another session's delete leaves the current session as it is."
    check = fault_check("recover.other_session", expected, rules.recovers, rules.keeps_current_session)
    name, other = session_for(check), f"{session_for(check)}-bystander"
    steps = [*_bystander(other, check), Recover(name, other), TryTurn(other), Inspect(name, "recovery")]
    yield _recovery("from another session", check, *steps)

    expected = "A second recovery succeeds too, and sends no delete."
    check = fault_check("recover.repeat", expected, rules.recovers, partial(rules.recovers, phase="repeat"))
    recover = Recover(name := session_for(check), f"{name}-new")
    yield _recovery(
        "twice", check, Close(name), recover, Inspect(name, "recovery"), recover, Inspect(name, "repeat")
    )

    expected = "request_not_found is no cancellation: the delete stays pending, and ends when it arrives."
    name = session_for(
        check := fault_check("recover.not_found", expected, rules.outlasts_not_found, is_finished)
    )
    steps = [Recover(name, name), TryTurn(name), Inspect(name, "recovery"), Finish(name)]
    yield _recovery("a request that has yet to arrive", check, *steps, fault=LOST_REQUEST)

    for move in ("state folder", "time zone"):
        expected = f"A recovery with another {move} ends in no false success."
        name = session_for(check := fault_check(f"moved.{move.replace(' ', '_')}", expected, is_finished))
        steps = [Close(name), RecoverMoved(name, move), Inspect(name, "recovery"), Finish(name)]
        yield _recovery(f"with another {move}", check, *steps)


def _disturbed(
    title: str,
    check: Check,
    fault: Operation,
    group: str = "",
    *,
    finish: bool = False,
    impatient: bool = False,
) -> Case:
    name = session_for(check)
    plan = [
        Prepare(name, check.id, impatient=impatient),
        fault,
        Inspect(name, "fault"),
        *[Finish(name)] * finish,
    ]
    return fault_case(title, check, plan, group)


def _while_waiting() -> Iterator[Case]:
    expected = "What is typed while the request is out is held back, and the delete succeeds."
    check = fault_check("wait.input", expected, rules.holds_input_back, rules.succeeds_once)
    yield _disturbed("type a prompt during the wait", check, TypeDuringDelete(session_for(check), "a prompt"))

    check = fault_check(
        "wait.confirm_again", "A repeated confirmation makes one request.", rules.succeeds_once
    )
    yield _disturbed("confirm again during the wait", check, TypeDuringDelete(session_for(check), "Enter"))

    expected = "Ctrl+C is no undo: the outcome is shown as unknown, and the delete can be recovered."
    name = session_for(check := fault_check("wait.interrupt", expected, stays_undecided, is_finished))
    yield _disturbed("press Ctrl+C during the wait", check, TypeDuringDelete(name, "Ctrl+C"), finish=True)

    expected = "If the session changes while the menu is open, nothing is deleted."
    check = fault_check("session_changed", expected, rules.sends_nothing, rules.deletes_nothing)
    yield _disturbed("change the session under the menu", check, ArchiveUnderMenu(session_for(check)))


def _local() -> Iterator[Case]:
    expected = "A delete whose intent cannot be saved is shown as that, and is not sent."
    says_so = partial(rules.names_cause, "not_saved")
    check = fault_check("plan_not_saved", expected, says_so, rules.sends_nothing, rules.deletes_nothing)
    locked = LockDatabase(name := session_for(check), [Delete(name)], HISTORY_DATABASE)
    yield _disturbed("keep the intent from being saved", check, locked, "stores", impatient=True)

    expected = "A local failure after the service's success is shown as that, and can be recovered."
    check = fault_check("cleanup_failed", expected, partial(rules.names_cause, "local"), is_finished)
    held = HoldTranscript(name := session_for(check), [Delete(name)])
    yield _disturbed("keep the local cleanup from finishing", check, held, finish=True)

    expected = "A sub-agent outside the confirmed set is neither deleted nor orphaned by a success."
    name = session_for(check := fault_check("new_child", expected, rules.orphans_no_child, is_finished))
    child = f"{name}-bystander"
    plan = [*_bystander(child, check), Close(child), Prepare(name, check.id, with_family=True)]
    plan += [AdoptDuringDelete(name, child), Inspect(name, "fault"), Finish(name)]
    yield fault_case("add a sub-agent outside the confirmed set", check, plan, "recovery")


def _bystander(name: str, check: Check) -> list[Operation]:
    return [Open(name, check=check.id), Say(name), Scan(f"after the {name}'s turn", (name,))]
