import pytest
from click.testing import CliRunner

from wipecheck.commands.compare import command
from wipecheck.core.capabilities import Skip
from wipecheck.core.errors import UsageError
from wipecheck.core.events import Unread
from wipecheck.core.verdicts import Check, Doubt, Passed, Violation
from wipecheck.report.changes import changes

LOG = ("prompt", "home/logs/{id}.log", "line 3")
CACHE = ("reply", "home/cache.json")


def compare(*directories):
    result = CliRunner().invoke(
        command, list(map(str, directories)), standalone_mode=False, catch_exceptions=False
    )
    return result.return_value, result.output


def kinds(old, new, check):
    return {change.kind for change in changes(old, new) if change.check == check}


def giving(result):
    return [Check("toy.check", "", [lambda _: [result]])] if result else []


def test_findings_are_sorted_into_new_fixed_and_unchanged(toy_run):
    old, new = toy_run([LOG, CACHE], version="1"), toy_run([LOG, ("tool", *LOG[1:])], version="2")
    status, output = compare(old.directory, new.directory)
    heading, *sections = output.split("\n\n")
    assert (status, heading) == (1, "wipecheck compare: toy 1 → toy 2")
    assert [(lines[0], lines[2].strip()) for lines in map(str.splitlines, sections[:3])] == [
        ("New", "home/logs/#.log › line # (live): root.tool"),
        ("Fixed", "home/cache.json › line # (live): root.reply"),
        ("Unchanged", "home/logs/#.log › line # (live): root.prompt"),
    ]


def test_a_fix_alone_exits_0(toy_run):
    assert compare(toy_run([LOG, CACHE]).directory, toy_run([LOG]).directory)[0] == 0


def test_accepting_a_finding_does_not_fix_it(toy_run):
    old = toy_run([LOG])
    assert kinds(old, toy_run([LOG], known=old.accepting_entries), "residue.live") == {"unchanged"}


@pytest.mark.parametrize(
    ("later", "expected", "status"),
    [
        (Passed("Good."), {"fixed"}, 0),
        (Violation("Bad."), {"unchanged"}, 0),
        (Violation("Worse."), {"new", "fixed"}, 1),
        (Doubt("No reply."), {"undecided"}, 3),
        (Skip("It has none."), {"undecided"}, 3),
        (None, {"undecided"}, 3),
    ],
)
def test_only_a_result_can_fix_a_failure(toy_run, later, expected, status):
    old, new = toy_run(checks=giving(Violation("Bad."))), toy_run(checks=giving(later))
    assert kinds(old, new, "toy.check") == expected
    assert compare(old.directory, new.directory)[0] == status


def test_a_finding_is_not_fixed_while_a_file_is_unreadable(toy_run):
    new = toy_run([LOG], unreadable=[Unread(path="home/cache.json", reason="torn")])
    assert kinds(toy_run([LOG, CACHE]), new, "residue.live") == {"undecided", "unchanged"}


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
    assert {change.kind for change in changes(old, same)} == {"unchanged"}
    assert kinds(old, toy_run(checks=sent("root reply", "root tool")), "toy.check") == {"new", "unchanged"}
