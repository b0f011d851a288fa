"""Against the real DSH host, in a real Chromium."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from wipecheck.targets.dsh.plugin import STANDIN

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dsh(wipecheck, need, tmp_path_factory):
    need("dsh")
    need("chromium")

    def start(*arguments, **settings):
        directory = tmp_path_factory.mktemp("dsh") / "a run é"
        return wipecheck.start("--target", "dsh", "--directory", directory, *arguments, **settings)

    return start


@pytest.fixture(scope="module")
def whole_run(dsh):
    running = dsh("--pause-before-delete").wait_for_pause()
    started = running.descendants()
    (running.directory / "continue-delete").touch()
    return running.finish(), started


def in_history(finding):
    """Chromium records the tab's title only in the first seconds after a page has loaded."""
    return any(name in finding["path"] for name in ("/History", "/Top Sites")) and bool(finding["tolerated"])


def test_the_standin_passes_on_the_real_host(whole_run):
    run, _ = whole_run
    others = {id: status for id, status in run.statuses.items() if status != "pass"}
    skips = dict.fromkeys(["delete.replay", "delete.lookalike"], "skip")
    titled = {f["check"]: "warn" for f in run.report["findings"] if in_history(f)}
    assert others == {**skips, **titled, "residue.recoverable": "warn"}, run.stdout
    assert run.status == 0
    assert "stand-in for its delete plugin" in run.stdout.splitlines()[0]


def test_only_the_draft_is_left_and_only_in_the_browsers_profile(whole_run):
    findings = [finding for finding in whole_run[0].report["findings"] if not in_history(finding)]
    assert {(f["channel"], f["kind"], f["path"].rpartition("/")[0]) for f in findings} == {
        ("draft", "recoverable", "browser/profile/Default/Local Storage/leveldb")
    }


def test_screenshots_are_kept_and_nothing_outlives_the_run(whole_run):
    run, started = whole_run
    [screenshot] = run.directory.glob("evidence/*-delete-dialog.png")
    assert screenshot.read_bytes().startswith(b"\x89PNG")
    assert not [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_the_proxy_sees_a_transcript_on_the_pages_websocket(whole_run):
    run, _ = whole_run
    [root] = [session for session in run.facts["sessions"] if session["role"] == "root"]
    events = map(json.loads, (run.directory / "evidence/events.jsonl").read_text().splitlines())
    messages = [e for e in events if e["event"] == "Exchange" and e["method"] == "WEBSOCKET"]
    assert any(root["markers"]["reply"] in message["reply_markers"] for message in messages)


def test_verify_sees_a_cache_come_back_and_cleanup_removes_it(whole_run, wipecheck):
    run, _ = whole_run
    assert wipecheck("--directory", run.directory, "--verify").status == 0
    [root] = [session for session in run.facts["sessions"] if session["role"] == "root"]
    caches = run.directory / "sandbox/home/.dsh/storages/session_projcache/sessions"
    (caches / f"{root['ids'][0]}.json").write_text("{}")
    assert wipecheck("--directory", run.directory, "--verify").status == 1
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0
    assert not (run.directory / "sandbox").exists()
    assert (STANDIN / "index.js").exists()


def test_a_planted_defect_is_caught(dsh):
    run = dsh("--only", "traces.disk", env={"DSH_STANDIN_DEFECT": "cache-rewritten-late"}).finish()
    assert (run.status, run.statuses["traces.disk"]) == (1, "fail")


def test_a_title_that_returns_to_the_sidebar_is_seen_on_screen_and_on_the_wire(dsh):
    # The host has read its caches before a plugin can put one back, so it takes this case's further restart.
    only = ["--only", "row.gone.restart", "--only", "ghost.swept"]
    run = dsh(*only, env={"DSH_STANDIN_DEFECT": "restored-at-load"}).finish()
    details = {check["id"]: check["detail"] for check in run.report["checks"] if check["status"] == "fail"}
    assert "after the delete: root title." in details["screen.forgotten"]
    assert "/api/session/list after the delete: root title." in details["wire.forgotten"]


def test_a_users_package_with_its_own_labels_and_routes(dsh, tmp_path):
    """It is no bundle, and its labels are Chinese."""
    folder = shutil.copytree(STANDIN, tmp_path / "node_modules/@me/delete")
    changes = {
        "wipecheck-standin-session-delete": "@me/delete",
        '"bundle"': '"unused"',
        "/dsh-session-delete.": "/mine/",
        "Delete session…": "删除会话…",
        "Stop and delete": "停止并删除",
    }
    for file in (folder / name for name in ("package.json", "index.js", "client.js")):
        text = file.read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        file.write_text(text)
    (tmp_path / "mine.toml").write_text(
        'plugin = "@me/delete"\n'
        'routes = {preview = "/mine/state", delete = "/mine/delete"}\n'
        'labels = {menu = "删除会话", stop = "停止并删除"}\n'
    )
    run = dsh(
        "--plugin", "mine.toml", "--only", "delete.stop", "--only", "guard.cookie", cwd=tmp_path
    ).finish()
    assert run.statuses == {"delete.stop": "pass", "guard.cookie": "pass"}, run.stdout
    assert "stand-in" not in run.stdout


def test_a_plugin_that_does_not_load_ends_the_run_with_its_error(dsh, tmp_path):
    (tmp_path / "package.json").write_text(
        json.dumps({"name": "broken", "type": "module", "main": "index.js"})
    )
    (tmp_path / "index.js").write_text("export function apply() { throw new Error('out of order'); }")
    run = dsh("--plugin", tmp_path, "--only", "guard.unknown").finish()
    assert run.status == 3
    assert "out of order" in run.stdout


def test_a_plugin_that_asks_for_a_newer_dsh_ends_the_run_with_that(dsh, tmp_path):
    folder = shutil.copytree(STANDIN, tmp_path / "plugin")
    package = json.loads((folder / "package.json").read_text())
    (folder / "package.json").write_text(json.dumps(package | {"engines": {"dsh": ">=99"}}))
    run = dsh("--plugin", folder, "--snapshot-update", cwd=tmp_path).finish()
    assert run.status == 3
    assert all(words in run.report["stopped"]["reason"] for words in ("did not load", '"engines.dsh":">=99"'))


@pytest.mark.usefixtures("dsh")
def test_a_leak_is_found_behind_a_result_dialog(tmp_path):
    script = Path(__file__).parents[3] / ".ci/dsh-plugins"
    command = [sys.executable, script, "leaks-copy", "--only", "row.gone", "--keep", tmp_path]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=False).stdout == "ok      leaks-copy\n"
    )


def test_ctrl_c_ends_a_run_that_is_driving_the_browser(dsh):
    running = dsh("--only", "ghost.cleaned")
    events = running.directory / "evidence/events.jsonl"
    running.wait(lambda: events.exists() and '"path": "/api/' in events.read_text(), "the page's first call")
    run = running.stop()
    assert (run.status, run.report["stopped"]["reason"]) == (3, "It was interrupted.")
    assert "Traceback" not in run.stderr


def test_a_missing_browser_is_refused_before_anything_is_made(dsh):
    run = dsh(env={"WIPECHECK_CHROMIUM": "/no/such/browser"}).finish()
    assert (run.status, run.directory.exists()) == (2, False)
    assert "WIPECHECK_CHROMIUM" in run.stderr
