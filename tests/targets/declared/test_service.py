"""A target file with a service: started by the run, or already running."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

ROUTES = {"delete": "DELETE /sessions/{id}", "status": "GET /sessions/{id}", "success": 204}
COMMAND = {
    "arguments": "--delete {id}",
    "deleted": "Deleted",
    "refused": "re:is busy|No such",
    "failed": "did not confirm",
}
WITH_SERVICE = {"env": {"TOY_SERVICE": "{service_url}"}, "delete": {"command": COMMAND}}


@pytest.fixture
def own_service(toy_command):
    return {**WITH_SERVICE, "service": {"command": [*toy_command, "--serve", "{port}"], **ROUTES}}


def test_a_service_gets_its_checks_and_the_faults_that_apply(run_toy, own_service):
    outcome = run_toy("", "--faults", **own_service)
    assert "unknown" not in outcome.statuses.values(), outcome.stdout
    # The toy takes no lock against a second process, and saves no intent before it asks.
    failed = {check for check, status in outcome.statuses.items() if status == "fail"}
    general = {
        "remote.gone",
        "local.gone",
        "resume.refused",
        "residue.live",
        "model.forgotten",
        "wire.forgotten",
    }
    assert failed == {"fault.stale_process", "fault.crash.reply", *general}
    assert {finding["session"] for finding in outcome.report["findings"]} == {"fault-stale-process"}
    assert outcome.statuses["fault.reply_lost"] == outcome.statuses["fault.link.symbolic"] == "pass"
    assert outcome.statuses["delete.receipt"] == outcome.statuses["delete.scope"] == "pass"
    assert outcome.statuses["delete.replay"] == "skip"


@pytest.mark.parametrize(
    ("switch", "checks"),
    [
        ("service-keeps", ["remote.gone", "residue.live"]),
        ("local-only", ["delete.receipt", "delete.confirmed"]),
    ],
)
def test_a_session_that_stays_in_the_service_fails(run_toy, own_service, switch, checks):
    outcome = run_toy(switch, "--only", "remote.gone", **own_service)
    assert [outcome.statuses[check] for check in checks] == ["fail", "fail"], outcome.stdout


@pytest.fixture
def listening():
    started = []

    def start(command, **options):
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
        return started[-1].stdout.readline().split()[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_running_service_with_an_unscripted_model_is_cleaned_up(
    run_toy, wipecheck, listening, toy_command, tmp_path
):
    port = listening([*toy_command, "--serve", "0"], env={"HOME": str(tmp_path)})
    model = listening([sys.executable, "-m", "wipecheck.model"])
    (stranger := tmp_path / ".toy/someone-elses").touch()
    outcome = run_toy(
        "tools",
        environment={"TOY_KEY": "a-borrowed-fake-key"},
        borrow=["TOY_KEY"],
        model=None,
        env={"TOY_SERVICE": "{service_url}", "OPENAI_BASE_URL": f"{model}/v1"},
        service={"url": f"http://127.0.0.1:{port}", **ROUTES},
    )
    statuses = [outcome.statuses[check] for check in ("remote.gone", "isolation.secrets", "delete.missing")]
    assert statuses == ["pass", "pass", "skip"], outcome.stdout
    assert len(list(stranger.parent.iterdir())) > 1
    assert wipecheck("--directory", outcome.directory, "--cleanup").status == 0
    assert list(stranger.parent.iterdir()) == [stranger]
