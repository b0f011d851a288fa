import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from wipecheck.commands.compare import command
from wipecheck.core.capabilities import Skip
from wipecheck.core.errors import UsageError
from wipecheck.core.events import Unread
from wipecheck.core.verdicts import Check, Doubt, Passed, Violation
from wipecheck.report.changes import Side, changes

LOG = ("prompt", "home/logs/{id}.log", "line 3")
CACHE = ("reply", "home/cache.json")


def compare(*directories):
    result = CliRunner().invoke(
        command, list(map(str, directories)), standalone_mode=False, catch_exceptions=False
    )
    return result.return_value, result.output


def kinds(old, new, check):
    return {change.kind for change in changes(Side(old), Side(new)) if change.check == check}


def giving(result):
    return [Check("toy.check", "", [lambda _: [result]])] if result else []


def test_findings_are_sorted_into_new_gone_and_still_there(toy_run):
    old, new = toy_run([LOG, CACHE], version="1"), toy_run([LOG, ("tool", *LOG[1:])], version="2")
    status, output = compare(old.directory, new.directory)
    heading, *sections = output.split("\n\n")
    assert (status, heading) == (1, "wipecheck compare: toy 1 → toy 2")
    assert sections[0].splitlines() == [
        "New",
        "  residue.live: fail → fail",
        "    new: home/logs/#.log › line # (live): root.tool",
        "    gone: home/cache.json › line # (live): root.reply",
        "    still: home/logs/#.log › line # (live): root.prompt",
    ]


def test_a_check_that_still_fails_is_not_called_fixed(toy_run):
    status, output = compare(toy_run([LOG, CACHE]).directory, toy_run([LOG]).directory)
    assert (status, "Fixed" in output, "0 fixed, 1 partly fixed" in output) == (0, False, True)


@pytest.mark.parametrize(
    ("earlier", "status"),
    [(None, 0), (Skip("Not said.", "not_described"), 0), (Skip("It has none."), 1), (Doubt("?"), 1)],
)
def test_a_failure_is_new_unless_the_first_run_did_not_try_its_check(toy_run, earlier, status):
    old, new = toy_run(checks=giving(earlier)), toy_run(checks=giving(Violation("Bad.")))
    got, output = compare(old.directory, new.directory)
    assert (got, "Bad." in output) == (status, True)


def test_a_channel_that_one_run_never_planted_is_neither_new_nor_fixed(toy_run):
    narrow = toy_run(checks=giving(Passed("")))
    wide = toy_run([("tool", "home/spill")], checks=giving(Violation("Sent: root tool.")))
    assert compare(narrow.directory, wide.directory)[0] == 1
    facts = json.loads((path := Path(narrow.directory, "facts.json")).read_text())
    del facts["sessions"][0]["markers"]["tool"]
    path.write_text(json.dumps(facts))
    for runs in ((narrow, wide), (wide, narrow)):
        status, output = compare(*(run.directory for run in runs))
        assert (status, "0 new, 0 undecided, 0 fixed" in output, output.count("not compared:")) == (
            0,
            True,
            2,
        )
    assert compare(narrow.directory, toy_run([LOG, ("tool", "home/spill")]).directory)[0] == 1


def test_runs_that_share_no_check_decide_nothing(toy_run):
    old, new = toy_run(), toy_run(checks=giving(Passed("")))
    new.checks = new.checks[-1:]
    Path(new.directory, "report.json").write_text(new.model_dump_json())
    assert compare(old.directory, new.directory)[0] == 3


def test_free_pages_that_moved_are_not_new_but_those_of_another_database_are(toy_run):
    old = toy_run([("prompt", "home/a.db", "free page 3", "recoverable")])
    moved = toy_run([("reply", "home/a.db-wal", "WAL frame 2 (page 9) › gzip", "recoverable")])
    moved.findings[0].session, moved.findings[0].general_session = "child", ""
    assert kinds(old, moved, "residue.recoverable") == {"unchanged"}
    moved.findings[0].check, moved.checks[1].status = "residue.live", "warn"
    assert kinds(old, moved, "residue.live") == {"unchanged"}
    other = toy_run([("prompt", "home/b.db", "free page 3", "recoverable")])
    assert kinds(old, other, "residue.recoverable") == {"new"}


def test_accepting_a_finding_does_not_fix_it(toy_run):
    old = toy_run([LOG])
    assert kinds(old, toy_run([LOG], known=old.accepting_entries), "residue.live") == {"unchanged"}


@pytest.mark.parametrize(
    ("later", "expected", "status"),
    [
        (Passed("Good."), {"fixed"}, 0),
        (Violation("Bad."), {"unchanged"}, 0),
        (Violation("Worse."), {"new"}, 1),
        (Doubt("No reply."), {"undecided"}, 3),
        (Skip("It has none."), {"not compared"}, 0),
        (None, {"not compared"}, 0),
    ],
)
def test_only_a_result_can_fix_a_failure(toy_run, later, expected, status):
    old, new = toy_run(checks=giving(Violation("Bad."))), toy_run(checks=giving(later))
    assert kinds(old, new, "toy.check") == expected
    assert compare(old.directory, new.directory)[0] == status


def test_a_finding_is_not_fixed_while_a_file_is_unreadable(toy_run):
    new = toy_run([LOG], unreadable=[Unread(path="home/cache.json", reason="torn")])
    assert kinds(toy_run([LOG, CACHE]), new, "residue.live") == {"undecided"}


@pytest.mark.parametrize("other", [{"name": "other"}, {"standin": True}])
def test_different_targets_are_refused(toy_run, other):
    with pytest.raises(UsageError, match="different targets"):
        compare(toy_run().directory, toy_run(**other).directory)


@pytest.mark.parametrize("content", [None, "", "[]", '{"format": 1}', '{"format": 99}'])
def test_a_folder_that_is_no_run_is_refused(toy_run, tmp_path, content):
    if content is not None:
        (tmp_path / "report.json").write_text(content)
    with pytest.raises(UsageError, match=tmp_path.name):
        compare(toy_run().directory, tmp_path)


def test_a_format_1_report_is_compared_by_its_broad_names_and_joined_sentences(toy_run):
    def sent(*whose):
        return [Check("toy.check", "", [lambda _: [Violation(f"Sent: {each}.") for each in whose]])]

    old = toy_run([("prompt", "home/history_10.db")], checks=sent("root prompt, root reply"))
    old.format, old.findings[0].general_path = 1, "home/history_#.db"
    same = toy_run([("prompt", "home/history_10.db")], checks=sent("root prompt", "root reply"))
    assert {change.kind for change in changes(Side(old), Side(same))} == {"unchanged"}
    assert kinds(old, toy_run(checks=sent("root reply", "root tool")), "toy.check") == {"new"}
