"""Starts the bundled stand-ins, which the rest of this folder cannot tell from the real ones."""

import compileall
import os
import sys
from importlib.resources import files
from pathlib import Path

import tomli_w

from ...tools import SERVICE_FOLDER, Host, Process, free_port

CLIENT = [sys.executable, "-P", "-m", "wipecheck.fixtures.mind.client"]
_SERVICE = [sys.executable, "-P", "-m", "wipecheck.fixtures.mind.service"]


def settings(run: Host) -> dict[str, str]:
    """The stand-in's own variables are passed on unread, so the harness never knows of a planted defect."""
    passed = {name: value for name, value in os.environ.items() if name.startswith("MIND_STANDIN_")}
    return {**passed, "MIND_STANDIN_USER_HOME": str(run.decoy)}


def write_decoy(run: Host, key: str) -> Path:
    """A user's configuration with a fake key, so that the real one is never opened."""
    run.model.key = key
    provider = {
        "name": "Scripted",
        "kind": "openai_compatible",
        "model": "scripted-model",
        "route": "responses",
    }
    provider |= {"base_url": f"{run.model.url}/v1", "api_key": run.model.key}
    run.decoy.mkdir(parents=True, exist_ok=True)
    path = run.decoy / "config.toml"
    path.unlink(missing_ok=True)
    path.write_text(tomli_w.dumps({"model_provider": "scripted", "model_providers": {"scripted": provider}}))
    return path


class StandinService:
    """It keeps its address over restarts, since the proxy stands in front of that."""

    def __init__(self, run: Host, environment: dict[str, str]) -> None:
        self._run = run
        self._environment = environment
        self._process: Process | None = None
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        # In a checkout, the stand-in's own bytecode would land in outside/, anew in each sandbox.
        if not run.name:
            compileall.compile_dir(str(files("wipecheck.fixtures") / "mind"), quiet=2)

    def start(self) -> None:
        if self._process and self._process.alive:
            return
        state = self._run.sandbox.inside(self._run.sandbox.path / SERVICE_FOLDER)
        command = [*_SERVICE, "--port", str(self._port), "--state", str(state)]
        self._process = self._run.sandbox.spawn(command, self._environment)
        self._process.wait_for("listening on ", "the stand-in service to listen")

    def stop(self) -> None:
        if self._process:
            self._process.stop()
