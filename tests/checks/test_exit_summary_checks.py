import textwrap

import pytest

from wipecheck.checks import exit_summary as checks
from wipecheck.checks.exit_summary import Exited, RecoveredLater, ReplyLost
from wipecheck.checks.judge import judge
from wipecheck.core.events import Record, TurnState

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


def lost(*, injected=True, state="absent"):
    turn = TurnState(session="probe", turn="t", state=state, status=404)
    return ReplyLost(injected=injected, turns=[turn], records=[Record(session="probe", path="transcript")])


@pytest.fixture
def status(history_of):
    return lambda check, *seen: judge(check, history_of([], *seen), strict=False).status


@pytest.mark.parametrize("width", [7, 44, 100])
def test_a_summary_passes_wherever_it_is_wrapped(status, width):
    assert status(checks.USAGE, exited(textwrap.fill(f"› /quit {SUMMARY}", width))) == "pass"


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
    assert status(checks.USAGE, exited(printed)) == "fail"


@pytest.mark.parametrize("gap", [{"cached_input_tokens": None}, {"unreported_calls": 1}, {"total_tokens": 0}])
def test_incomplete_counts_call_for_silence_and_are_no_failure(status, gap):
    assert status(checks.USAGE, exited(HINT, USAGE | gap)) == "pass"
    assert status(checks.USAGE, exited(SUMMARY, USAGE | gap)) == "fail"
    assert status(checks.USAGE, exited(HINT, USAGE | gap, fully_reported=True)) == "unknown"


def test_what_was_never_there_proves_nothing(status):
    assert status(checks.USAGE, exited(HINT, None)) == "unknown"
    assert status(checks.SCROLLBACK, exited(SUMMARY)) == "unknown"
    assert status(checks.STYLE, exited(SUMMARY, hint_coloured=True)) == "unknown"


def test_a_lost_reply_counts_only_when_it_was_lost_and_the_delete_had_happened(status):
    earlier = f"■ Deletion outcome is unknown. Recover with /delete recover {REQUEST}\n"
    undecided = exited(earlier + PENDING, case="undecided", request_id=REQUEST)
    recovered = RecoveredLater(said="", confirmed=True, posts=1, records=[])
    for check in (checks.UNDECIDED, checks.RECOVERED):
        assert status(check, lost(), undecided, recovered) == "pass"
        assert status(check, lost(injected=False), undecided, recovered) == "unknown"
        assert status(check, lost(state="ended"), undecided, recovered) == "unknown"
    another = exited(PENDING, case="undecided", request_id="delete_" + "b" * 24)
    assert status(checks.UNDECIDED, lost(), another) == "fail"
