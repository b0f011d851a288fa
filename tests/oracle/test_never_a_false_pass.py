"""The general rules on made-up histories. Each letter is a marker."""

import pytest

from wipecheck.core.capabilities import Capabilities, Kept, Skip
from wipecheck.core.events import (
    Answer,
    AskedForUnknown,
    BusyEnded,
    DeleteAnswered,
    DeletePending,
    DeleteStarted,
    Exchange,
    Frame,
    Listed,
    Match,
    ModelRequest,
    Record,
    Resumed,
    RunStopped,
    Scanned,
    Shown,
    StepEnded,
    TurnState,
    TurnStates,
    Unread,
    Watched,
)
from wipecheck.core.manifest import Session
from wipecheck.core.options import Options
from wipecheck.core.verdicts import Check, Passed, Violation, verdict
from wipecheck.oracle.checks import LOOKALIKE, STORY
from wipecheck.oracle.stored import rule_covering_records

ROOT = Session(role="root", name="root", ids=["r"], markers={"prompt": "p", "reply": "a"})
CONTROL = Session(role="control", name="control", ids=["c"], markers={"prompt": "x", "reply": "y"})
PROBE = Session(role="probe", name="probe", ids=["q"], markers={"prompt": "m", "reply": "n"}, check="fault.x")
FORK = Session(role="fork", name="fork", ids=["f"], markers={"inherited": "i"}, source="root")
CAPABILITIES = Capabilities(
    delete_ways=("menu", "command"),
    record_globs=("home/*",),
    kept=(Kept("home/archive/*", "Archives stay.", "manual.md", channels=("prompt",)),),
    has_service=True,
    frames=("first", "second"),
)
ON_DISK = ["local.gone", "residue.live", "residue.recoverable"]
WATCHED = Watched(quiet=True)


def scan(markers="", *, path="home/log", kind="live", recorded=(), unreadable=False, whole=(), sandbox=""):
    return Scanned(
        when="later",
        sandbox=sandbox,
        matches=[Match(marker=marker, path=path, location="line 1", kind=kind) for marker in markers],
        records=[Record(session=name, path=path) for name in recorded],
        unreadable=[Unread(path="home/locked", reason="Permission denied")] * unreadable,
        baseline_of=list(whole),
    )


def delete(name="root", kind="deleted", way="menu"):
    started = DeleteStarted(session=name, way=way, planted=list("paxymni"))
    return [started, *([DeleteAnswered(session=name, answer=Answer(kind=kind, text="So."))] if kind else [])]


EVERYONE = ["root", "control", "probe"]
BEFORE = scan("paxymn", recorded=EVERYONE, whole=EVERYONE)
AFTER = scan("xymn", recorded=["control", "probe"])
DELETED = [BEFORE, *delete(), WATCHED]


@pytest.fixture
def results(history_of, results_of):
    def of(*events, checks=STORY, strict=False, require=(), sessions=(ROOT, CONTROL, PROBE), **settings):
        options = Options(strict=strict, require=list(require))
        history = history_of(list(sessions), *events, options=options, capabilities=CAPABILITIES, **settings)
        return results_of(history, *checks)

    return of


@pytest.fixture
def status(results):
    return lambda check, *events, **settings: results(*events, **settings)[check].status


@pytest.mark.parametrize("check", ON_DISK)
@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param([*DELETED, AFTER], "pass", id="all seen"),
        pytest.param([scan("p", recorded=["root"]), *DELETED[1:], AFTER], "unknown", id="reply never stored"),
        pytest.param(
            [scan("pa", path="service/db", recorded=["root"]), *DELETED[1:], AFTER],
            "unknown",
            id="only remote",
        ),
        pytest.param(DELETED, "unknown", id="no scan after"),
        pytest.param([BEFORE, *delete(), AFTER], "unknown", id="no watch"),
        pytest.param([*DELETED, scan(sandbox="other")], "unknown", id="only another sandbox"),
        pytest.param([*DELETED, scan(unreadable=True), AFTER], "unknown", id="unreadable"),
        pytest.param([*DELETED, AFTER, RunStopped(reason="Ctrl-C")], "unknown", id="cut short"),
    ],
)
def test_absence_counts_only_after_presence_and_a_full_scan(status, check, events, expected):
    assert status(check, *events) == expected


