"""What a target file declares to the engine, and a class that extends one."""

from pathlib import Path

import pytest

from wipecheck import Options, TargetFile
from wipecheck.core.capabilities import FEATURES, Skip
from wipecheck.drivers.target_file.target import SHIPPED

MINE = """
from wipecheck import TargetFile, TargetFileConversation


class Chat(TargetFileConversation):
    def draft(self, text):
        self.terminal.type(text)
        self.terminal.wait_for(text)
        self.terminal.type("\\x15")


class Mine(TargetFile):
    file = "mine.toml"
    conversation = Chat
    channels = frozenset({"draft"})

    def version(self):
        return super().version() + "-mine"
"""


@pytest.fixture
def declare(tmp_path, starter):
    def load(top=""):
        (tmp_path / "toy.toml").write_text(f"{top}\n{starter}")
        return TargetFile(Options(), tmp_path / "toy.toml")

    return load


def test_an_absent_key_is_named_and_not_taken_for_a_lack(declare):
    target = declare()
    assert target.capabilities.without("tool") == Skip("The target file has no model.shell.", "not_described")
    assert set(target.hints) == set(FEATURES) - {"replay", "late_reply"}
    assert not target.parallel


def test_the_file_can_say_what_the_product_lacks(declare):
    target = declare('lacks = ["fork", "service"]\nparallel = true')
    lacking = {
        feature for feature in FEATURES if target.capabilities.without(feature).cause == "product_lacks"
    }
    assert lacking == {"fork", "service", "status", "replay"}
    assert target.parallel


def test_the_users_configuration_is_watched_where_a_variable_has_moved_it(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("CODEX_HOME", "/moved")
    watched = TargetFile(Options(), SHIPPED / "codex.toml").user_config()
    assert watched == [Path("/home/someone/.codex/config.toml"), Path("/moved/config.toml")]


@pytest.mark.slow
def test_a_class_extends_the_file_beside_its_module(wipecheck, tmp_path, starter, toy_command):
    (tmp_path / "mine.py").write_text(MINE)
    declared = starter.replace('command = "my-agent"', f"command = {toy_command}")
    (tmp_path / "mine.toml").write_text(
        declared.replace("\ndeleted =", '\nrefused = "re:busy|No such"\ndeleted =')
    )
    (record := tmp_path / "mine-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[wipecheck.targets]\nmine = mine:Mine")
    outcome = wipecheck("--target", "mine", "--directory", "run", env={"PYTHONPATH": tmp_path})
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert outcome.report["target"]["version"] == "1.2.3-mine"
    assert "draft" in next(s for s in outcome.facts["sessions"] if s["name"] == "root")["markers"]
