"""A delete of a whole project, one that waits for the turn, and a picker that has a fork in it."""

import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

pytestmark = pytest.mark.slow

LINE = Path(__file__).parents[3] / "fixtures/line_agent/line.toml"
PROJECT = {"project": {"arguments": "delete {project}", "deleted": "Deleted."}}
PICKER = {"picker": {"arguments": "delete pick", "keys": ["select *", "press enter"], "deleted": "Deleted."}}
ASKS = "Delete this session and its sub-agents? [y/N]"
QUEUED = {"keys": ["enter /delete"], "asks": ASKS, "yes": ["enter y"], "deleted": "Deleted.", "queued": True}
# They have no part in these tests, and take time.
LEFT_OUT = "model.guarded model.tools screen.approval screen.approve screen.compact sessions.search"


@pytest.fixture
def run(wipecheck, tmp_path):
    def run(variant, ways, *flags, without=""):
        command = [sys.executable, "-IS", str(Path(__file__).with_name("line_variants.py")), variant]
        declared = tomllib.loads(LINE.read_text())
        declared |= {"command": command, "delete": ways, "watch_seconds": 1, "parallel": True}
        for table, key in (dotted.split(".") for dotted in f"{LEFT_OUT} {without}".split()):
            del declared[table][key]
        (tmp_path / "line.toml").write_text(tomli_w.dumps(declared))
        return wipecheck("--target", "line.toml", "--directory", "run", *flags, cwd=tmp_path)

    return run


def detail(outcome, check):
    return next(each["detail"] for each in outcome.report["checks"] if each["id"] == check)


def test_a_project_goes_and_the_others_stay(run):
    outcome = run("Projects", PROJECT, without="sessions.fork")
    assert (outcome.status, outcome.statuses["control.intact"]) == (0, "pass"), outcome.stdout


def test_a_second_session_and_a_memory_of_the_project_have_to_go_too(run):
    outcome = run("ProjectRemembered", PROJECT, without="sessions.fork")
    assert (outcome.statuses["local.gone"], outcome.statuses["model.forgotten"]) == ("fail", "fail")
    assert "The beside-root is still recorded" in detail(outcome, "local.gone")
    assert "root title" in detail(outcome, "model.forgotten")


def test_a_project_is_deleted_again_after_a_kill_left_nothing_to_resume(run):
    only = "--only=crash.orphans@project:unlink:home/.line/crashes-project.history:1"
    outcome = run("ProjectHistoryGoesLast", PROJECT, "--crashes", only, without="sessions.fork")
    assert outcome.statuses["crash.orphans"] == "pass", detail(outcome, "crash.orphans")


def test_a_project_is_deleted_again_after_a_fault_left_nothing_to_resume(run):
    only = "--only=fault.crash.store"
    outcome = run("ProjectTranscriptGoesFirst", PROJECT, "--faults", only, without="sessions.fork")
    said = detail(outcome, "fault.crash.store")
    assert "it is half there and not pending" in said
    assert "With the fault lifted" not in said
    assert [s["deleted"] for s in outcome.facts["sessions"] if s["name"] == "fault-crash-store"] == [True]


def test_a_delete_of_every_project_costs_the_control(run):
    outcome = run("EveryProject", PROJECT, "--only", "delete.busy", without="sessions.fork")
    assert (outcome.status, "control session lost" in detail(outcome, "delete.busy")) == (1, True)


@pytest.mark.parametrize(
    ("variant", "status", "said"),
    [("Queues", "pass", "Waited for the turn's end"), ("QueuesAndSaves", "fail", "is still recorded")],
)
def test_a_queued_delete_is_judged_from_its_answer(run, variant, status, said):
    outcome = run(variant, {"slash": QUEUED}, "--only", "delete.busy", "--snapshot-update")
    assert (outcome.statuses["delete.busy"], said in detail(outcome, "delete.busy")) == (status, True)


def test_a_picker_deletes_a_source_and_then_its_fork(run):
    outcome = run("PickerKeepsForks", PICKER)
    assert {check: s for check, s in outcome.statuses.items() if s not in ("pass", "skip")} == {
        "residue.live": "fail"
    }
    # This text is no residue until the fork has gone too.
    assert {f["path"] for f in outcome.report["findings"]} == {"cases/by-picker/home/.line/forked.txt"}


def test_a_picker_without_titles_says_that_it_cannot_tell_them_apart(run):
    outcome = run("Picker", PICKER, "--only", "delete.confirmed", without="screen.rename")
    assert outcome.status == 3
    assert "A fork and its source look alike" in detail(outcome, "delete.confirmed")
    assert not any(session["deleted"] for session in outcome.facts["sessions"] if not session["check"])
