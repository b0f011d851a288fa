import json

import pytest

pytestmark = pytest.mark.slow


def test_the_stand_in_passes_on_the_other_route_with_a_pause_and_is_cleaned_up(wipecheck):
    flags = ["--exit-summary", "--route", "chat_completions", "--pause-before-delete"]
    running = wipecheck.start("--directory", "run", *flags).wait_for_pause()
    paused = json.loads((running.directory / "facts.json").read_text())
    (running.directory / "continue-delete").touch()
    outcome = running.finish()

    summaries = {id: status for id, status in outcome.statuses.items() if id.startswith("summary.")}
    assert (outcome.status, len(summaries), set(summaries.values())) == (0, 21, {"pass"}), outcome.stdout
    exits = {each["case"]: each for each in outcome.facts["exit_acceptance"]}
    assert exits["Ctrl+C"]["exit_code"] == 130
    assert exits["deleted"]["usage"] == paused["usage_before_delete"][0]["usage"]
    assert exits["deleted"]["usage"]["cached_input_tokens"] > 0
    assert wipecheck("--directory", running.directory, "--cleanup").status == 0


def test_only_reports_no_check_that_it_has_played_by_half(wipecheck):
    """`summary.style` shares a case with `summary.usage`, and needs an exit under NO_COLOR too."""
    outcome = wipecheck("--directory", "run", "--exit-summary", "--only", "summary.usage")
    assert (outcome.status, outcome.statuses["summary.usage"]) == (0, "pass"), outcome.stdout
    assert "summary.style" not in outcome.statuses
