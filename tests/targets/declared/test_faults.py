"""`--faults` on a plain target file."""

import pytest

IN_A_DATABASE = {"records": ["home/.toy/toy.db"]}


def only(*names):
    return ["--faults", *(word for name in names for word in ("--only", f"fault.{name}"))]


@pytest.mark.slow
def test_a_fault_that_the_target_cannot_have_is_skipped_unless_required(run_toy):
    outcome = run_toy("", *only("receipt.root", "reply_lost", "link.hard"), "--require", "fault.timeout")
    assert outcome.statuses == {
        "fault.receipt.root": "skip",
        "fault.reply_lost": "skip",
        "fault.link.hard": "pass",
        "fault.timeout": "unknown",
    }


@pytest.mark.slow
def test_a_plain_command_is_killed_at_the_lock_of_its_database(run_toy):
    outcome = run_toy("sqlite", *only("crash.store", "held.transcript"), sessions=IN_A_DATABASE)
    assert outcome.statuses == {"fault.held.transcript": "skip", "fault.crash.store": "pass"}
    assert "Killed at the lock of toy.db." in [check["detail"] for check in outcome.report["checks"]]


@pytest.mark.slow
def test_a_process_that_saves_a_deleted_session_again_fails(run_toy):
    outcome = run_toy("", *only("stale_process"))
    assert (outcome.status, outcome.statuses["fault.stale_process"]) == (1, "fail")
    assert "brought the session back" in outcome.stdout
