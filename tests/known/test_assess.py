import pytest

from wipecheck.cases import Scanned, findings_in, leak
from wipecheck.core.capabilities import Skip
from wipecheck.core.events import RunStopped, StepEnded, Unread
from wipecheck.core.verdicts import Check, Doubt, Violation

LOG = ("prompt", "home/logs/{id}.log", "line 3")
FREED = ("reply", "home/state.db", "free page 3", "recoverable")
EVERYTHING = '[[failure]]\ncheck = "*"\nproblem = "*"\nreason = "All of it."\n'


def statuses(report):
    return {check.id: check.status for check in report.checks}


def failing(*problems):
    return [Check("toy.check", "It works.", [lambda _: map(Violation, problems)])]


def test_the_printed_entries_accept_the_next_run(toy_run):
    first = toy_run([LOG], checks=failing('Process 4312 said "no\\"\x1b.'))
    known = first.accepting_entries
    second = toy_run([(*LOG[:2], "line 90")], checks=failing('Process 5120 said "no\\"\x1b.'), known=known)
    assert (first.verdict, second.verdict) == ("fail", "pass")
    assert statuses(second)["residue.live"] == statuses(second)["toy.check"] == "warn"
    assert second.findings[0].accepted
    assert (second.accepting_entries, second.notes) == ("", [])


@pytest.mark.parametrize(
    "new",
    [
        ("reply", *LOG[1:]),
        ("prompt", "home/logs/history.log", "line 3"),
        ("prompt", "home/logs/old/{id}.log", "line 3"),
        (*LOG[:2], "line 3 › base64"),
        (*LOG[:2], "name"),
    ],
)
def test_a_new_channel_or_place_still_fails_and_is_the_only_entry_printed(toy_run, new):
    known = toy_run([LOG]).accepting_entries
    report = toy_run([LOG, new], known=known)
    assert statuses(report)["residue.live"] == "fail"
    assert report.accepting_entries.count("[[finding]]") == 1
    assert toy_run([LOG, new], known=known + report.accepting_entries).verdict == "pass"


def test_a_finding_that_a_cases_own_check_accepts_is_accepted_where_the_general_rule_repeats_it(toy_run):
    def view(history):
        return map(leak, findings_in(history, [history.one(Scanned)], history.manifest.sessions))

    def run(*left, accepted_in):
        entry = 'path = "home/logs/*"\nlocation = "*"\nkind = "live"\nchannels = ["*"]\nreason = "Filed."\n'
        known = f'[[finding]]\ncheck = "{accepted_in}"\n{entry}'
        found = statuses(toy_run(left, checks=[Check("toy.residue", "", [view])], known=known))
        return found["residue.live"], found["toy.residue"]

    assert run(LOG, accepted_in="toy.residue") == ("warn", "warn")
    assert run(LOG, ("prompt", "home/other.log"), accepted_in="toy.residue") == ("fail", "fail")
    assert run(LOG, accepted_in="residue.live") == ("warn", "fail")


def test_a_new_kind_of_failure_in_an_accepted_check_still_fails(toy_run):
    known = toy_run(checks=failing("It answered 500.", "It hung.")).accepting_entries
    assert toy_run(checks=failing("It hung."), known=known).verdict == "pass"
    assert toy_run(checks=failing("It answered 404.", "It hung."), known=known).verdict == "fail"


def test_strict_needs_entries_for_recoverable_text_and_honours_them(toy_run):
    assert toy_run([FREED]).accepting_entries == ""
    known = toy_run([FREED], strict=True).accepting_entries
    assert statuses(toy_run([FREED], strict=True, known=known))["residue.recoverable"] == "warn"
    assert toy_run([(*FREED[:3], "live")], strict=True, known=known).verdict == "fail"


def test_entries_for_another_target_accept_nothing(toy_run):
    report = toy_run([LOG], known=toy_run([LOG], name="other").accepting_entries)
    assert (report.verdict, report.notes) == ("fail", ["The known file has no entry for the target toy."])


def test_a_star_is_the_only_wildcard(toy_run):
    known = toy_run([LOG]).accepting_entries
    assert toy_run([LOG], known=known.replace("logs/#.log", "*")).verdict == "pass"
    assert toy_run([LOG], known=known.replace("logs/#.log", "[l]og?/*")).verdict == "fail"


def test_an_unknown_cannot_be_accepted(toy_run):
    report = toy_run(checks=[Check("toy.check", "", [lambda _: [Doubt("No reply.")]])], known=EVERYTHING)
    assert report.verdict == "unknown"


@pytest.mark.parametrize("strict", [False, True])
def test_an_accepted_finding_does_not_hide_an_unreadable_file(toy_run, strict):
    known = toy_run([LOG, FREED], strict=True).accepting_entries
    report = toy_run([LOG, FREED], known=known, strict=strict, unreadable=[Unread(path="x", reason="torn")])
    assert set(statuses(report).values()) == {"unknown"}
    assert report.notes == []


@pytest.mark.parametrize(
    "cut",
    [
        RunStopped(reason="It was interrupted."),
        StepEnded(
            name="", seconds=1, outcome="stalled", checks=["toy.check", "residue.live"], reason="Hung."
        ),
    ],
)
def test_an_accepted_failure_does_not_hide_that_the_check_was_cut_short(toy_run, cut):
    known = toy_run([LOG], checks=failing("Bad.")).accepting_entries
    found = statuses(toy_run([LOG], cut, checks=failing("Bad."), known=known))
    assert found["residue.live"] == found["toy.check"] == "unknown"


def test_a_stale_entry_or_channel_is_pointed_out(toy_run):
    known = toy_run([LOG, ("tool", *LOG[1:])]).accepting_entries
    entry = "The known entry on line 3 (residue.live: home/logs/#.log) no longer occurs"
    assert toy_run(known=known).notes == [f"{entry}."]
    assert toy_run([LOG], known=known).notes == [f"{entry} for root.tool."]


@pytest.mark.parametrize("result", [Doubt("No reply."), Skip("It has none.")])
def test_an_entry_is_not_stale_when_its_check_reached_no_result(toy_run, result):
    known = toy_run(checks=failing("Bad.")).accepting_entries
    assert toy_run(checks=[Check("toy.check", "", [lambda _: [result]])], known=known).notes == []


@pytest.mark.slow
def test_the_entries_of_a_real_run_accept_it_in_verify_and_in_the_next_run(wipecheck, tmp_path):
    flags, env = ("--only", "residue.live", "--strict"), {"MIND_STANDIN_DEFECT": "children-left"}
    first = wipecheck("--directory", tmp_path / "first", *flags, env=env)
    known = first.directory / "known-entries.toml"
    assert (first.status, str(known) in first.stdout, "[[finding]]" in first.stdout) == (1, True, False)
    assert {"[[finding]]", "[[failure]]"} <= set(known.read_text().splitlines())

    assert wipecheck("--directory", first.directory, "--verify").status == 1
    assert wipecheck("--directory", first.directory, "--verify", "--known", known).status == 0

    second = wipecheck("--directory", tmp_path / "second", *flags, "--known", known, env=env)
    assert second.status == 0, second.stdout
    assert second.statuses["residue.live"] == second.statuses["local.gone"] == "warn"

    assert wipecheck("--directory", first.directory, "--cleanup").status == 0
    compared = wipecheck("compare", first.directory, second.directory)
    assert (compared.status, "stand-in" in compared.stdout.splitlines()[0]) == (0, True)
