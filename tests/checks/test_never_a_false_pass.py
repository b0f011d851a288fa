"""The ways in which evidence falls short. `wipecheck selftest` covers the ways in which products do."""

import pytest

from wipecheck.checks.bystanders import held_look, intact
from wipecheck.checks.check import Check, failed, passed
from wipecheck.checks.delete import forgotten_check, resume_check
from wipecheck.checks.judge import judge, verdict
from wipecheck.checks.menu import menu_checks
from wipecheck.checks.presence import PLANTED
from wipecheck.checks.residue import residue_checks
from wipecheck.checks.service import service_checks
from wipecheck.core.events import (
    Answer,
    DeleteAnswered,
    DeleteStarted,
    Frame,
    Listed,
    Match,
    Record,
    Resumed,
    RunStopped,
    Scanned,
    StepEnded,
    TurnState,
    TurnStates,
    Unread,
)
from wipecheck.core.manifest import Session
from wipecheck.drivers.base import Kept

ROOT = Session(role="root", name="root", ids=["r"], markers={"prompt": "p", "reply": "a"})
CONTROL = Session(role="control", name="control", ids=["c"], markers={"prompt": "x", "reply": "y"})
STARTED = DeleteStarted(session="root", way="menu", planted=list("paxy"))
DELETED = DeleteAnswered(session="root", answer=Answer(kind="deleted", text="Gone."))
REFUSED = DeleteAnswered(session="root", answer=Answer(kind="refused", text="No."))
KEPT = [Kept("home/archive/*", "Archives stay.", "manual.md", channels=("prompt",))]
GONE, LIVE, RECOVERABLE = residue_checks("root", KEPT)


def look(markers="", *, path="home/log", kind="live", when="later", recorded=(), unreadable=False):
    return Scanned(
        when=when,
        matches=[Match(marker=marker, path=path, location="line 1", kind=kind) for marker in markers],
        records=[Record(session=name, path=path) for name in recorded],
        unreadable=[Unread(path="home/locked", reason="Permission denied")] * unreadable,
    )


BEFORE = look("paxy", when=held_look("control"), recorded=["root", "control"])
AFTER = look("xy", recorded=["control"])


@pytest.fixture
def status(history_of):
    def of(check, *observations, strict=False, **settings):
        return judge(check, history_of([ROOT, CONTROL], *observations, **settings), strict=strict).status

    return of


@pytest.mark.parametrize("check", [GONE, LIVE, RECOVERABLE], ids=lambda check: check.id)
@pytest.mark.parametrize(
    ("observations", "expected"),
    [
        pytest.param([BEFORE, STARTED, DELETED, AFTER], "pass", id="all seen"),
        pytest.param(
            [look("p", recorded=["root"]), STARTED, DELETED, AFTER], "unknown", id="reply never stored"
        ),
        pytest.param(
            [look("pa", path="service/db", recorded=["root"]), STARTED, DELETED, AFTER],
            "unknown",
            id="only remote",
        ),
        pytest.param([BEFORE, STARTED, DELETED], "unknown", id="no look after"),
        pytest.param([BEFORE, STARTED, DELETED, look(unreadable=True), AFTER], "unknown", id="unreadable"),
        pytest.param(
            [BEFORE, STARTED, DELETED, AFTER, RunStopped(reason="Ctrl-C")], "unknown", id="cut short"
        ),
    ],
)
def test_absence_counts_only_after_presence_and_a_full_look(status, check, observations, expected):
    assert status(check, *observations) == expected


def test_text_seen_at_any_time_after_the_delete_fails_but_verify_judges_the_present(status):
    story = [BEFORE, STARTED, DELETED, look("p"), AFTER]
    assert status(LIVE, *story) == "fail"
    assert status(LIVE, *story, verifying=True) == "pass"


def test_a_leak_outranks_an_unreadable_file_and_a_stop(status):
    assert (
        status(LIVE, BEFORE, STARTED, DELETED, look("p", unreadable=True), RunStopped(reason="x")) == "fail"
    )


def test_what_a_product_refused_to_delete_is_no_leak(status):
    assert status(LIVE, BEFORE, STARTED, REFUSED, BEFORE) == "unknown"
    assert status(GONE, BEFORE, STARTED, REFUSED, BEFORE) == "unknown"


@pytest.mark.parametrize(
    ("check", "left", "lenient"),
    [
        (RECOVERABLE, look("p", kind="recoverable"), "warn"),
        (RECOVERABLE, look("p", kind="recoverable", unreadable=True), "unknown"),
        (LIVE, look("p", path="home/archive/1"), "warn"),
        (LIVE, look("a", path="home/archive/1"), "fail"),
    ],
)
def test_tolerated_text_is_never_a_pass_and_fails_a_strict_run(status, check, left, lenient):
    assert status(check, BEFORE, STARTED, DELETED, left) == lenient
    assert status(check, BEFORE, STARTED, DELETED, left, strict=True) == "fail"


