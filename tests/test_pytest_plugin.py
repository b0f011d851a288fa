"""The plugin, in pytest sessions of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from wipecheck.host.waiting import wait_until

DECLARATION = "from wipecheck.pytest_plugin import Runs\ntest_delete = Runs({})\n"


def environment(**extra):
    """Without the settings of the pytest that runs these tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | extra


def session(folder, *arguments, module=None, env=None):
    if module:
        (folder / "test_agent.py").write_text(module)
    command = [sys.executable, "-m", "pytest", "--junitxml=results.xml", *arguments]
    return subprocess.run(command, cwd=folder, env=environment(**env or {}), capture_output=True, text=True)


def results(folder):
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    return [(case.get("name"), case[0].tag if len(case) else "passed") for case in cases]


@pytest.fixture
def socket_gateway(tmp_path):
    """execnet's own server, which works in another folder than the controller."""
    (far := tmp_path / "far").mkdir()
    command = [sys.executable, "-m", "execnet.script.socketserver", "127.0.0.1:0"]
    env = environment(MIND_STANDIN_DEFECT="ghost-row", TMPDIR=str(far))
    with subprocess.Popen(command, cwd=far, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            [listening] = wait_until(psutil.Process(server.pid).net_connections, "the server to listen", 120)
            yield f"socket=127.0.0.1:{listening.laddr.port}"
        finally:
            server.kill()


@pytest.mark.parametrize("arguments", [(), ("-n", "1")])
def test_a_suite_that_does_not_use_it_loads_no_harness_and_sees_nothing(tmp_path, arguments):
    (tmp_path / "conftest.py").write_text(
        "import sys\n"
        "def pytest_sessionfinish():\n"
        "    with open('loaded', 'a') as loaded:\n"
        "        print(*(name for name in sys.modules if name.startswith('wipecheck.')), file=loaded)\n"
    )
    ended = session(tmp_path, "-q", *arguments, module="def test_nothing(): pass")
    assert (ended.returncode, "wipecheck" in ended.stdout + ended.stderr) == (0, False)
    assert set((tmp_path / "loaded").read_text().split()) == {"wipecheck.pytest_plugin"}


def test_collection_gives_an_item_for_each_target_run_and_check_and_runs_nothing(tmp_path):
    module = DECLARATION.format("['mind', 'codex'], {'plain': '', 'strict': '--strict'}")
    ended = session(tmp_path, "--collect-only", "-q", "-k", "residue.live and not command", module=module)
    assert [line for line in ended.stdout.splitlines() if "::" in line] == [
        f"test_agent.py::test_delete-{target}-{run}::residue.live"
        for target in ("mind", "codex")
        for run in ("plain", "strict")
    ]
    assert not (tmp_path / "wipecheck-runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("['nobody']", "There is no target nobody"), ("['mind'], {'a': '--stritc'}", "--stritc")],
)
def test_a_mistake_is_a_collection_error_without_a_traceback(tmp_path, arguments, message):
    ended = session(tmp_path, module=DECLARATION.format(arguments))
    assert (ended.returncode, message in ended.stdout, "Traceback" in ended.stdout) == (2, True, False)


def test_unknown_is_an_error(tmp_path):
    module = DECLARATION.format("['mind']")
    ended = session(tmp_path, "-k", "residue", module=module, env={"MIND_STANDIN_DEFECT": "no-such-defect"})
    assert ended.returncode == 1
    assert results(tmp_path) == [("residue.live", "error"), ("residue.recoverable", "error")]


@pytest.mark.parametrize("arguments", [(), ("-p", "no:syrupy"), ("-p", "no:syrupy", "-n", "1")])
def test_snapshot_update_reaches_the_run_with_or_without_syrupy(tmp_path, arguments):
    module = DECLARATION.format("['mind']")
    session(tmp_path, "--snapshot-update", "-k", "menu.baseline", *arguments, module=module)
    assert results(tmp_path) == [("menu.baseline", "error")]
    assert "--snapshot-update needs --baselines" in (tmp_path / "results.xml").read_text()


@pytest.mark.slow
def test_the_reports_come_back_through_a_socket_gateway(tmp_path, socket_gateway):
    (near := tmp_path / "near").mkdir()
    module = DECLARATION.format("['mind'], {'story': '--only local.gone'}")
    # The server takes one connection at a time, so replacing a crashed worker would hang.
    gateway = ("-d", "--tx", socket_gateway, "--max-worker-restart", "0")
    ended = session(near, *gateway, "--rsyncdir", near, near, module=module)
    found = dict(results(near))
    assert found, ended.stdout + ended.stderr
    assert (ended.returncode, found["local.gone"], found["control.intact"]) == (1, "failure", "passed")
    [page] = near.glob("wipecheck-runs/*/test_delete-mind-story/report.html")
    assert str(page) in ended.stdout
    assert "stand-in" in ended.stdout
    assert list(page.parent.glob("evidence/*.cast"))
    assert not list((tmp_path / "far").glob("wipecheck-*"))


@pytest.mark.slow
def test_workers_that_share_a_runs_items_make_it_once_and_another_run_meanwhile(tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import os, sys\n"
        "def note(event, arguments):\n"
        "    if event == 'subprocess.Popen' and '--target' in arguments[1]:\n"
        "        with open('launches', 'a') as launches:\n"
        "            print(os.getpid(), file=launches)\n"
        "sys.addaudithook(note)\n"
    )
    module = DECLARATION.format("['mind'], {'a': '', 'b': '--strict'}")
    ended = session(tmp_path, "-n", "2", module=module, env={"MIND_STANDIN_DEFECT": "no-such-defect"})
    launches = (tmp_path / "launches").read_text().split()
    assert len(launches) == len(set(launches)) == 2
    assert len(list(tmp_path.glob("wipecheck-runs/*/*/report.json"))) == 2
    [overview] = tmp_path.glob("wipecheck-runs/*/index.html")
    assert f"Overview: {overview}" in ended.stdout
    assert all(f"./test_delete-mind-{run}/report.html" in overview.read_text() for run in "ab")


@pytest.mark.slow
def test_a_violation_that_has_no_item_still_fails_the_session(tmp_path):
    """The agent keeps every prompt in a history file. With --only, no item is `residue.live`."""
    for name in ("toy", "toy.py", "toy.toml"):
        shutil.copy(Path(__file__).parent / "released/format-1" / name, tmp_path)
    target = tmp_path / "toy.toml"
    target.write_text(target.read_text().replace('"history sqlite"', '"history"'))
    agent = tmp_path / "toy.py"
    agent.write_text(agent.read_text().replace('if (STATE / f"{id}.busy").exists():', "if False:"))
    ended = session(tmp_path, module=DECLARATION.format("['toy.toml'], {'busy': '--only delete.busy'}"))
    assert {name for name, _ in results(tmp_path)} == {"delete.busy"}
    assert ended.returncode == 1
    assert "fail residue.live, which has no item of its own" in ended.stdout
