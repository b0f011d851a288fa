import textwrap

import pytest

from wipecheck import Answer, Record, Session, TurnState
from wipecheck.cases import AtAnswer, DeleteAnswered, Exchange, TurnStates
from wipecheck.core.capabilities import Capabilities
from wipecheck.targets.mind.exit_summary.cases import exit_summary_cases
from wipecheck.targets.mind.exit_summary.operations import Exited
from wipecheck.targets.mind.exit_summary.rules import LOST

CHECKS = {check.id: check for case in exit_summary_cases() for check in case.checks}
RECORD = Record(session=LOST, path="transcript")
SID = "sid_abc_def_012345"
REQUEST = "delete_" + "a" * 24
USAGE = {"total_tokens": 17677, "input_tokens": 17663, "cached_input_tokens": 14976, "output_tokens": 14}
USAGE |= {"reasoning_output_tokens": 0, "reported_calls": 2, "unreported_calls": 0}
COUNTS = "total=2,701 input=2,687 (+ 14,976 cached) output=14"
HINT = f"■ To continue this session, run:\n  mind resume {SID}"
SUMMARY = f"■ Token usage: {COUNTS}\n{HINT}"
PENDING = (
    f"■ Token usage so far: {COUNTS}\n■ Remote work may still be running.\n"
    f"■ Session deletion is pending. In a new session, run:\n  /delete recover {REQUEST}"
)


def exited(printed, usage=USAGE, case="live", **fields):
    return Exited(case=case, sid=SID, status=0, printed=printed, usage=usage, usage_after=usage, **fields)


def post(injected=""):
    request = {"sid": SID}
    return Exchange(
        sender="target", method="POST", path="/session/delete", request=request, injected=injected
    )


def answered(kind, records):
    answer = Answer(kind=kind, text=kind)
    return [DeleteAnswered(session=LOST, answer=answer), AtAnswer(session=LOST, records=records, calls=[])]


def lost(*, injected="reply lost", state="absent", records=(RECORD,)):
    turn = TurnState(session=LOST, turn="t", state=state, status=404)
    return [post(injected), *answered("undecided", records), TurnStates(turns=[turn])]


@pytest.fixture
def status(history_of, results_of):
    def of(name, *events, scripted=False):
        sessions, id = [Session(role="probe", name=LOST, ids=[SID])], f"summary.{name}"
        history = history_of(sessions, *events, capabilities=Capabilities(scripted=scripted))
        return results_of(history, CHECKS[id])[id].status

    return of


@pytest.mark.parametrize("width", [7, 44, 100])
def test_a_summary_passes_wherever_it_is_wrapped(status, width):
    assert status("usage", exited(textwrap.fill(f"› /quit {SUMMARY}", width))) == "pass"


@pytest.mark.parametrize(
    "printed",
    [
        "",
        HINT,
        SUMMARY * 2,
        SUMMARY.replace("output=14", "output=140"),
        SUMMARY.replace("output=14", "output=14 (reasoning 0)"),
        SUMMARY.replace("usage:", "usage so far:"),
        SUMMARY.replace("012345", "543210"),
        f"{HINT}\n■ Token usage: {COUNTS}",
    ],
)
def test_any_other_summary_fails(status, printed):
    assert status("usage", exited(printed)) == "fail"


@pytest.mark.parametrize("gap", [{"cached_input_tokens": None}, {"unreported_calls": 1}, {"total_tokens": 0}])
def test_incomplete_counts_call_for_silence_and_are_no_failure(status, gap):
    assert status("usage", exited(HINT, USAGE | gap)) == "pass"
    assert status("usage", exited(SUMMARY, USAGE | gap)) == "fail"
    assert status("usage", exited(HINT, USAGE | gap), scripted=True) == "unknown"


def test_what_was_never_there_proves_nothing(status):
    assert status("usage", exited(HINT, None)) == "unknown"
    assert status("scrollback", exited(SUMMARY)) == "unknown"
    assert status("style", exited(SUMMARY, hint_coloured=True)) == "unknown"


def test_a_lost_reply_counts_only_when_it_was_lost_and_the_delete_had_happened(status):
    earlier = f"■ Deletion outcome is unknown. Recover with /delete recover {REQUEST}\n"
    undecided = exited(earlier + PENDING, case="undecided", request_id=REQUEST)
    for check in ("undecided", "recovered"):
        later = [undecided, *answered("deleted", [])]
        assert status(check, *lost(), *later) == "pass"
        assert status(check, *lost(injected=""), *later) == "unknown"
        assert status(check, *lost(state="ended"), *later) == "unknown"
    another = exited(PENDING, case="undecided", request_id="delete_" + "b" * 24)
    assert status("undecided", *lost(), another) == "fail"


@pytest.mark.parametrize(
    "events",
    [
        [*lost(), *answered("undecided", [])],
        [*lost(), post(), *answered("deleted", [])],
        [*lost(), *answered("deleted", [RECORD])],
        [*lost(records=[]), *answered("deleted", [])],
    ],
    ids=["not confirmed", "posted again", "a record is left", "removed too early"],
)
def test_a_faulty_recovery_fails(status, events):
    assert status("recovered", *events) == "fail"


def test_a_recovery_that_was_never_answered_is_unknown(status):
    assert status("recovered", *lost()) == "unknown"
