import pytest

from wipecheck.targets.openclaw.command import read_answer


@pytest.mark.parametrize(
    ("status", "output", "kind", "flawed"),
    [
        (0, "OpenClaw 2026.9.6\r\n\r\nDeleted session k.\r\nArchived transcript: /a\r\n", "deleted", False),
        (1, "Deleted session k.\n", "deleted", True),
        (0, "Deleted session k2.\n", "undecided", False),
        (0, "Cancelled.\n", "undecided", False),
        (1, "delete k: Session not found. Run openclaw sessions list --json\n", "refused", False),
        (1, "delete k: gateway timeout after 10000ms\n", "undecided", False),
        (-9, "", "undecided", False),
    ],
)
def test_only_a_clear_answer_about_this_key_decides(status, output, kind, flawed):
    answer = read_answer("k", status, output)
    assert (answer.kind, bool(answer.flaw)) == (kind, flawed)
