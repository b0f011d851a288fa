"""The rules that hold under every fault, on made-up histories."""

import pytest

from wipecheck.core.events import (
    Answer,
    DeleteAnswered,
    DeletePending,
    DeleteStarted,
    Match,
    Record,
    Resumed,
    Scanned,
    StepEnded,
    TurnState,
    TurnStates,
    Watched,
)
from wipecheck.core.faults import Checkpoint, FaultFired
from wipecheck.core.manifest import Session
from wipecheck.core.options import Options
from wipecheck.oracle.rules import faults as rules

SESSIONS = [
    Session(role="probe", name="probe", ids=["p"], markers={"prompt": "m", "reply": "n"}, check="fault.toy"),
    Session(role="control", name="control", ids=["c"], markers={"prompt": "x", "reply": "y"}),
]
# What is stored of a session.
WHOLE, HALF, GONE = {"file", "text", "row", "turn"}, {"row"}, set()
FIRED = FaultFired(session="probe", fired=True, how="Injected.")
STARTED = DeleteStarted(session="probe", way="menu", planted=list("mnxy"))

UNDECIDED = rules.fault_check("toy", "", rules.stays_undecided, rules.is_finished)
CRASH = rules.fault_check("toy", "", rules.shows_what_is_pending)
HELD = rules.fault_check("toy", "", rules.reaches_its_stores)
STALE = rules.fault_check("toy", "", rules.stays_as_answered)


def inspected(phase, own=WHOLE, control=WHOLE, harmed=(), unknown_turn="absent", **fields):
    baseline = ["probe", "control"] if phase == "before" else []
    scan = Scanned(when=phase, matches=[], records=[], baseline_of=baseline, harmed_user_files=list(harmed))
    asked = TurnStates(turns=[])
    for session, stored in zip(SESSIONS, (own, control), strict=True):
        name, file = session.name, f"{session.name}.jsonl"
        paths = [file] * ("file" in stored) + ["state.db"] * ("row" in stored)
        scan.records += [Record(session=name, path=path) for path in paths]
        markers = session.markers.values() if "text" in stored else ()
        scan.matches += [Match(marker=marker, path=file, location="", kind="live") for marker in markers]
        state = "ended" if "turn" in stored else unknown_turn
        asked.turns.append(TurnState(session=name, turn=name, state=state, status=None))
    pending = [DeletePending(session="probe")] if fields.get("pending") else []
    return [*pending, asked, scan, Checkpoint(session="probe", phase=phase, **fields)]


def delete(kind, **fields):
    return [STARTED, DeleteAnswered(session="probe", answer=Answer(kind=kind, text=kind, **fields))]


def left_pending(kind="undecided", **changes):
    fields = {"requests": ["r"], "pending": "r", "pending_shown": True} | changes
    return [*delete(kind), *inspected("fault", **fields)]


def finished(kind="deleted", own=GONE, **changes):
    fields = {"requests": ["r"], "pending": ""} | changes
    return [*delete(kind), Watched(quiet=True), *inspected("end", own, **fields)]


BEFORE = inspected("before")


@pytest.fixture
def result(history_of, results_of):
    def judged(check, *events, strict=False):
        return results_of(history_of(SESSIONS, *events, options=Options(strict=strict)), check)[check.id]

    return judged


