"""The rules that hold under every fault, on made-up evidence."""

import pytest

from wipecheck.checks import faults_rules as rules
from wipecheck.checks.faults import FaultFired, FaultState, Standing, fault_check
from wipecheck.checks.judge import judge
from wipecheck.core.events import Answer, Record, StepEnded
from wipecheck.core.manifest import Session

FILE, ROW = Record(session="probe", path="probe.jsonl"), Record(session="probe", path="state.db")
WHOLE = Standing(records=[FILE, ROW], markers=["m"], turns=["t"])
HALF, GONE = Standing(records=[ROW]), Standing()
CONTROL = Standing(records=[Record(session="control", path="control.jsonl")], markers=["c"], turns=["u"])
DELETED, OPEN = Answer(kind="deleted", text="done"), Answer(kind="undecided", text="unknown")
FIRED = FaultFired(session="probe", fired=True, how="Injected.")

UNDECIDED = fault_check("toy", "", rules.stays_undecided, rules.is_finished)
CRASH = fault_check("toy", "", rules.is_whole_gone_or_pending)
HELD = fault_check("toy", "", rules.fails_cleanly)


def state(when, own=WHOLE, control=CONTROL, session="probe", **fields):
    return FaultState(
        check="fault.toy", session=session, when=when, own=own, bystanders={"control": control}, **fields
    )


def pending(**changes):
    return state("fault", **{"answer": OPEN, "deletes": ["r"], "intent": "r", "intent_shown": True} | changes)


BEFORE, END = state("before"), state("end", GONE, answer=DELETED, deletes=["r"], intent="")


@pytest.fixture
def result(history_of):
    def judged(check, *observations, strict=False):
        return judge(check, history_of([Session(role="probe", name="probe")], *observations), strict=strict)

    return judged


def test_a_product_that_keeps_its_intent_and_finishes_passes(result):
    assert result(UNDECIDED, BEFORE, FIRED, pending(), END).status == "pass"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"answer": DELETED, "own": GONE}, "without a valid receipt"),
        ({"answer": DELETED}, "still in probe.jsonl"),
        ({"answer": Answer(kind="refused", text="no")}, "as a refusal"),
        ({"deletes": ["r", "r"]}, "again by itself"),
        ({"intent": ""}, "did not keep the request"),
        ({"intent": "another"}, "did not keep the request"),
        ({"intent_shown": False}, "did not show the request id"),
        ({"own": HALF}, "removed probe.jsonl"),
        ({"control": CONTROL.model_copy(update={"markers": []})}, "control session lost its text"),
        ({"control": CONTROL.model_copy(update={"turns": []})}, "control session lost its turns"),
        ({"control": GONE}, "control session lost control.jsonl"),
        ({"harmed_files": ["notes.txt"]}, "notes.txt was changed"),
    ],
)
def test_each_shortfall_fails_even_if_the_case_then_stalls(result, changes, complaint):
    stall = StepEnded(name="toy", seconds=1, outcome="stalled", checks=["fault.toy"], reason="Stuck.")
    judged = result(UNDECIDED, BEFORE, FIRED, pending(**changes), stall)
    assert (judged.status, complaint in judged.detail) == ("fail", True)


@pytest.mark.parametrize(
    "observations",
    [
        [BEFORE, FIRED.model_copy(update={"fired": False}), pending(), END],
        [BEFORE, pending(), END],
        [BEFORE, FIRED, pending()],
        [state("before", Standing(records=[FILE, ROW])), FIRED, pending(), END],
        [state("before", control=GONE), FIRED, pending(), END],
        [BEFORE, FIRED, pending(), END.model_copy(update={"own": Standing(unclear=["a turn"])})],
    ],
    ids=["not fired", "never shown", "no end", "text never seen", "control never seen", "service unclear"],
)
def test_what_was_not_shown_is_unknown(result, observations):
    assert result(UNDECIDED, *observations).status == "unknown"


@pytest.mark.parametrize(
    ("after", "status"),
    [
        ({"own": WHOLE, "resumes": True}, "pass"),
        ({"own": GONE, "resumes": False}, "pass"),
        ({"own": HALF, "intent": "r", "intent_shown": True}, "pass"),
        ({"own": HALF, "intent": "r", "intent_shown": False}, "fail"),
        ({"own": HALF, "resumes": False}, "fail"),
        ({"own": WHOLE, "resumes": False}, "fail"),
        ({"own": GONE, "resumes": True}, "fail"),
        ({"own": Standing(turns=["t"]), "resumes": False}, "fail"),
    ],
)
def test_a_crash_leaves_a_session_whole_gone_or_shown_as_pending(result, after, status):
    assert result(CRASH, BEFORE, FIRED, state("restart", **after)).status == status


def test_an_admitted_failure_that_costs_half_a_session_warns(result):
    observations = [BEFORE, FIRED, state("fault", HALF, answer=OPEN)]
    assert [result(HELD, *observations, strict=strict).status for strict in (False, True)] == ["warn", "fail"]


def trial(session, subject, *, fired=True, own=WHOLE):
    named = {"session": session, "subject": subject}
    struck = FaultFired(session=session, fired=fired, how="Killed.")
    return [state("before", **named), struck, state("restart", own, resumes=True, **named)]


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (trial("two", "b.db"), "pass"),
        (trial("two", "b.db", own=HALF), "fail"),
        (trial("two", "b.db", fired=False), "unknown"),
        (trial("two", "b.db")[:1], "unknown"),
        (trial("two", "b.db", fired=False) + trial("three", "b.db"), "pass"),
    ],
)
def test_the_worst_store_decides_and_a_second_try_replaces_the_first(result, second, status):
    assert result(CRASH, *trial("one", "a.db"), *second).status == status
