import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
import tomli_w

TOY = Path(__file__).with_name("toy.py")


@pytest.fixture(scope="session")
def starter():
    return (files("wipecheck.drivers.target_file") / "starter.toml").read_text()


@pytest.fixture(scope="session")
def toy_command():
    return [sys.executable, "-I", "-S", str(TOY)]


@pytest.fixture(scope="module")
def write_toy(tmp_path_factory, starter, toy_command):
    """Fits the starter file to the toy agent. Tables are merged one level deep; None removes a key."""

    def write(switches, **changes):
        declared = tomllib.loads(starter) | {"command": toy_command, "watch_seconds": 1}
        declared["env"]["TOY"] = switches
        for key, value in changes.items():
            merged = declared.get(key, {}) | value if isinstance(value, dict) else value
            if isinstance(merged, dict):
                merged = {name: item for name, item in merged.items() if item is not None}
            declared[key] = merged
        folder = tmp_path_factory.mktemp("toy")
        (folder / "toy.toml").write_text(tomli_w.dumps({k: v for k, v in declared.items() if v is not None}))
        return folder

    return write


@pytest.fixture(scope="module")
def run_toy(wipecheck, write_toy):
    def run(switches="", *flags, environment=None, **changes):
        folder = write_toy(switches, **changes)
        return wipecheck("--target", "toy.toml", "--directory", "run", *flags, cwd=folder, env=environment)

    return run