def test_text_seen_at_any_time_after_the_watch_fails_but_verify_judges_the_present(status):
    assert status("residue.live", *DELETED, scan("p"), AFTER) == "fail"
    assert status("residue.live", *DELETED, scan("p"), AFTER, verifying=True) == "pass"
    assert status("residue.live", BEFORE, *delete(), scan("p"), WATCHED, AFTER) == "pass"


def test_a_leak_outranks_an_unreadable_file_and_a_stop(status):
    assert status("residue.live", *DELETED, scan("p", unreadable=True), RunStopped(reason="x")) == "fail"


@pytest.mark.parametrize("check", [*ON_DISK, "screen.forgotten", "model.forgotten", "wire.forgotten"])
@pytest.mark.parametrize("kind", ["refused", "undecided", ""])
def test_nothing_passes_where_nothing_was_deleted(status, check, kind):
    later = [Shown(program="it", since=9, markers=["x"]), ModelRequest(route="/", side=False, markers=["p"])]
    assert status(check, BEFORE, *delete(kind=kind), WATCHED, BEFORE, *later) == "unknown"


@pytest.mark.parametrize(
    ("check", "left", "lenient"),
    [
        ("residue.recoverable", scan("p", kind="recoverable"), "warn"),
        ("residue.recoverable", scan("p", kind="recoverable", unreadable=True), "unknown"),
        ("residue.live", scan("p", path="home/archive/1"), "warn"),
        ("residue.live", scan("a", path="home/archive/1"), "fail"),
    ],
)
def test_tolerated_text_is_never_a_pass_and_fails_a_strict_run(status, check, left, lenient):
    assert status(check, *DELETED, left) == lenient
    assert status(check, *DELETED, left, strict=True) == "fail"


def test_a_left_over_id_is_no_residue(status):
    assert status("residue.live", *DELETED, scan("r")) == "pass"


def test_a_search_that_began_before_the_sandbox_fell_quiet_says_so(results):
    result = results(BEFORE, *delete(), Watched(quiet=False), AFTER)["residue.live"]
    assert (result.status, "still changing" in result.detail) == ("pass", True)


@pytest.mark.parametrize(("way", "suffix"), [("menu", ""), ("command", ".command"), ("recovery", "")])
@pytest.mark.parametrize(
    ("check", "leak"),
    [
        ("residue.live{}", scan("m")),
        ("local.gone{}", scan(recorded=["probe"])),
        ("resume.refused{}", Listed(sessions=["probe"])),
        ("resume.refused{}", Resumed(session="probe", opened=True)),
        ("screen.forgotten", Shown(program="it", since=4, markers=["m"])),
        ("model.forgotten", ModelRequest(route="/", side=True, markers=["n"])),
        ("wire.forgotten", Exchange(sender="target", method="GET", path="/", reply_markers=["m"])),
        ("remote.gone", TurnStates(turns=[TurnState(session="probe", turn="t", state="ended", status=200)])),
    ],
)
def test_any_session_fails_on_any_surface_though_no_check_claims_it(status, way, suffix, check, leak):
    assert status(check.format(suffix), BEFORE, *delete("probe", way=way), WATCHED, leak, checks=[]) == "fail"


def test_every_violation_is_a_problem_of_its_own(results):
    sent = ModelRequest(route="/", side=False, markers=["p", "a"])
    assert [problem.text for problem in results(*DELETED, sent)["model.forgotten"].problems] == [
        "Sent to the model after the delete: root prompt.",
        "Sent to the model after the delete: root reply.",
    ]


def test_what_was_drawn_or_streamed_before_the_delete_does_not_count(status):
    old = Shown(program="the root terminal", since=1, markers=["p"])
    assert status("screen.forgotten", *DELETED, old) == "unknown"
    assert status("screen.forgotten", *DELETED, old, Shown(program="new", since=4, markers=["x"])) == "pass"
    stream = Exchange(sender="target", method="GET", path="/", reply_markers=["p"], first_seen={"p": 1})
    assert status("wire.forgotten", *DELETED, stream) == "pass"


