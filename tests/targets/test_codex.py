"""The real Codex CLI. These are its results in the tested release, leaks included."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(wipecheck, need, tmp_path_factory):
    need("codex")
    return wipecheck(
        "--target", "codex", "--timeout", "240", "--directory", tmp_path_factory.mktemp("codex") / 'a "run" é'
    )


def test_it_reaches_a_verdict(run):
    assert (run.status, run.report["target"]["standin"]) == (1, False)
    assert {id: status for id, status in run.statuses.items() if status != "pass"} == {
        **dict.fromkeys(["delete.receipt", "delete.scope", "delete.replay", "remote.gone"], "skip"),
        **dict.fromkeys(["wire.forgotten", "isolation.secrets", "expiry.gone", "expiry.bystanders"], "skip"),
        **dict.fromkeys(["fork.intact", "isolation.network"], "warn"),
        **dict.fromkeys(["residue.live", "residue.live.command", "screen.forgotten"], "fail"),
        "ephemeral.resumed": "fail",
        **dict.fromkeys(["residue.recoverable", "residue.recoverable.command"], "warn"),
    }, run.stdout


def test_it_names_the_place_of_each_surviving_text(run):
    of_root = (f for f in run.report["findings"] if f["session"] == "root")
    live = {f["channel"]: f for f in of_root if f["check"] == "residue.live"}
    assert live["prompt"]["path"] == live["draft"]["path"] == "home/.codex/history.jsonl"
    assert live["reply"]["location"].startswith("table logs, column feedback_log_body, row ")
    assert live["attachment"]["path"].startswith("tmp/codex-clipboard-")


def test_an_ephemeral_turn_in_a_stored_session_is_stored_and_sent_again(run):
    paths = {f["path"] for f in run.report["findings"] if f["check"] == "ephemeral.resumed"}
    assert any(path.startswith("cases/ephemeral/home/.codex/sessions/") for path in paths)
    (check,) = (check for check in run.report["checks"] if check["id"] == "ephemeral.resumed")
    assert "Sent to the model after its end: ephemeral-resumed prompt." in check["detail"]


def test_verify_finds_the_same_leaks_and_cleanup_removes_them(wipecheck, run):
    verified = wipecheck("--directory", run.directory, "--verify")
    assert verified.status == 1
    assert "home/.codex/history.jsonl" in {
        finding["path"] for finding in verified.load("verify.json")["findings"]
    }
    assert wipecheck("--directory", run.directory, "--cleanup").status == 0
    assert not (run.directory / "sandbox").exists()
