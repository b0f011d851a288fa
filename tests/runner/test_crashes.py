"""`--crashes` on the line stand-in, mostly at one point. The selftest plays every point."""

import shlex
import sys
from pathlib import Path

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.core.options import Options
from wipecheck.runner import planning
from wipecheck.runner.registry import load_target

LINE = Path(__file__).parents[2] / "fixtures/line_agent"
CHILDS_UNLINK = "command:unlink:home/.line/sessions/#.jsonl:2"


def plan(**options):
    options = Options(**{"target": str(LINE / "line.toml"), "crashes": True} | options)
    return planning.plan_of(load_target(options), options)


@pytest.fixture
def run(wipecheck):
    def play(defect, *only):
        start = ["env", f"LINE_STANDIN_DEFECT={defect}", sys.executable, "-IS", str(LINE / "start.py")]
        flags = ["--target", LINE / "line.toml", "--entrypoint", shlex.join(start), "--directory", "run"]
        outcome = wipecheck(*flags, "--crashes", *(f"--only={each}" for each in only))
        return outcome, {check["id"]: check["detail"] for check in outcome.report["checks"]}

    return play


def test_each_way_has_a_sandbox_and_a_point_keeps_only_its_own():
    assert {"crashes-slash", "crashes-command"} <= set(plan().sandboxes)
    (cases,) = plan(only=[f"error.reported@{CHILDS_UNLINK}"]).sandboxes.values()
    traced, failed = (case.operations[0] for case in cases if case.checks)
    assert (traced.way, failed.points) == ("command", (CHILDS_UNLINK,))


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"only": ["crash.orphans@nonsense"]}, "There is no point nonsense"),
        ({"only": ["crash.orphans@"]}, "There is no point"),
        ({"only": [f"residue.live@{CHILDS_UNLINK}"]}, "no check residue.live@"),
        ({"only": [f"crash.orphans@{CHILDS_UNLINK}"], "crashes": False}, "no check crash.orphans"),
        ({"target": str(LINE / "line-service.toml"), "service": "http://127.0.0.1:9"}, "did not start"),
    ],
)
def test_what_cannot_work_is_refused(options, sentence):
    with pytest.raises(UsageError, match=sentence):
        plan(**options)


def test_it_is_refused_where_calls_cannot_be_watched(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(UsageError, match="only on Linux"):
        plan()


@pytest.mark.slow
def test_a_kill_and_an_error_at_one_call_are_named_and_marked(run):
    checks = ("crash.whole_or_gone", "crash.orphans", "crash.bystanders", "error.reported")
    outcome, details = run("failed-unlink-ignored", *(f"{check}@{CHILDS_UNLINK}" for check in checks))
    assert outcome.statuses == dict(zip(checks, ("fail", "fail", "pass", "fail"), strict=True))
    child = next(s["ids"][0] for s in outcome.facts["sessions"] if s["parent"] == "crashes-command")
    path = f"home/.line/sessions/{child}.jsonl"
    assert f"its text is still in {path}." in details["crash.orphans"]
    assert f"EIO at the unlink of {path}" in details["error.reported"]
    assert f"--only 'error.reported@{CHILDS_UNLINK}'" in details["error.reported"]
    assert "a sample of 1" in details["crash.bystanders"]
    assert (outcome.directory / "report.html").read_text().count("<b>✗ ") == 3


@pytest.mark.slow
def test_a_copy_outside_the_sandbox_is_put_back_with_its_state(run):
    point = "command:unlink:outside/tmp/line-standin-#:1"
    outcome, details = run("crash-leaves-temp-copy", f"crash.orphans@{point}")
    assert outcome.statuses == {"crash.whole_or_gone": "pass", "crash.orphans": "fail"}
    assert "still in outside/tmp/line-standin-" in details["crash.orphans"]
    assert list(outcome.directory.glob("sandbox/outside/tmp/line-standin-*")) == []


@pytest.mark.slow
def test_a_leak_that_any_resume_makes_is_not_blamed_on_the_kill(run):
    point = "command:create:home/.line/index.db-journal:1"
    outcome, _ = run("copied-on-resume", f"crash.orphans@{point}")
    assert outcome.statuses == {"crash.whole_or_gone": "pass", "crash.orphans": "pass"}


@pytest.mark.slow
def test_a_point_that_the_delete_never_reaches_is_unknown(run):
    outcome, details = run("", "error.reported@command:unlink:home/nothing:1")
    assert (outcome.status, outcome.statuses) == (3, {"error.reported": "unknown"})
    assert "did not fire" in details["error.reported"]
