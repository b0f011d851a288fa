"""Whole runs of target files, on a toy agent whose defects can be switched on."""

import shlex

import pytest

SHELL = {"shell": {"name": "bash", "arguments": {"command": "{command}"}}}
MENU = {"keys": ["enter /delete"], "asks": "Delete this session?", "yes": ["enter y"], "deleted": "Deleted"}
COMMAND = {"arguments": "--delete {id}", "deleted": "Deleted", "refused": "re:is busy|No such session"}
PICKER = {
    "arguments": "--pick",
    "keys": ["select »", "press x"],
    "refused": "is busy",
    "after_delete": ["press q"],
}
NUMBER = {**COMMAND, "arguments": "--delete {position}", "position": r"^(\d+)\. "}


def with_status(outcome, status):
    return {check for check, its_status in outcome.statuses.items() if its_status == status}


def detail(outcome, check):
    return next(entry["detail"] for entry in outcome.report["checks"] if entry["id"] == check)


@pytest.mark.slow
def test_a_newcomer_inits_edits_runs_verifies_and_cleans_up(wipecheck, tmp_path, toy_command):
    assert wipecheck("init", cwd=tmp_path).status == 0
    file = tmp_path / "my-agent.toml"
    missing = wipecheck("--target", file.name, cwd=tmp_path)
    assert (missing.status, "my-agent is not on PATH" in missing.stderr) == (2, True)
    text = file.read_text().replace('command = "my-agent"', f'command = "{shlex.join(toy_command)}"')
    file.write_text(
        text.replace('\ndeleted = "Deleted"', '\ndeleted = "Deleted"\nrefused = "re:busy|No such"')
    )
    assert sum(bool(line) and not line.startswith("#") for line in file.read_text().splitlines()) <= 30

    outcome = wipecheck("--target", file.name, "--directory", "run", cwd=tmp_path)
    assert outcome.status == 0, outcome.stdout
    assert outcome.report["target"]["version"] == "1.2.3"
    assert with_status(outcome, "pass") >= {
        *("markers.planted", "delete.busy", "delete.confirmed", "delete.missing", "delete.repeat"),
        *("local.gone", "resume.refused", "control.intact", "residue.live", "model.forgotten"),
    }
    assert with_status(outcome, "skip") >= {"menu.baseline", "fork.intact", "remote.gone", "delete.receipt"}
    # From another folder, so the file is found by its saved path.
    assert wipecheck("--directory", outcome.directory, "--verify").status == 0
    assert wipecheck("--directory", outcome.directory, "--cleanup").status == 0
    assert not (outcome.directory / "sandbox").exists()


@pytest.mark.slow
def test_every_way_to_delete_with_tools_a_fork_and_a_baseline_beside_the_file(run_toy):
    outcome = run_toy(
        "tools",
        "--snapshot-update",
        model=SHELL,
        sessions={"fork": {"arguments": "--fork {id}"}},
        delete={"command": COMMAND, "menu": MENU, "picker": PICKER, "number": NUMBER},
    )
    assert outcome.status == 0, outcome.stdout
    passed = with_status(outcome, "pass")
    assert passed >= {"fork.intact", "menu.cancel", "delete.busy.picker", "delete.busy.number"}
    assert passed >= {f"residue.live.{way}" for way in ("menu", "picker", "number")}
    assert "screen.busy" in detail(outcome, "delete.busy.menu")
    baseline = outcome.directory.parent / "baselines/toy/delete-menu.txt"
    assert baseline.read_text() == "Delete this session? [y/N]\n"


@pytest.mark.parametrize(
    ("switches", "check"),
    [
        ("history sqlite", "residue.live"),
        ("trash short-ids", "residue.live"),
        ("liar sqlite", "local.gone"),
        ("greedy", "control.intact"),
        ("save-on-exit", "local.gone"),
        ("rash", "menu.cancel"),
    ],
)
@pytest.mark.slow
def test_a_defect_fails_with_the_fewest_keys(run_toy, switches, check):
    bare = {"list": None, "resume": None, "not_found": None}
    outcome = run_toy(switches, "--only", check, sessions=bare, delete={"command": None, "menu": MENU})
    assert (outcome.status, outcome.statuses[check]) == (1, "fail"), outcome.stdout
    assert outcome.statuses["resume.refused"] == "skip"


@pytest.mark.slow
def test_documented_text_is_a_warning(run_toy):
    kept = [{"path": "home/.toy/history", "reason": "It is shared.", "source": "its manual"}]
    outcome = run_toy("history", "--only", "residue.live", kept=kept, delete={"command": COMMAND})
    assert (outcome.status, outcome.statuses["residue.live"]) == (0, "warn")


def test_a_pattern_that_never_matches_shows_the_screen_that_came(run_toy):
    outcome = run_toy("", "--timeout", "3", screen={"ready": "Ask me anything"})
    assert outcome.status == 3
    assert 'screen.ready, "Ask me anything"' in outcome.stdout + outcome.stderr
    assert not with_status(outcome, "pass") & {"residue.live", "local.gone"}


@pytest.mark.slow
def test_an_answer_in_other_words_is_unknown_and_shown(run_toy):
    outcome = run_toy("", "--only", "delete.confirmed", delete={"command": {**COMMAND, "deleted": "Erased"}})
    assert (outcome.status, outcome.statuses["delete.confirmed"]) == (3, "unknown")
    assert 'delete.command.deleted, "Erased"' in outcome.stderr
    assert "Last screen:\n  | Deleted" in outcome.stderr


@pytest.mark.slow
def test_a_delete_that_does_not_find_the_session_is_no_refusal_of_a_busy_one(run_toy):
    outcome = run_toy("hides-busy", "--only", "delete.busy")
    assert outcome.statuses["delete.busy"] == "unknown"
    assert "No such session" in detail(outcome, "delete.busy")


@pytest.mark.slow
def test_no_delete_is_sent_while_the_session_is_not_in_the_records(run_toy):
    outcome = run_toy("", "--timeout", "10", sessions={"records": ["home/.other/*"]})
    assert outcome.status == 3
    assert "home/.toy/sessions/" in outcome.stdout + outcome.stderr
    assert not list(outcome.directory.glob("evidence/*delete*.cast"))


@pytest.mark.slow
def test_a_made_up_id_that_is_turned_down_in_other_words_is_judged_by_the_stores(run_toy):
    outcome = run_toy("checks-form", "--only", "delete.lookalike")
    assert outcome.statuses["delete.lookalike"] == "pass", outcome.stdout


def test_no_delete_by_position_in_a_list_with_a_stranger(run_toy):
    outcome = run_toy("stranger", "--only", "delete.busy", delete={"command": None, "number": NUMBER})
    assert outcome.status == 3
    assert "no delete by position is sent" in detail(outcome, "delete.busy")
    assert not list(outcome.directory.glob("evidence/*delete*.cast"))
