"""Runs the real command in a process of its own, and builds evidence for checks without any."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import settings

from wipecheck.checks.residue import residue_checks
from wipecheck.core.events import Answer, DeleteAnswered, DeleteStarted, Match, Record, Scanned
from wipecheck.core.history import History, Recorder
from wipecheck.core.manifest import Manifest, Session, TargetFacts, new_marker
from wipecheck.core.options import Options
from wipecheck.host.directory import RunDirectory
from wipecheck.host.waiting import wait_until
from wipecheck.oracle.build import build_report
from wipecheck.oracle.known.file import read_known
from wipecheck.report.files import write_reports

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PATIENCE = 900


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    directory: Path | None

    def load(self, name):
        return json.loads((self.directory / name).read_text())

    @property
    def report(self):
        return self.load("report.json")

    @property
    def facts(self):
        return self.load("facts.json")

    @property
    def statuses(self):
        return {check["id"]: check["status"] for check in self.report["checks"]}


class Running:
    def __init__(self, arguments, env, cwd):
        arguments = [str(argument) for argument in arguments]
        named = arguments.index("--directory") + 1 if "--directory" in arguments else None
        self.directory = Path(cwd, arguments[named]) if named else None
        self._logs = [Path(tempfile.mkstemp(dir=cwd, suffix=".log")[1]) for _ in range(2)]
        with self._logs[0].open("w") as stdout, self._logs[1].open("w") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "wipecheck", *arguments],
                env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

    def wait(self, condition, what):
        def held():
            ended = self.process.poll() is not None
            found = condition()
            assert found or not ended, f"It ended before {what}: {self.finish()}"
            return found

        return wait_until(held, what, PATIENCE)

    def wait_for_pause(self):
        self.wait(lambda: "ready_for_database_verification" in self._logs[0].read_text(), "the pause")
        return self

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        status = self.process.wait(PATIENCE)
        return Outcome(status, *(log.read_text() for log in self._logs), self.directory)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.finish()


class Command:
    """Call it to run wipecheck to its end; `start` leaves it running."""

    def __init__(self, folders):
        self._folders = folders
        self.started = []

    def start(self, *arguments, env=None, cwd=None):
        self.started.append(Running(arguments, env, cwd or self._folders.mktemp("cwd")))
        return self.started[-1]

    def __call__(self, *arguments, env=None, cwd=None):
        return self.start(*arguments, env=env, cwd=cwd).finish()


@pytest.fixture(scope="module")
def wipecheck(tmp_path_factory):
    command = Command(tmp_path_factory)
    yield command
    for running in command.started:
        running.process.kill()
        running.process.wait()


@pytest.fixture(scope="session")
def need():
    def program(name):
        if found := shutil.which(name):
            return found
        reason = f"{name} is not installed; `wipecheck targets` and .ci/run show how to install it"
        return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)

    return program


@pytest.fixture(scope="session")
def evidence_of():
    def build(sessions, *observations, verifying=False, **facts):
        recorder = Recorder(None, redact=str)
        for observation in observations:
            recorder.record(observation.model_copy())
        manifest = Manifest(target=TargetFacts(name="toy"), sessions=sessions, **facts)
        return History(manifest, recorder.events, verifying=verifying)

    return build


@pytest.fixture
def toy_run(tmp_path_factory):
    """Judges and reports a made-up deletion with the real checks and writers, and no process."""

    def build(left=(), *observations, known="", checks=(), strict=False, unreadable=(), files=None, **facts):
        directory = RunDirectory.create(tmp_path_factory.mktemp("toy") / "run", "toy")
        root = Session(role="root", name="root", ids=[str(uuid.uuid4())], deleted=True)
        root.markers = {channel: new_marker() for channel in ("prompt", "reply", "tool")}
        options = Options(strict=strict, entrypoint=facts.pop("entrypoint", []))
        manifest = Manifest(target=TargetFacts(**{"name": "toy"} | facts), sessions=[root], options=options)
        run = Run(directory, manifest, SimpleNamespace(timeout=1))
        run.secrets.add("sk-borrowed-0123456789", "a key")

        def seen(channel, path, location="line 1", kind="live"):
            path = path.replace("{id}", root.id)
            return Match(marker=root.markers[channel], path=path, location=location, kind=kind)

        for name, content in (files or {}).items():
            (directory.evidence / name).write_bytes(content)
        stored = [seen(channel, "home/sessions/{id}.jsonl") for channel in root.markers]
        with run.step("delete the root"):
            run.record(Scanned(when="before", matches=stored, records=[Record(session="root", path="home")]))
            run.record(DeleteStarted(session="root", way="menu"))
            run.record(DeleteAnswered(session="root", answer=Answer(kind="deleted", text="Deleted.")))
            matches = [seen(*place) for place in left]
            run.record(Scanned(when="after", matches=matches, records=[], unreadable=list(unreadable)))
            for observation in observations:
                run.record(observation)
        (path := directory.path.with_name("known.toml")).write_text(known)
        report = build_report(run, [*residue_checks("root", []), *checks], read_known(path), seconds=1)
        write_reports(run, report)
        return report

    return build