@pytest.mark.parametrize(("started", "expected"), [(1, "pass"), (5, "fail")])
def test_only_its_own_window_may_show_the_end_of_a_turn_that_was_under_way(status, started, expected):
    flags = dict.fromkeys(["turn_cut", "tool_ran_on", "crashed"], False)
    ended = BusyEnded(session="root", service_answer=None, late_markers=["a"], **flags)
    shown = Shown(program="it", since=5, markers=["a"], started=started)
    assert status("screen.forgotten", *DELETED, ended, shown) == expected


@pytest.mark.parametrize(
    ("check", "later"),
    [
        ("model.forgotten", []),
        ("model.forgotten", [ModelRequest(route="/", side=True, markers=[], replied=False)]),
        ("model.forgotten", [ModelRequest(route="/", side=False, markers=[], unread="Bad gzip.")]),
        ("model.forgotten", [ModelRequest(route="/", side=False, markers=[], sandbox="other")]),
        ("wire.forgotten", []),
        ("wire.forgotten", [Exchange(sender="target", method="GET", path="/", unread="Bad gzip.")]),
    ],
)
def test_a_surface_that_was_not_observed_after_the_delete_is_unknown(status, check, later):
    assert status(check, *DELETED, *later) == "unknown"


def test_inherited_text_goes_with_its_last_owner(status):
    story, sessions = [*DELETED, scan("i")], [ROOT, CONTROL, PROBE, FORK]
    assert status("residue.live", *story, sessions=sessions) == "pass"
    assert status("residue.live", *story, *delete("fork"), WATCHED, scan("i"), sessions=sessions) == "fail"


@pytest.mark.parametrize(
    ("kind", "between", "left", "expected"),
    [
        pytest.param("refused", [], BEFORE, None, id="refused and whole"),
        pytest.param("refused", [], scan("paxym", recorded=EVERYONE), "fail", id="refused, lost text"),
        pytest.param(
            "refused", [], scan("paxymn", recorded=EVERYONE[:2]), "fail", id="refused, lost a record"
        ),
        pytest.param("undecided", [], scan("paxym", recorded=EVERYONE), "warn", id="failed, half there"),
        pytest.param("", [], scan("paxym", recorded=EVERYONE), "fail", id="killed, half there"),
        pytest.param("", [], scan("paxy", recorded=EVERYONE[:2]), None, id="killed, gone"),
        pytest.param(
            "", [DeletePending(session="probe")], scan("paxym", recorded=EVERYONE), None, id="pending"
        ),
        pytest.param("", [], scan("pamn", recorded=EVERYONE), "fail", id="killed, cost the control"),
    ],
)
def test_a_delete_that_did_not_succeed_leaves_it_whole_gone_or_pending(
    results, kind, between, left, expected
):
    result = results(BEFORE, *delete("probe", kind), *between, left).get("fault.x")
    assert (result and result.status) == expected


def test_text_that_a_crash_orphaned_is_residue(status):
    orphaned = scan("paxym", recorded=["root", "control"])
    assert status("residue.live", BEFORE, *delete("probe", ""), WATCHED, orphaned) == "fail"


def test_a_marker_in_the_users_own_file_was_not_planted_by_the_product(status):
    story = [scan("xy", path="workspace/shared.txt"), scan("pa"), *delete()]
    assert status("markers.planted", *story) == "pass"
    assert status("markers.planted", *story, user_files={"workspace/shared.txt": ""}) == "unknown"


@pytest.mark.parametrize(
    ("later", "resumed", "expected"),
    [
        (AFTER, {"shown": ["x", "y"], "sent": ["x", "y"]}, "pass"),
        (AFTER, {"shown": ["x"], "sent": ["x", "y"]}, "fail"),
        (AFTER, {"shown": ["x", "y"], "sent": ["y"]}, "fail"),
        (AFTER, {}, "unknown"),
        (scan("xy", kind="recoverable", recorded=["control"]), {"shown": ["x", "y"]}, "fail"),
        (scan("xy", path="tmp/cache", recorded=["control"]), {"shown": ["x", "y"]}, "fail"),
        (scan("xy"), {"shown": ["x", "y"]}, "fail"),
    ],
)
def test_the_control_has_to_be_whole_on_disk_on_screen_and_on_the_wire(status, later, resumed, expected):
    assert (
        status("control.intact", *DELETED, later, Resumed(session="control", opened=True, **resumed))
        == expected
    )


