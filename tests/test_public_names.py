"""The guide to new targets names the whole public API, and its example works."""

import ast
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
GUIDE = (PROJECT / "docs/new-target.md").read_text()
LINE_AGENT = PROJECT / "fixtures/line_agent"


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind)]


@pytest.mark.parametrize("module", ["__init__", "cases", "tools"])
def test_every_public_name_is_in_the_guide(module):
    imports = nodes(PROJECT / f"acceptance/{module}.py", ast.ImportFrom)
    names = {name.name for each in imports if each.level for name in each.names}
    assert names
    assert names - set(re.findall(r"`(\w+)`", GUIDE)) == set()


def test_no_two_classes_share_a_name():
    """An event is stored under its class's name, so a second one would be read as the first."""
    sources = (PROJECT / "acceptance").rglob("*.py")
    counts = Counter(each.name for path in sources for each in nodes(path, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.slow
@pytest.mark.parametrize(("command", "expected"), [("list", (0, "pass")), ("--version", (3, "unknown"))])
def test_the_guides_own_case_runs(wipecheck, tmp_path, command, expected):
    (example,) = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    (tmp_path / "mine.py").write_text(example.replace('ReadStats("stats")', f'ReadStats("{command}")'))
    (tmp_path / "mine.toml").write_text((LINE_AGENT / "line.toml").read_text())
    (record := tmp_path / "mine-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[wipecheck.targets]\nmine = mine:Mine\n")
    agent = shlex.join([sys.executable, "-IS", str(LINE_AGENT / "start.py")])
    flags = ["--target", "mine", "--entrypoint", agent, "--only", "stats.forgotten", "--directory", "run"]
    outcome = wipecheck(*flags, env={"PYTHONPATH": tmp_path})
    assert (outcome.status, outcome.statuses["stats.forgotten"]) == expected, outcome.stdout
