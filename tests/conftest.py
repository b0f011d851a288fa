"""Runs the real command in a process of its own, and builds histories for rules without any."""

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

import psutil
import pytest
from hypothesis import settings

from wipecheck.core.capabilities import Capabilities
from wipecheck.core.events import (
    Answer,
    DeleteAnswered,
    DeleteStarted,
    Match,
    Record,
    Scanned,
    StepEnded,
    Watched,
)
from wipecheck.core.history import History
from wipecheck.core.manifest import Manifest, Session, TargetFacts
from wipecheck.core.options import Options
from wipecheck.host.directory import RunDirectory
from wipecheck.host.recorder import Recorder
from wipecheck.host.run import Run
from wipecheck.host.waiting import wait_until
from wipecheck.oracle.build import build_report
from wipecheck.oracle.checks import story_checks
from wipecheck.oracle.known.file import read_known
from wipecheck.report.files import report_files

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TIMEOUT = 900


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

        return wait_until(held, what, TIMEOUT)

    def wait_for_pause(self):
        self.wait(lambda: "ready_for_database_verification" in self._logs[0].read_text(), "the pause")
        return self

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        status = self.process.wait(TIMEOUT)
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
def history_of():
    def build(sessions, *events, verifying=False, **facts):
        recorder = Recorder(None, redact=str)
        for event in events:
            recorder.record(event.model_copy())
        manifest = Manifest(target=TargetFacts(name="toy"), sessions=sessions, **facts)
        return History(manifest, recorder.entries, verifying=verifying)

    return build


@pytest.fixture(scope="session")
def results_of(tmp_path_factory):
    """Judges a history, and gives each check's result by its id."""

    def judge(history, *checks):
        return {
            result.id: result
            for result in build_report(history, checks, tmp_path_factory.getbasetemp()).checks
        }

    return judge


@pytest.fixture
def toy_run(tmp_path_factory):
    """Judges and reports a made-up deletion with the real rules and writers, and no process."""

    def build(left=(), *events, known="", checks=(), strict=False, unreadable=(), files=None, **facts):
        directory = RunDirectory.create(tmp_path_factory.mktemp("toy") / "run", "toy")
        root = Session(role="root", name="root", ids=[str(uuid.uuid4())], deleted=True)
        options = Options(strict=strict, entrypoint=facts.pop("entrypoint", []))
        target = TargetFacts(**{"name": "toy"} | facts)
        run = Run(
            directory, Manifest(target=target, sessions=[root], options=options, capabilities=Capabilities())
        )
        root.markers = {channel: run.markers.take() for channel in ("prompt", "reply", "tool")}
        run.secrets.add("sk-borrowed-0123456789", "a key")
        directory.save_manifest(run.manifest)

        def seen(channel, path, location="line 1", kind="live"):
            path = path.replace("{id}", root.id)
            return Match(marker=root.markers[channel], path=path, location=location, kind=kind)

        for name, content in (files or {}).items():
            (directory.evidence / name).write_bytes(content)
        stored = [seen(channel, "home/sessions/{id}.jsonl") for channel in root.markers]
        for event in [
            Scanned(when="before", matches=stored, records=[Record(session="root", path="home")]),
            DeleteStarted(session="root", way="menu", planted=run.manifest.markers()),
            DeleteAnswered(session="root", answer=Answer(kind="deleted", text="Deleted.")),
            Watched(quiet=True),
            Scanned(
                when="after",
                matches=[seen(*place) for place in left],
                records=[],
                unreadable=list(unreadable),
            ),
            *events,
            StepEnded(name="delete the root", seconds=1, outcome="done"),
        ]:
            run.recorder.record(event.model_copy(update={"step": "delete the root"}))
        (path := directory.path.with_name("known.toml")).write_text(known)
        on_disk = story_checks("local.gone", "residue.live", "residue.recoverable")
        report = build_report(run.history(), [*on_disk, *checks], directory.path, read_known(path))
        for name, text in report_files(
            report.redacted(run.secrets.redact), run.history(), run.secrets.redact
        ):
            directory.write(name, text)
        return report

    return build
