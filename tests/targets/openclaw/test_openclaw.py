"""One whole run on the real program, shared by every test here, since its gateway is slow to start."""

import shutil

import psutil
import pytest

from wipecheck.scan import open_copy
from wipecheck.targets.openclaw.config import DATABASE, STATE

pytestmark = pytest.mark.slow

# It is in sight only where the system's temp folders can be made private.
READ_CACHE = "outside/tmp/openclaw/session-archive-read-cache"
ONLY_IN_READ_CACHE = ("family.residue", "residue.live.reset")
WAYS = ("", ".command")
EXPECTED = {
    "pass": [
        *(f"delete.{name}{way}" for name in ("busy", "confirmed") for way in WAYS),
        *("markers.planted", "menu.baseline", "menu.cancel", "delete.missing", "delete.repeat"),
        *("control.intact", "fork.intact", "workspace.intact", "model.forgotten", "isolation.config"),
        *("family.compaction", "family.shared", "family.usage", "topic.unchanged", "incognito.clean"),
        *("delete.lookalike", "local.gone.reset", "fault.held.database", "fault.crash.store"),
        "isolation.writes",
    ],
    "warn": ["reset.kept", "residue.recoverable", "isolation.network"],
    "fail": [
        *(f"{name}{way}" for name in ("local.gone", "resume.refused", "residue.live") for way in WAYS),
        *("incognito.attachment", "incognito.subagent"),
    ],
}


@pytest.fixture(scope="module")
def run(need, wipecheck, tmp_path_factory):
    need("openclaw")
    directory = tmp_path_factory.mktemp("openclaw") / "a run é"
    running = wipecheck.start(
        "--target", "openclaw", "--directory", directory, "--faults", "--pause-before-delete"
    ).wait_for_pause()
    with open_copy(directory / "sandbox" / DATABASE) as database:
        keys = {key for (key,) in database.execute("SELECT session_key FROM session_nodes")}
    processes = running.descendants()
    (directory / "continue-delete").touch()
    outcome = running.finish()
    outcome.keys_at_pause, outcome.processes_at_pause = keys, processes
    return outcome


def session(run, name):
    return next(session for session in run.facts["sessions"] if session["name"] == name)


def test_it_reaches_the_verdict_that_its_page_describes(run):
    expected = {id: status for status, ids in EXPECTED.items() for id in ids}
    for id in ONLY_IN_READ_CACHE:
        expected[id] = "fail" if run.report["isolation"]["private_temp"] else "warn"
    assert {id: run.statuses[id] for id in expected} == expected
    assert "unknown" not in run.statuses.values()
    assert (run.status, run.report["target"]["standin"]) == (1, False)


def test_the_read_cache_is_the_only_leak_of_families_and_of_a_reset_session(run):
    live = [f for f in run.report["findings"] if f["check"] in ONLY_IN_READ_CACHE and f["kind"] == "live"]
    assert any(f["tolerated"] for f in live)
    assert {f["path"].rpartition("/")[0] for f in live if not f["tolerated"]} <= {READ_CACHE}


def test_the_topic_session_is_traced_or_the_report_says_why_not(run):
    (check,) = (check for check in run.report["checks"] if check["id"] == "topic.unread")
    # Some systems let a process trace only its own descendants.
    lack = "strace could not attach" if shutil.which("strace") else "strace is not on PATH"
    assert check["status"] == "pass" or (check["status"] == "skip" and lack in check["detail"])


def test_of_the_roots_live_text_only_the_archives_and_their_index_are_tolerated(run):
    live = [f for f in run.report["findings"] if f["role"] == "root" and f["kind"] == "live"]
    assert {"prompt", "reply", "reasoning", "tool"} <= {f["channel"] for f in live if f["tolerated"]}
    leaks = {(f["channel"], f["path"].rpartition("/")[0]) for f in live if not f["tolerated"]}
    assert {place for _, place in leaks} - {READ_CACHE} == {f"{STATE}/media/inbound", "tmp"}
    assert {("attachment", f"{STATE}/media/inbound"), ("failed_turn", "tmp")} <= leaks


def test_the_pause_comes_before_the_delete_and_no_process_outlives_the_run(run):
    assert session(run, "root")["ids"][0] in run.keys_at_pause
    assert run.processes_at_pause
    assert not [p for p in run.processes_at_pause if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_verify_reads_the_disk_afresh_and_cleanup_removes_the_sandbox(run, wipecheck):
    for upload in (run.directory / "sandbox" / STATE / "media/inbound").glob("incognito-*"):
        upload.unlink()
    verified = wipecheck("--directory", run.directory, "--verify", "--strict")
    statuses = {check["id"]: check["status"] for check in verified.load("verify.json")["checks"]}
    assert verified.status == 1
    assert (
        statuses["incognito.attachment"] == statuses["incognito.clean"] == statuses["fork.intact"] == "pass"
    )
    assert statuses["family.residue"] == statuses["residue.live.reset"] == "fail"

    assert wipecheck("--directory", run.directory, "--cleanup").status == 0
    assert not (run.directory / "sandbox").exists()
    assert not (run.directory / "unpacked").exists()
