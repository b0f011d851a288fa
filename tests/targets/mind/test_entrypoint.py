"""The path that the real Mind takes, tried on stand-ins that the test starts as a user would."""

import json
import os
import secrets
import shlex
import signal
import socket
import sys
from types import SimpleNamespace

import pytest

from wipecheck.drive.process import Process
from wipecheck.model.__main__ import ObedientModel
from wipecheck.model.script import Gate, Spawn
from wipecheck.scan import scan_tree
from wipecheck.targets.mind.protocol import DIALECT

pytestmark = pytest.mark.slow

ENTRYPOINT = f"{shlex.quote(sys.executable)} mind.py"


class Provider(ObedientModel):
    spawns, hold = True, None

    def find_turn(self, text):
        if turn := super().find_turn(text):
            turn.steps = [step for step in turn.steps if self.spawns or not isinstance(step, Spawn)]
            turn.hold = self.hold
        return turn


@pytest.fixture
def user(tmp_path, wipecheck):
    provider = Provider(DIALECT)
    provider.key = f"fake-{secrets.token_hex(16)}"
    provider.start()
    command = [
        sys.executable,
        "-m",
        "wipecheck.fixtures.mind.service",
        "--port",
        "0",
        "--state",
        tmp_path / "service",
    ]
    service = Process(command, tmp_path, os.environ, timeout=60)
    url = service.wait_for(r"listening on (\S+)\n", "the service")[1]
    (tmp_path / "mind.py").write_text(
        "import runpy\nrunpy.run_module('wipecheck.fixtures.mind.client', run_name='__main__')\n"
    )
    config = tmp_path / "config.toml"
    config.write_text(
        f'model_provider = "p"\nservice.domain = "{url}"\n[model_providers.p]\nkind = "openai_compatible"\n'
        f'model = "their-model"\nroute = "responses"\nbase_url = "{provider.url}/v1"\n'
        f'api_key = "{provider.key}"\n'
    )

    def start(*arguments):
        return wipecheck.start("--directory", "run", *arguments, cwd=tmp_path, env={"MIND_HOME": tmp_path})

    yield SimpleNamespace(provider=provider, service=service, url=url, config=config, start=start)
    service.kill()
    provider.stop()


def test_a_checkout_passes_with_a_borrowed_key_that_never_reaches_the_disk(user, tmp_path):
    saved = user.config.read_bytes()
    running = user.start("--entrypoint", ENTRYPOINT, "--route", "chat_completions", "--pause-before-delete")
    running.wait_for_pause()
    assert scan_tree(tmp_path / "run", [user.provider.key]).findings == []
    for process in running.descendants():
        assert user.provider.key not in " ".join([*process.cmdline(), *process.environ().values()])
    (tmp_path / "run" / "continue-delete").touch()
    run = running.finish()
    assert {id: s for id, s in run.statuses.items() if s != "pass"} == {"model.forgotten": "skip"}, run.stdout
    assert run.report["target"]["standin"] is True
    assert run.report["isolation"]["network_sealed"] is False
    assert (run.facts["service"], run.facts["provider"]["route"]) == (user.url, "chat_completions")
    assert {heard.path for heard in user.provider.heard} == {"/v1/chat/completions"}

    markers = [marker for session in run.facts["sessions"] for marker in session["markers"].values()]
    assert scan_tree(tmp_path / "service", markers).findings
    assert user.start("--cleanup").finish().status == 0
    assert scan_tree(tmp_path / "service", markers).findings == []
    assert user.config.read_bytes() == saved


def test_a_model_that_starts_no_sub_agent_gives_unknown(user):
    user.provider.spawns = False
    run = user.start("--entrypoint", ENTRYPOINT, "--only", "markers.planted").finish()
    assert (run.status, run.statuses["markers.planted"], run.statuses["delete.scope"]) == (
        3,
        "unknown",
        "unknown",
    )
    assert "child reply" in run.stdout


def test_cleanup_refuses_during_a_turn_and_says_how_to_end_it(user, tmp_path):
    user.provider.hold = gate = Gate()
    running = user.start("--entrypoint", ENTRYPOINT)
    facts = tmp_path / "run" / "facts.json"
    running.wait(gate.reached.is_set, "the first turn")
    (turn,) = running.wait(lambda: json.loads(facts.read_text())["sessions"][0]["turns"], "its id")
    running.stop(signal.SIGKILL)
    user.provider.hold = None
    refused = user.start("--cleanup").finish()
    assert (refused.status, (tmp_path / "run" / "sandbox").is_dir()) == (2, True), refused.stderr
    assert turn in refused.stderr
    assert "--cleanup --interrupt-turns" in refused.stderr
    assert not any(session["deleted"] for session in refused.facts["sessions"])
    assert user.start("--cleanup", "--interrupt-turns").finish().status == 0
    gate.released.set()


def test_cleanup_keeps_the_sandbox_while_the_service_is_down(user, tmp_path):
    assert user.start("--entrypoint", ENTRYPOINT, "--only", "delete.busy").finish().status == 0
    user.service.stop()
    cleanup = user.start("--cleanup").finish()
    assert (cleanup.status, (tmp_path / "run" / "sandbox").is_dir()) == (3, True)
    assert "unreachable" in cleanup.stderr


def test_an_unreachable_service_is_named(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = user.start("--entrypoint", ENTRYPOINT, "--service", url).finish()
    assert run.status == 3
    assert f"The service at {url} is unreachable" in run.stdout
    assert user.start("--cleanup").finish().status == 0
