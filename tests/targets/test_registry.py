"""Targets that other packages register, and the light import that they rely on."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/python-target"
TOY = shlex.join([sys.executable, str(Path(__file__).parent / "declared/toy.py")])


@pytest.fixture
def installed(tmp_path):
    (record := tmp_path / "wipecheck_toy-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: wipecheck-toy\nVersion: 1.0\n")
    entries = [
        "toy = wipecheck_toy:Toy",
        "broken = no_such_module:Toy",
        "odd = builtins:str",
        "codex = os:nothing",
    ]
    (record / "entry_points.txt").write_text("\n".join(["[wipecheck.targets]", *entries]))
    return {"PYTHONPATH": f"{tmp_path}:{EXAMPLE}", "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.mark.slow
def test_the_example_class_gets_the_whole_run(wipecheck, installed):
    outcome = wipecheck("--target", "toy", "--entrypoint", TOY, "--directory", "run", env=installed)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert {outcome.statuses[check] for check in ("residue.live", "control.intact", "delete.busy")} == {
        "pass"
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [("broken", "No module named"), ("odd", "not a subclass"), ("tyo", "toy"), ("no.toml", "Cannot read")],
)
def test_a_target_that_cannot_be_loaded_is_refused(wipecheck, installed, name, cause):
    outcome = wipecheck("--target", name, env=installed)
    assert (outcome.status, cause in outcome.stderr) == (2, True), outcome.stderr


def test_targets_lists_every_one_and_a_missing_one_says_the_same(wipecheck, installed, tmp_path):
    (program := tmp_path / "opencode").write_text('#!/bin/sh\n: > "$HOME/touched"; echo 9.8.7\n')
    program.chmod(0o755)
    environment = installed | {"PATH": tmp_path, "HOME": tmp_path}
    listed = wipecheck("targets", env=environment)
    rows = {line.split()[0]: line.split(maxsplit=4)[1:] for line in listed.stdout.splitlines()[1:]}
    assert listed.status == 0
    more = ["codex-acp", "claude-acp", "opencode-acp", "kimi", "qwen", "claude", "hermes"]
    assert list(rows) == ["mind", "codex", "openclaw", "dsh", "gemini", "opencode", *more, "toy"]
    assert rows["mind"][0] == "stand-in"
    assert rows["opencode"][:3] == ["yes", "9.8.7", "1.19.5"]
    assert "broken" in listed.stderr
    assert not (tmp_path / "touched").exists()
    for name in ("codex", "openclaw", "dsh", "gemini", "kimi", "hermes", "toy"):
        state, _, tested, install = rows[name]
        missing = wipecheck("--target", name, env=environment)
        assert (state, missing.status) == ("no", 2)
        assert tested in missing.stderr
        assert install in missing.stderr


@pytest.mark.slow
def test_targets_tells_the_version_of_each_real_product(wipecheck, need):
    products = ("codex", "openclaw", "dsh", "gemini", "opencode")
    for name in products:
        need(name)
    rows = {line.split()[0]: line.split()[1:3] for line in wipecheck("targets").stdout.splitlines()}
    assert all(rows[name][0] == "yes" and rows[name][1][0].isdigit() for name in products), rows


def test_importing_the_package_loads_no_harness():
    code = (
        "import sys, wipecheck; assert 'pydantic' not in sys.modules; wipecheck.Conversation, wipecheck.Kept"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
