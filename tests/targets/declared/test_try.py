"""`wipecheck try` on the toy agent, with one wrong guess at a time."""

import os
import re
import sys

import pytest

from wipecheck.host.terminal import CTRL_C, ENTER, Terminal

COMMAND = {"arguments": "--delete {id}", "deleted": "Deleted", "refused": "re:is busy|No such session"}
MENU = {"keys": ["enter /delete"], "asks": "Delete this session?", "yes": ["enter y"], "deleted": "Deleted"}
SHELL = {"name": "bash", "arguments": {"command": "{command}"}}


@pytest.fixture
def try_toy(wipecheck, write_toy):
    def run(*flags, switches="", **changes):
        folder = write_toy(switches, **{"timeout": 60} | changes)
        return wipecheck("try", "toy.toml", "--directory", "run", *flags, cwd=folder)

    return run


def steps(outcome):
    return {name: word for word, name in re.findall(r"(?m)^(ok|skip|STOP) +([\w.]+):", outcome.stdout)}


@pytest.mark.slow
def test_a_right_file_gets_through_and_no_verdict_comes_of_it(try_toy, wipecheck):
    """The toy keeps every prompt, which is for a run to find."""
    outcome = try_toy(
        switches="tools history", model={"shell": SHELL}, delete={"command": COMMAND, "menu": MENU}
    )
    assert outcome.status == 0, outcome.stdout
    first = "ready turn id quit list resume delete.command delete.menu"
    worked = f"{first} channels provoke busy.command not_found"
    assert steps(outcome) == dict.fromkeys(worked.split(), "ok") | {"busy.menu": "skip"}
    assert "| Delete this session? [y/N] y" in outcome.stdout
    assert outcome.stdout.endswith("only a run tells:\n  wipecheck --target toy.toml --snapshot-update\n")
    assert not (outcome.directory / "report.json").exists()
    assert wipecheck("--directory", outcome.directory, "--verify").status == 3
    assert wipecheck("--directory", outcome.directory, "--cleanup").status == 0


def test_it_stops_at_a_rejected_flag_and_names_its_key_and_line(try_toy):
    outcome = try_toy(arguments="--yolo", timeout=86400)
    assert (outcome.status, steps(outcome)) == (3, {"ready": "STOP"})
    line = (outcome.directory.parent / "toy.toml").read_text().split("\n").index('arguments = "--yolo"') + 1
    assert (
        f"Look at arguments (toy.toml, line {line}). This release of the program does not take --yolo."
        in outcome.stdout
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "changes", "key", "advice"),
    [
        ("ready", {"screen": {"ready": "Ask me"}, "timeout": 5}, "screen.ready", 'ready = "re:^ *>$"'),
        (
            "turn",
            {"env": {"OPENAI_BASE_URL": None, "URL": "{model_url}"}},
            "env",
            "got no prompt",
        ),
        ("list", {"sessions": {"list": {"arguments": "--version"}}}, "sessions.list", "by hand"),
        (
            "delete.command",
            {"delete": {"command": COMMAND | {"deleted": "Erased"}}},
            "delete.command.deleted",
            'deleted = "Deleted"',
        ),
        (
            "channels",
            {"model": {"shell": SHELL | {"arguments": {"command": "# {command}"}}}, "switches": "tools"},
            "model.shell",
            "offers these tools: bash.",
        ),
        ("busy.command", {}, "delete.command.refused", 'refused = "The session is busy"'),
        (
            "not_found",
            {"sessions": {"not_found": "Unknown id"}},
            "sessions.not_found",
            'not_found = "No such session"',
        ),
    ],
)
def test_a_wrong_guess_stops_its_step_with_the_key_to_change(try_toy, step, changes, key, advice):
    outcome = try_toy("--only", step, **changes)
    assert (outcome.status, list(steps(outcome).items())[-1]) == (3, (step, "STOP")), outcome.stdout
    last = outcome.stdout.splitlines()[-1]
    assert last.startswith(f"Look at {key} ") and advice in last, outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["mind"], "has no target file"),
        (["toy.toml", "--only", "resum"], "Did you mean resume?"),
        (["toy.toml", "--interactive"], "needs a terminal"),
    ],
)
@pytest.mark.slow
def test_wrong_usage_makes_no_directory(wipecheck, write_toy, arguments, sentence):
    outcome = wipecheck("try", *arguments, "--directory", "run", cwd=write_toy(""))
    assert (outcome.status, sentence in outcome.stderr) == (2, True)
    assert not outcome.directory.exists()


@pytest.mark.slow
def test_the_user_gets_the_program_and_then_a_shell_in_its_sandbox(write_toy):
    folder = write_toy("")
    command = [sys.executable, "-m", "wipecheck", "try", "toy.toml", "--interactive", "--directory", "run"]
    terminal = Terminal(
        command, cwd=folder, environment=os.environ | {"MINE": "own"}, size=(60, 200), timeout=120
    )
    try:
        terminal.wait(lambda: terminal.screen.endswith("\n>"), "the toy's prompt")
        for keys, answer in [
            (f"hello{ENTER}", "Noted."),
            (CTRL_C, "sandbox$"),
            (f'echo "[$MINE]" $HOME{ENTER}', f"[] {folder}/run/sandbox/home"),
        ]:
            terminal.type(keys)
            terminal.wait_for(answer)
        terminal.type(f"exit{ENTER}")
        assert terminal.wait_exit() == 0, terminal.text
    finally:
        terminal.kill()
    (session,) = folder.glob("run/sandbox/home/.toy/sessions/*")
    assert "hello" in session.read_text()


def test_a_run_on_another_program_of_the_same_name_says_so(run_toy):
    outcome = run_toy(namesakes={"1.2.*": "Toy Classic: use --target classic"}, install="get toy")
    assert outcome.status == 3
    assert (
        "version 1.2.3, is Toy Classic: use --target classic. For toy, install: get toy"
        in outcome.stdout + outcome.stderr
    )
    assert not list(outcome.directory.glob("evidence/*.cast"))
