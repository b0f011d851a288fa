"""`--faults`: breaks the delete on purpose, each time on a session of its own."""

from collections.abc import Iterator, Sequence

from ..core.capabilities import Capabilities, Skip
from ..core.case import Case
from ..core.faults import (
    Crash,
    DeleteFromOutside,
    Fault,
    Finish,
    ForEachDatabase,
    HoldTranscript,
    Inject,
    Inspect,
    LinkTranscript,
    LockDatabase,
    Prepare,
    Restart,
    StaleProcess,
)
from ..core.injection import HELD_REPLY, HELD_REQUEST, LOST_REPLY, LOST_REQUEST, ProxyFault
from ..core.manifest import MAIN
from ..core.operations import SHORT_WATCH, Delete, OnSession, Operation, Watch
from ..core.verdicts import Check
from ..oracle.rules import faults as rules
from ..oracle.rules.faults import fault_check
from .ways import skipped

# Every target has these ids. One that brings no case for an id skips it.
_NEED_OWN_CASE = """
    timeout cleanup_pending receipt.request_id receipt.root receipt.missing_target receipt.extra_target
    receipt.repeated_target receipt.extra_field rejected.session_busy rejected.owner_mismatch
    rejected.session_missing rejected.request_id_conflict recover.look_up recover.restart
    recover.other_session recover.repeat recover.not_found moved.state_folder moved.time_zone wait.input
    wait.confirm_again wait.interrupt session_changed plan_not_saved cleanup_failed new_child
"""
_NO_CASE = Skip("It needs a saved request, a receipt or error codes. The target has none.", "not_described")


def shared_faults(capabilities: Capabilities, own: Sequence[Case]) -> Iterator[Case]:
    """`own` are the target's own cases. One of them can take the place of a fault at the proxy."""
    brought = {check.id for case in own for check in case.checks}
    for case in (case for case in _at_the_proxy() if case.checks[0].id not in brought):
        yield case if capabilities.has_service else skipped(case.checks, capabilities.without("service"))
    yield from _on_the_machine()
    for id in (f"fault.{name}" for name in _NEED_OWN_CASE.split()):
        if id not in brought:
            yield skipped([Check(id, "The product's own protocol holds under this fault.")], _NO_CASE)


def fault_case(title: str, check: Check, operations: Sequence[Operation], group: str = "") -> Case:
    """A case for a check from `fault_check`. A group shares a sandbox; with none, it is the main one.

    Example: `fault_case("fill the disk", check, [Prepare(name, check.id), ...], "stores")`.
    """
    sandbox = f"faults-{group}" if group else MAIN
    return Case(f"fault: {title}", operations, [check], "last", sandbox, standalone=True)


def session_for(check: Check) -> str:
    """The name for a fault's session. Example: `Prepare(session_for(check), check.id)`."""
    return check.id.replace(".", "-").replace("_", "-")


def undecided_case(
    id: str, what: str, fault: ProxyFault, *, with_family: bool = False, group: str = "proxy"
) -> Case:
    """The check `fault.ID`, for a fault at the proxy that leaves a delete's outcome open.

    `group` is as in `fault_case`.

    Example: `undecided_case("bad_gateway", "a 502", ProxyFault("a forged 502", "forge", 502))`.
    """
    expected = f"After {what}, it shows no success, sends nothing again, keeps its intent, and can finish."
    check = fault_check(id, expected, rules.stays_undecided, rules.is_finished)
    name = session_for(check)
    # A request that never arrived invites a retry, so one gets the time to come.
    linger = [] if fault.reaches_service else [Watch(SHORT_WATCH)]
    plan = [Prepare(name, check.id, with_family), Inject(name, [Delete(name)], fault), *linger]
    return fault_case(what, check, [*plan, Inspect(name, "fault"), Finish(name)], group)


def _at_the_proxy() -> Iterator[Case]:
    yield undecided_case("request_lost", "a lost request", LOST_REQUEST)
    yield undecided_case("reply_lost", "a lost reply", LOST_REPLY)
    error = ProxyFault("a forged 500", "forge", 500, {"error": "internal_error"})
    yield undecided_case("server_error", "a 500", error)
    yield _crash("request", "before its request arrives", HELD_REQUEST)
    yield _crash("reply", "before the reply arrives", HELD_REPLY)


def _on_the_machine() -> Iterator[Case]:
    name = "fault-held-transcript"
    held = HoldTranscript(name, [Delete(name)])
    yield _in_a_store("held.transcript", "another process holds the transcript", held)
    name = "fault-held-database"
    yield _in_a_store("held.database", "another process holds a database", LockDatabase(name, [Delete(name)]))
    for kind in ("symbolic", "hard"):
        name = f"fault-link-{kind}"
        link = LinkTranscript(name, [Delete(name)], kind)
        yield _in_a_store(f"link.{kind}", f"the transcript is a {kind} link", link)
    expected = "A second process with the session open cannot bring it back; or the delete is refused."
    name = session_for(check := fault_check("stale_process", expected, rules.stays_as_answered))
    stale = StaleProcess(name, [DeleteFromOutside(name), Inspect(name, "fault")])
    plan = [Prepare(name, check.id), stale, Restart(name), Inspect(name, "restart")]
    yield fault_case("write from a stale process", check, plan, "stores")
    yield _crash("store", "at each database's write lock", None)


def _in_a_store(id: str, what: str, fault: Fault) -> Case:
    expected = f"When {what}, there is no false success and no other file is harmed, and it can finish later."
    check, name = fault_check(id, expected, rules.reaches_its_stores, rules.is_finished), fault.session
    steps = [fault, Inspect(name, "fault"), Finish(name)]
    each = ForEachDatabase(name, check.id, with_family=True, impatient=True, operations=steps)
    plan: list[OnSession] = [each] if isinstance(fault, LockDatabase) else [Prepare(name, check.id), *steps]
    return fault_case(what, check, plan, "stores")


def _crash(id: str, where: str, held: ProxyFault | None) -> Case:
    expected = f"Killed {where}, it leaves the session whole, gone, or shown as pending, and can finish."
    check = fault_check(f"crash.{id}", expected, rules.shows_what_is_pending, rules.is_finished)
    name = session_for(check)
    steps = [Crash(name, held), Restart(name), Inspect(name, "restart"), Finish(name)]
    each = ForEachDatabase(name, check.id, with_family=True, operations=steps)
    plan: list[OnSession] = [Prepare(name, check.id), *steps] if held else [each]
    return fault_case(f"kill it {where}", check, plan, "proxy" if held else "crashes")
