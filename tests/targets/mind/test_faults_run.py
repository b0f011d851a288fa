"""`--faults` and `--operator` as a user runs them. The selftest runs every fault against its defect."""

import json
import os
import re
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from wipecheck.core.options import Options
from wipecheck.fixtures.mind.defects import load
from wipecheck.host.process import Process
from wipecheck.runner.planning import plan_of
from wipecheck.runner.registry import load_target

# Those that change the sandbox or the service, and so have something to put back.
INVASIVE = [
    "request_lost",
    "timeout",
    "link.symbolic",
    "moved.state_folder",
    "new_child",
    "permission_denial",
]


def only(*names):
    return [word for name in names for word in ("--only", f"fault.{name}")]


def events(run, kind):
    lines = (run.directory / "evidence" / "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def test_every_fault_has_a_planted_defect_and_a_line_in_the_docs():
    options = Options(faults=True)
    checks = {id for id in plan_of(load_target(options), options).all_ids if id.startswith("fault.")}
    manual = (Path(__file__).parents[3] / "docs" / "faults.md").read_text()
    assert {d.entry["expected"] for d in load().values() if d.entry["run"] == "faults"} == checks
    assert set(re.findall(r"^\| `(fault\.[\w.]+)`", manual, re.MULTILINE)) == checks


@pytest.mark.parametrize(
    "flags", [["--operator", "worker-takeover"], ["--faults", "--operator", "power-cut"]], ids=" ".join
)
def test_a_wrong_operator_flag_lists_the_cases_and_makes_nothing(wipecheck, flags):
    run = wipecheck("--directory", "run", *flags)
    assert (run.status, run.directory.exists()) == (2, False)
    assert "worker-takeover, permission-denial" in run.stderr


@pytest.mark.slow
def test_faults_are_marked_and_leave_nothing_in_the_way_of_a_cleanup(wipecheck):
    run = wipecheck("--directory", "run", "--faults", *only(*INVASIVE))
    assert run.statuses == {f"fault.{name}": "pass" for name in INVASIVE}
    probes = {
        session["ids"][0]
        for session in run.facts["sessions"]
        if session["role"] == "probe" and session["ids"]
    }
    injected = [exchange for exchange in events(run, "Exchange") if exchange["injected"]]
    assert {exchange["injected"] for exchange in injected} == {
        "request lost",
        "request held",
        "reply lost",
        "reply held",
    }
    assert {exchange["request"]["sid"] for exchange in injected} <= probes
    paths = [path for path in (run.directory / "sandbox").rglob("*") if path.parent.name != "system-tmp"]
    assert [path for path in paths if path.is_symlink() or path.name.endswith("-moved")] == []
    completed = set()
    for database in (path for path in paths if path.name == "history.db"):
        with closing(sqlite3.connect(database)) as history:
            completed.update(history.execute("SELECT completed FROM session_deletions"))
    assert completed == {(1,)}
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0


@pytest.mark.slow
def test_a_fault_that_cannot_fire_is_unknown(wipecheck):
    never_asks = {"MIND_STANDIN_DEFECT": "false-success"}
    run = wipecheck("--directory", "run", "--faults", *only("receipt.root"), env=never_asks)
    assert run.statuses["fault.receipt.root"] == "unknown"
    assert "did not fire" in run.report["checks"][0]["detail"]


@pytest.fixture
def service(tmp_path, request):
    program = getattr(request, "param", ["-m", "wipecheck.fixtures.mind.service"])
    command = [sys.executable, *program, "--port", "0", "--state", tmp_path]
    process = Process(command, tmp_path, os.environ, timeout=120)
    url = process.wait_for(r"listening on (\S+)\n", "the service")[1]
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        yield client
    process.kill()


def stage(running, name):
    def printed():
        lines = running._logs[0].read_text().splitlines()
        return next((json.loads(line) for line in lines if f'"stage": "{name}"' in line), None)

    return running.wait(printed, name)


def attended(wipecheck, service, case):
    flags = ["--service", service.base_url, "--faults", "--operator", case]
    return wipecheck.start("--directory", "run", *flags, *only(case.replace("-", "_")))


@pytest.mark.parametrize(("restarts", "status"), [(True, "pass"), (False, "unknown")])
@pytest.mark.slow
def test_a_takeover_counts_only_if_the_operator_restarted_the_worker(wipecheck, service, restarts, status):
    running = attended(wipecheck, service, "worker-takeover")
    ready = stage(running, "ready_for_worker_restart")
    if restarts:
        service.post("/operator/restart-worker", json={key: ready[key] for key in ("cid", "sid")})
    Path(ready["continue_file"]).touch()
    Path(stage(running, "worker_completed_ready_for_database_verification")["continue_file"]).touch()
    run = running.finish()
    assert run.statuses == {"fault.worker_takeover": status}
    assert "Restart the service's worker" in run.stderr


@pytest.mark.slow
def test_an_operator_denies_the_session_and_allows_it_again(wipecheck, service):
    running = attended(wipecheck, service, "permission-denial")
    for name, allowed in (("ready_for_permission_denial", False), ("ready_for_permission_restore", True)):
        asked = stage(running, name)
        service.post("/operator/access", json={"cid": asked["cid"], "sid": asked["sid"], "allowed": allowed})
    assert running.finish().statuses == {"fault.permission_denial": "pass"}


WITHOUT_OPERATOR_ROUTES = """
import runpy
from wipecheck.fixtures.mind.defects.registry import after
from wipecheck.fixtures.mind.service.routes import Service
after(Service, "__init__", lambda s, _: [s.routes.pop(r) for r in list(s.routes) if "operator" in r])
runpy.run_module("wipecheck.fixtures.mind.service", run_name="__main__")
"""


@pytest.mark.parametrize("service", [["-c", WITHOUT_OPERATOR_ROUTES]], indirect=True, ids=["no routes"])
@pytest.mark.slow
def test_a_case_that_needs_an_operator_is_skipped_with_the_flag_to_add(wipecheck, service):
    cases = only("worker_takeover", "permission_denial")
    run = wipecheck("--directory", "run", "--service", service.base_url, "--faults", *cases)
    assert [(check["status"], check["detail"].split()[-1]) for check in run.report["checks"]] == [
        ("skip", "worker-takeover."),
        ("skip", "permission-denial."),
    ]


@pytest.mark.slow
def test_a_run_that_is_killed_during_a_denial_can_be_cleaned_up(wipecheck, service):
    running = attended(wipecheck, service, "permission-denial")
    asked = stage(running, "ready_for_permission_denial")
    service.post("/operator/access", json={"cid": asked["cid"], "sid": asked["sid"], "allowed": False})
    stage(running, "ready_for_permission_restore")
    run = running.stop(signal.SIGKILL)
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0


@pytest.mark.slow
def test_codex_leaves_a_ghost_row_when_it_is_killed_at_a_locked_store(wipecheck, need):
    need("codex")
    faults = only("crash.store", "stale_process", "reply_lost")
    run = wipecheck("--directory", "run", "--target", "codex", "--faults", *faults)
    expected = {"fault.reply_lost": "skip", "fault.stale_process": "pass", "fault.crash.store": "fail"}
    assert expected.items() <= run.statuses.items()
    problems = [p["text"] for check in run.report["checks"] for p in check["problems"]]
    assert any("half there" in text and "is still in state_5.sqlite" in text for text in problems)