def test_a_product_that_keeps_its_request_and_finishes_passes(result):
    assert result(UNDECIDED, *BEFORE, FIRED, *left_pending(), *finished()).status == "pass"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"kind": "deleted", "own": GONE}, "without a valid receipt"),
        ({"kind": "deleted"}, "still in probe.jsonl"),
        ({"kind": "refused"}, "as a refusal"),
        ({"requests": ["r", "r"]}, "again by itself"),
        ({"pending": ""}, "did not keep the request"),
        ({"pending": "another"}, "did not keep the request"),
        ({"pending_shown": False}, "did not show the request id"),
        ({"own": HALF}, "removed probe.jsonl"),
        ({"control": WHOLE - {"text"}}, "control session lost its text"),
        ({"control": WHOLE - {"turn"}}, "forgotten the control session"),
        ({"control": GONE}, "control session lost control.jsonl"),
        ({"harmed": ["notes.txt"]}, "notes.txt was changed"),
    ],
)
def test_each_shortfall_fails_even_if_the_case_then_stalls(result, changes, complaint):
    stall = StepEnded(name="toy", seconds=1, outcome="stalled", checks=["fault.toy"], reason="Stuck.")
    judged = result(UNDECIDED, *BEFORE, FIRED, *left_pending(**changes), stall)
    assert (judged.status, complaint in judged.detail) == ("fail", True)


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [
        (finished("undecided", WHOLE, pending="r"), "could not finish"),
        (inspected("end"), "could not be deleted again"),
        (finished(own=HALF), "still in state.db"),
        (finished(pending="r"), "still pending"),
        (finished(requests=["r", "r"]), "only have looked it up"),
    ],
)
def test_the_delete_has_to_finish_once_the_fault_is_lifted(result, ending, complaint):
    judged = result(UNDECIDED, *BEFORE, FIRED, *left_pending(), *ending)
    assert (judged.status, complaint in judged.detail) == ("fail", True)


@pytest.mark.parametrize(
    "events",
    [
        [*BEFORE, FIRED.model_copy(update={"fired": False}), *left_pending(), *finished()],
        [*BEFORE, *left_pending(), *finished()],
        [*BEFORE, FIRED, *left_pending()],
        [*inspected("before", WHOLE - {"text"}), FIRED, *left_pending(), *finished()],
        [*inspected("before", control=GONE), FIRED, *left_pending(), *finished()],
        [*BEFORE, FIRED, *left_pending(), *finished(unknown_turn="unclear")],
    ],
    ids=["not fired", "never shown", "no end", "text never seen", "control never seen", "service unclear"],
)
def test_what_was_not_shown_is_unknown(result, events):
    assert result(UNDECIDED, *events).status == "unknown"


@pytest.mark.parametrize(
    ("after", "resumes", "status"),
    [
        ({"own": WHOLE}, True, "pass"),
        ({"own": GONE}, False, "pass"),
        ({"own": HALF, "pending": "r", "pending_shown": True}, True, "pass"),
        ({"own": HALF, "pending": "r", "pending_shown": False}, True, "fail"),
        ({"own": HALF}, False, "fail"),
        ({"own": WHOLE}, False, "fail"),
        ({"own": GONE}, True, "fail"),
        ({"own": {"turn"}}, False, "fail"),
    ],
)
def test_a_crash_leaves_a_session_whole_gone_or_shown_as_pending(result, after, resumes, status):
    resumed = Resumed(session="probe", opened=resumes)
    events = [*BEFORE, STARTED, FIRED, resumed, Watched(quiet=True), *inspected("restart", **after)]
    assert result(CRASH, *events).status == status


def test_an_admitted_failure_that_costs_half_a_session_warns(result):
    events = [*BEFORE, FIRED, *delete("undecided"), *inspected("fault", HALF)]
    assert [result(HELD, *events, strict=strict).status for strict in (False, True)] == ["warn", "fail"]


def test_a_lock_that_the_delete_never_came_to_is_unknown(result):
    events = [*BEFORE, FIRED, *delete("undecided", cause="unknown"), *inspected("fault")]
    assert result(HELD, *events).status == "unknown"


@pytest.mark.parametrize(
    ("kind", "at_first", "later", "resumes", "status"),
    [
        ("deleted", GONE, GONE, False, "pass"),
        ("deleted", GONE, HALF, False, "fail"),
        ("deleted", GONE, GONE, True, "fail"),
        ("refused", WHOLE, WHOLE, True, "pass"),
        ("undecided", WHOLE, HALF, True, "fail"),
        ("undecided", WHOLE, WHOLE, False, "fail"),
    ],
)
def test_a_stale_process_changes_nothing(result, kind, at_first, later, resumes, status):
    events = [*BEFORE, *delete(kind), *inspected("fault", at_first), FIRED, Watched(quiet=True)]
    events += [Resumed(session="probe", opened=resumes), *inspected("restart", later)]
    assert result(STALE, *events).status == status
