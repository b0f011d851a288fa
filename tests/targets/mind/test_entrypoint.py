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

from wipecheck.host.process import Process
from wipecheck.model.__main__ import ObedientModel
from wipecheck.model.script import Gate, Spawn
from wipecheck.scan import scan_tree
from wipecheck.targets.mind.protocol import DIALECT

pytestmark = pytest.mark.slow

ENTRYPOINT = f"{shlex.quote(sys.executable)} mind.py"
LONG_MODEL = "a-vendor/a-model-with-a-very-long-name-2026-01-31-preview"
REUSABLE_IDS = "from wipecheck.fixtures.mind.defects import plant; plant('deleted-ids-reusable')"
REFUSING_OLD_IDS_WITH = """
from wipecheck.fixtures.mind.defects.registry import before
from wipecheck.fixtures.mind.service.store import Refusal, Store

def refuse(store, session, owner):
    if store.one("SELECT 1 FROM tombstones WHERE sid = ?", session.sid):
        raise Refusal{}
before(Store, "create", refuse)
"""


class Provider(ObedientModel):
    spawns, hold = True, None

    def find_turn(self, text):
        if turn := super().find_turn(text):
            turn.steps = [step for step in turn.steps if self.spawns or not isinstance(step, Spawn)]
            turn.hold = self.hold
        return turn


def changed(program, change):
    """A script that runs one of the stand-in's programs after a change to its code."""
    package = "wipecheck.fixtures.mind"
    return f"import runpy\n{change}\nrunpy.run_module('{package}.{program}', run_name='__main__')\n"


@pytest.fixture
def service_change():
    return ""


@pytest.fixture
def user(tmp_path, wipecheck, service_change):
    """The config leaves out all that Mind has a default for, and the service's address has a path."""
    provider = Provider(DIALECT)
    provider.key = f"fake-{secrets.token_hex(16)}"
    provider.start()
    command = [sys.executable, "-c", changed("service", service_change), "--state", tmp_path / "service"]
    service = Process([*command, "--prefix", "/Mind/v1"], tmp_path, os.environ, timeout=60)
    url = service.wait_for(r"listening on (\S+:\d+)\S*\n", "the service")[1] + "/Mind/v1"
    (tmp_path / "mind.py").write_text(changed("client", ""))
    config = tmp_path / "config.toml"
    config.write_text(
        f'model_provider = "p"\nservice.domain = "{url}"\n[model_providers.p]\n'
        f'model = "{LONG_MODEL}"\nbase_url = "{provider.url}/v1"\napi_key = "{provider.key}"\n'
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
    unseen = {"model.forgotten": "skip", "delete.lookalike": "skip", "isolation.network": "warn"}
    assert {id: status for id, status in run.statuses.items() if status != "pass"} == unseen, run.stdout
    assert "inherited text is not stored here, and could not be seen" in json.dumps(run.report["checks"])
    assert run.report["target"]["standin"] is True
    assert run.report["isolation"]["network_sealed"] is False
    assert (run.facts["service"], run.facts["provider"]["route"]) == (user.url, "chat_completions")
    assert {request.path for request in user.provider.received} == {"/v1/chat/completions"}

    markers = [marker for session in run.facts["sessions"] for marker in session["markers"].values()]
    assert scan_tree(tmp_path / "service", markers).findings
    assert user.start("--cleanup").finish().status == 0
    assert scan_tree(tmp_path / "service", markers).findings == []
    assert user.config.read_bytes() == saved


@pytest.mark.parametrize(
    ("service_change", "status", "said"),
    [
        (REUSABLE_IDS, "fail", "allowed a new turn under the deleted ids"),
        (REFUSING_OLD_IDS_WITH.format((422, "request_validation")), "unknown", "(422 request_validation)"),
        (REFUSING_OLD_IDS_WITH.format((403, "authentication_invalid")), "unknown", "(403 authentication_"),
    ],
    ids=["reusable ids", "a malformed probe", "a bad token"],
)
def test_only_a_refusal_of_the_old_ids_counts_as_one(user, status, said):
    run = user.start("--entrypoint", ENTRYPOINT, "--only", "remote.closed").finish()
    (closed,) = [check for check in run.report["checks"] if check["id"] == "remote.closed"]
    assert (closed["status"], said in closed["detail"]) == (status, True), run.stdout
    assert run.statuses["remote.gone"] == "pass"


def test_a_refusal_for_another_reason_does_not_pass_for_the_busy_guard(user, tmp_path):
    change = (
        "from wipecheck.fixtures.mind.client.app import App, Problem\n"
        "def refuse(*_): raise Problem('The server rejected session deletion (request_validation).')\n"
        "App.check_idle = refuse"
    )
    (tmp_path / "mind.py").write_text(changed("client", change))
    run = user.start("--entrypoint", ENTRYPOINT, "--only", "delete.busy").finish()
    assert (run.statuses["delete.busy"], "request_validation" in run.stdout) == ("unknown", True)


def test_a_clipped_model_name_is_still_the_ready_screen(user):
    run = user.start("--entrypoint", ENTRYPOINT, "--exit-summary", "--only", "summary.exit.slash-q").finish()
    assert run.status == 0, run.stdout + run.stderr


@pytest.mark.parametrize(("kind", "route"), [("anthropic", "responses"), ("openai", "messages")])
def test_a_route_that_does_not_fit_the_kind_is_a_usage_error(user, tmp_path, kind, route):
    user.config.write_text(f'{user.config.read_text()}kind = "{kind}"\n')
    run = user.start("--entrypoint", ENTRYPOINT, "--route", route).finish()
    assert (run.status, (tmp_path / "run").exists()) == (2, False)
    assert f"refuses the route {route} for the kind {kind}" in run.stderr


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
