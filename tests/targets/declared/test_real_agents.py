"""One run of each real agent that a target file in this project drives, at its tested version."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PI = Path(__file__).parents[3] / "examples/pi.toml"
# A turn that outlives its delete may or may not draw its reply before the program is left.
RACY = {"screen.forgotten"}


@pytest.fixture
def run_real(wipecheck, need):
    def run(program, target):
        need(program)
        outcome = wipecheck("--target", target, "--directory", "run", "--timeout", "240")
        assert "unknown" not in outcome.statuses.values(), outcome.stdout + outcome.stderr
        assert outcome.status == 1
        failed = {check for check, status in outcome.statuses.items() if status == "fail"}
        return outcome, failed, {f["path"] for f in outcome.report["findings"] if f["kind"] == "live"}

    return run


def test_gemini(run_real):
    outcome, failed, paths = run_real("gemini", "gemini")
    ways = ("command", "number", "browser")
    by_way = {f"{check}.{way}" for check in ("delete.busy", "local.gone", "residue.live") for way in ways}
    if "delete.repeat" in failed:
        # Gemini drew an id for the root that, once deleted, it takes for another session's position.
        root = next(session for session in outcome.facts["sessions"] if session["name"] == "root")
        assert re.match(r"0*[1-9][a-f]", root["ids"][0])
        failed -= {"delete.repeat", "control.intact"}
    else:
        assert outcome.statuses["control.intact"] == "pass"
    assert failed - RACY == {
        *("delete.lookalike", "local.gone", "model.forgotten", "residue.live", *by_way),
        *("expiry.gone", "expiry.bystanders"),
    }
    assert "resembles a position deleted a session: Deleted session 2" in outcome.stdout
    assert "home/.gemini/tmp/workspace/logs.json" in paths
    assert any(path.startswith("tmp/gemini-client-error-") for path in paths)
    details = {check["id"]: check["detail"] for check in outcome.report["checks"]}
    assert "Shown in the fresh terminal after the delete: root prompt." in details["screen.forgotten"]
    assert "The expiry-twin session lost its text." in details["expiry.bystanders"]
    assert "expiry-other" not in details["expiry.bystanders"]


def test_opencode(run_real):
    _, failed, paths = run_real("opencode", "opencode")
    # Only in some runs does a turn that outlives its delete call the model again.
    always = failed - RACY - {"model.forgotten"}
    assert always == {"delete.busy", "delete.busy.command", "residue.live", "residue.live.command"}
    assert "home/.local/state/opencode/prompt-history.jsonl" in paths


def test_pi(run_real):
    _, failed, paths = run_real("pi", PI)
    # The turn of a deleted session goes on, calls the model, and writes the transcript again.
    assert failed - RACY == {"delete.busy", "local.gone", "model.forgotten", "residue.live"}
    assert any(path.startswith("tmp/pi-bash-") for path in paths)