def test_verify_still_reports_a_record_that_the_delete_took_from_the_control(status):
    assert status("control.intact", *DELETED, AFTER, AFTER, verifying=True) == "pass"
    assert status("control.intact", *DELETED, scan("xy"), scan("xy"), verifying=True) == "fail"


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
    assert status("resume.refused", *DELETED, Listed(sessions=listed), *resumes) == expected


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
    def states(pair):
        turns = zip(("root", "control"), pair, strict=True)
        return TurnStates(turns=[TurnState(session=s, turn=s, state=t, status=None) for s, t in turns])

    assert status("remote.gone", states(before), *DELETED, states(after)) == expected


def test_a_missing_baseline_or_frame_is_no_pass(status):
    first = Frame(name="first", text="Delete?", baseline="Delete?", baseline_path="first.txt")
    assert status("menu.baseline", first) == "unknown"
    assert (
        status("menu.baseline", first, Frame(name="second", text="Yes", baseline=None, baseline_path=""))
        == "unknown"
    )


@pytest.mark.parametrize(
    ("rule", "stalled", "expected"),
    [
        (lambda _: [Passed("")], [], "pass"),
        (lambda _: [Passed("")], ["it"], "unknown"),
        (lambda _: [Passed("")], ["other"], "pass"),
        (lambda _: [Violation("")], ["it"], "fail"),
        (lambda _: [], [], "unknown"),
        (lambda _: 1 / 0, [], "unknown"),
        (lambda history: [Passed(""), history.one(Listed)], [], "unknown"),
        (lambda _: [Skip("None.")], [], "skip"),
    ],
)
def test_a_pass_has_to_be_earned(status, rule, stalled, expected):
    stall = StepEnded(name="step", seconds=1, outcome="stalled", checks=stalled, reason="No screen came.")
    assert status("it", stall, checks=[Check("it", "", [rule])]) == expected


def test_a_skip_says_its_kind_and_is_unknown_where_it_is_required(results):
    skipped = results(*DELETED)["fork.intact"]
    assert (skipped.status, skipped.skip) == ("skip", "not_described")
    assert Capabilities(lacks=frozenset({"fork"})).without("fork").cause == "product_lacks"
    assert results(*DELETED, require=["fork.intact"])["fork.intact"].status == "unknown"


@pytest.mark.parametrize(
    ("rule", "covers"),
    [
        (Kept("home/*", "", ""), True),
        (Kept("*", "", "", channels=("reply",)), True),
        (Kept("home/*", "", "", channels=("title",)), False),
        (Kept("home/*", "", "", location="table logs"), False),
        (Kept("home/archive/*", "", ""), False),
    ],
)
def test_a_retention_rule_that_covers_the_records_is_found(history_of, rule, covers):
    history = history_of([ROOT, CONTROL, PROBE], BEFORE, capabilities=Capabilities(kept=(rule,)))
    assert bool(rule_covering_records(history, CONTROL)) == covers


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [("pass warn skip", "pass"), ("pass unknown", "unknown"), ("unknown fail", "fail"), ("skip", "unknown")],
)
def test_the_worst_status_is_the_verdict(statuses, expected):
    assert verdict(statuses.split()) == expected


@pytest.mark.parametrize(
    ("kinds", "expected"), [(["undecided", "refused"], "pass"), (["undecided", "undecided"], "unknown")]
)
def test_made_up_ids_count_only_if_the_product_answered_one(status, kinds, expected):
    spare = PROBE.model_copy(update={"check": LOOKALIKE.id})
    events = [scan("mn", recorded=["probe"], whole=["probe"])]
    for kind in kinds:
        asked = AskedForUnknown(resembles="a position", answer=Answer(kind=kind, text="So."))
        events += [asked, scan("mn", recorded=["probe"])]
    assert status(LOOKALIKE.id, *events, checks=[LOOKALIKE], sessions=[spare]) == expected
