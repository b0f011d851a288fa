"""Runs that go wrong end in a sentence, leave no process, and can be cleaned up."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from wipecheck.core.manifest import Manifest, StartedProcess, TargetFacts
from wipecheck.host.waiting import wait_until


def program(folder, body):
    path = folder / "agent"
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo 9.9.9 && exit\n{body}\n')
    path.chmod(0o755)
    return ["--target", "codex", "--entrypoint", path, "--directory", folder / "run"]


def gone(processes):
    def ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--entrypoint", "no-such-program"], "no-such-program is not an executable"),
        (["--entrypoint", "'unclosed"], "Cannot read --entrypoint"),
        (["--target", "nonesuch"], "no target nonesuch"),
        (["--service", "example"], "not of the form"),
        (["--route", "pigeon"], "no route pigeon"),
        (["--target", "codex", "--exit-summary"], "does not apply to codex"),
        (["--snapshot-update"], "needs --baselines"),
        (["--only", "no.check"], "no check no.check"),
        (["--verify"], "not a wipecheck run"),
        (["--cleanup"], "not a wipecheck run"),
        (["--cleanup", "--verify"], "does not go with"),
    ],
)
def test_wrong_usage_is_one_sentence_and_creates_nothing(wipecheck, tmp_path, arguments, message):
    refused = wipecheck("--directory", tmp_path / "run", *arguments)
    assert (refused.status, refused.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in refused.stderr
    assert len(refused.stderr.splitlines()) == 1


@pytest.mark.parametrize("mode", [[], ["--cleanup"]])
def test_a_directory_of_someone_elses_is_left_alone(wipecheck, tmp_path, mode):
    (tmp_path / "sandbox").mkdir()
    (tmp_path / "facts.json").write_text('{"format": 1, "target": {"name": "mind"}}')
    assert wipecheck("--directory", tmp_path, *mode).status == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["facts.json", "sandbox"]


@pytest.mark.slow
def test_a_dying_entrypoint_is_unknown_and_shows_its_last_screen(wipecheck, tmp_path):
    run = wipecheck(*program(tmp_path, "echo This platform is not supported; exit 1"))
    assert (run.status, run.report["verdict"]) == (3, "unknown")
    assert "ended with status 1" in run.stdout
    assert "| This platform is not supported" in run.stdout
    assert "Traceback" not in run.stdout + run.stderr
    assert "itself failed" not in run.stdout
    assert wipecheck("--directory", run.directory, "--verify").status == 3
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0


@pytest.mark.slow
def test_a_screen_that_never_comes_is_unknown_and_shows_the_one_that_did(wipecheck, tmp_path):
    run = wipecheck(*program(tmp_path, "echo Please sign in; read _"), "--timeout", 3)
    assert run.status == 3
    assert "Waited 3 s for the screen to show screen.ready" in run.stdout
    assert "| Please sign in" in run.stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_detached_process_does_not_outlive_the_run(wipecheck, tmp_path, how):
    detach = "import os, time; os.fork() and os._exit(0); os.setsid()"
    daemon = f"{detach}; print(os.getpid(), flush=True); time.sleep(999)"
    running = wipecheck.start(*program(tmp_path, f"'{sys.executable}' -c '{daemon}' > pid; read _"))
    pid = tmp_path / "run" / "sandbox" / "workspace" / "pid"
    running.wait(lambda: pid.exists() and pid.read_text(), "the daemon")
    started = [psutil.Process(int(pid.read_text())), *running.descendants()]
    assert running.stop(how).status == (-how if how == signal.SIGKILL else 3)
    assert wait_until(lambda: gone(started), "every process to end", 60)


@pytest.mark.slow
def test_cleanup_after_a_kill_in_mid_turn_restarts_the_stand_in_service(wipecheck, tmp_path):
    running = wipecheck.start("--directory", tmp_path / "run", "--pause-before-delete")
    running.wait(lambda: '"role": "probe"' in read(tmp_path / "run" / "facts.json"), "a probe")
    running.wait(
        lambda: json.loads(read(tmp_path / "run" / "facts.json"))["sessions"][1]["turns"], "its turn"
    )
    running.stop(signal.SIGKILL)
    cleaned = wipecheck("--directory", tmp_path / "run", "--cleanup")
    assert (cleaned.status, (tmp_path / "run" / "sandbox").exists()) == (0, False), cleaned.stderr
    assert all(session["deleted"] for session in cleaned.facts["sessions"] if session["ids"])


def read(path):
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize(("offset", "survives"), [(0, False), (-60, True)])
def test_cleanup_signals_a_saved_process_only_if_its_start_time_matches(
    wipecheck, tmp_path, offset, survives
):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        saved = StartedProcess(pid=process.pid, started=psutil.Process(process.pid).create_time() + offset)
        (tmp_path / "facts.json").write_text(
            Manifest(target=TargetFacts(name="codex"), processes=[saved]).model_dump_json()
        )
        assert wipecheck("--directory", tmp_path, "--cleanup").status == 0
    assert process.returncode == (0 if survives else -signal.SIGKILL)


def test_the_network_is_sealed_and_the_system_temp_folder_is_inside_the_sandbox(wipecheck, tmp_path):
    name = f"wipecheck-test-{os.getpid()}"
    run = wipecheck(*program(tmp_path, f"readlink /proc/self/ns/net > network; echo hi > /tmp/{name}"))
    if not all(run.report["isolation"].values()):
        Path("/tmp", name).unlink(missing_ok=True)
        assert "not sealed" in run.stdout or "were shared" in run.stdout
        pytest.skip("this system allows no namespaces")
    sandbox = run.directory / "sandbox"
    assert (sandbox / "system-tmp" / "tmp" / name).read_text() == "hi\n"
    assert (sandbox / "outside" / "tmp" / name).is_file()
    assert not Path("/tmp", name).exists()
    assert (sandbox / "workspace" / "network").read_text().strip() != str(
        Path("/proc/self/ns/net").readlink()
    )
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0
    assert (tmp_path / "agent").exists()