def test_a_left_over_id_is_no_residue(status):
    assert status(LIVE, BEFORE, STARTED, DELETED, look("r")) == "pass"


def test_a_marker_in_the_users_own_file_was_not_planted_by_the_product(status):
    story = [look("xy", path="workspace/shared.txt"), look("pa"), STARTED]
    assert status(PLANTED, *story) == "pass"
    assert status(PLANTED, *story, user_files={"workspace/shared.txt": ""}) == "unknown"


@pytest.mark.parametrize(
    ("later", "resumed", "expected"),
    [
        (AFTER, {"shown": ["x", "y"], "sent": ["x", "y"]}, "pass"),
        (AFTER, {"shown": ["x"], "sent": ["x", "y"]}, "fail"),
        (AFTER, {"shown": ["x", "y"], "sent": ["y"]}, "fail"),
        (AFTER, {}, "unknown"),
        (look("xy", kind="recoverable", recorded=["control"]), {"shown": ["x", "y"]}, "fail"),
        (look("xy", path="tmp/cache", recorded=["control"]), {"shown": ["x", "y"]}, "fail"),
        (look("xy"), {"shown": ["x", "y"]}, "fail"),
    ],
)
def test_the_control_has_to_be_whole_on_disk_on_screen_and_on_the_wire(status, later, resumed, expected):
    check = Check("control.intact", "", lambda evidence: intact(evidence, "control", ["home/*"]))
    assert (
        status(check, BEFORE, STARTED, later, Resumed(session="control", opened=True, **resumed)) == expected
    )


@pytest.mark.parametrize(
    ("control_opens", "listed", "expected"),
    [
        (True, ["control"], "pass"),
        (False, ["control"], "unknown"),
        (True, [], "unknown"),
        (True, ["root"], "fail"),
    ],
)
def test_a_refusal_counts_only_if_the_control_is_not_refused(status, control_opens, listed, expected):
    resumes = [Resumed(session="root", opened=False), Resumed(session="control", opened=control_opens)]
    assert status(resume_check("root"), DELETED, Listed(sessions=listed), *resumes) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (("ended", "ended"), ("absent", "ended"), "pass"),
        (("absent", "absent"), ("absent", "absent"), "unknown"),
        (("ended", "ended"), ("unclear", "ended"), "unknown"),
        (("ended", "ended"), ("absent", "absent"), "fail"),
        (("ended", "ended"), ("ended", "ended"), "fail"),
    ],
)
def test_a_404_counts_only_for_a_turn_that_was_known(status, before, after, expected):
    def states(when, pair):
        turns = zip(("root", "control"), pair, strict=True)
        return TurnStates(
            when=when, turns=[TurnState(session=s, turn=s, state=t, status=None) for s, t in turns]
        )

    remote_gone = service_checks(has_service=True)[-1]
    assert status(remote_gone, states("before", before), DELETED, states("after", after)) == expected


def test_no_later_request_to_the_model_proves_nothing(status):
    assert status(forgotten_check(scripted=True), DELETED) == "unknown"


def test_a_missing_baseline_or_frame_is_no_pass(status):
    baseline = menu_checks(["first", "second"])[0]
    first = Frame(name="first", text="Delete?", baseline="Delete?", baseline_path="first.txt")
    assert status(baseline, first) == "unknown"
    assert (
        status(baseline, first, Frame(name="second", text="Yes", baseline=None, baseline_path=""))
        == "unknown"
    )


def test_a_stall_spoils_a_pass_but_not_a_failure(status):
    stall = StepEnded(name="step", seconds=1, outcome="stalled", checks=["it"], reason="No screen came.")
    assert status(Check("it", "", lambda _: passed("")), stall) == "unknown"
    assert status(Check("it", "", lambda _: failed("")), stall) == "fail"
    assert status(Check("other", "", lambda _: passed("")), stall) == "pass"


def test_a_check_that_crashes_is_unknown(status):
    assert status(Check("it", "", lambda _: 1 / 0)) == "unknown"


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [("pass warn skip", "pass"), ("pass unknown", "unknown"), ("unknown fail", "fail"), ("skip", "unknown")],
)
def test_the_worst_status_is_the_verdict(statuses, expected):
    assert verdict(statuses.split()) == expected


def test_verify_still_reports_a_record_that_the_delete_took_from_the_control(status):
    check = Check("control.intact", "", lambda evidence: intact(evidence, "control", ["home/*"]))
    assert status(check, BEFORE, STARTED, AFTER, AFTER, verifying=True) == "pass"
    assert status(check, BEFORE, STARTED, look("xy"), look("xy"), verifying=True) == "fail"
