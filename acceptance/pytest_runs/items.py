"""A collector for each target and run, and in it an item for each check."""

import shlex
from collections.abc import Iterator
from contextlib import chdir
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import pytest

from ..commands.run import command, options_from
from ..core.errors import UsageError
from ..pytest_plugin import CHANNEL, SNAPSHOT_UPDATE, Runs
from ..runner.planning import plan_of
from ..runner.registry import load_target
from ..runner.release import for_its_release
from .broker import broker_of
from .launch import RED, Job, JobResult, launch, lost

_OURS = ("directory", "verifying", "cleanup", "pause_before_delete")


def collect(parent: pytest.Collector, name: str, declared: Runs) -> list[pytest.Collector]:
    if isinstance(declared.targets, str) or not declared.targets or not declared.runs:
        raise parent.CollectError(f'{name} needs a list of targets, such as ["codex"], and at least one run.')
    return [
        RunCollector.from_parent(parent, name=f"{name}-{target}-{run}", target=target, flags=flags)
        for target in dict.fromkeys(declared.targets)
        for run, flags in declared.runs.items()
    ]


class RunCollector(pytest.Collector):
    def __init__(self, *, target: str, flags: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        update = [SNAPSHOT_UPDATE] if self.config.getoption(SNAPSHOT_UPDATE, False) else []
        self.job = Job(self.nodeid, (*shlex.split(flags), *update, "--target", target), self.path.parent)

    def collect(self) -> Iterator[pytest.Item]:
        try:
            with chdir(self.job.folder):
                flags = command.make_context("wipecheck", list(self.job.arguments)).params
                if any(flags[name] for name in _OURS):
                    raise UsageError("Leave out --directory, --verify, --cleanup and --pause-before-delete.")
                options = options_from(flags)
                checks = plan_of(for_its_release(load_target(options)), options).checks
        except UsageError as error:
            raise self.CollectError(f"{self.name}: {error}") from None
        except click.ClickException as error:
            raise self.CollectError(f"{self.name}: {error.format_message()}") from None
        self._ids = [check.id for check in checks]
        return (CheckItem.from_parent(self, name=id, run=self) for id in self._ids)

    def teardown(self) -> None:
        """A violation that none of the run's checks claims has no item, so it is an error after the last."""
        checks = self.outcome["checks"] if "outcome" in vars(self) else {}
        red = {id: result for id, result in checks.items() if result[0] in RED and id not in self._ids}
        lines = [
            f"{status} {id}, which has no item of its own:\n{text}" for id, (status, text) in red.items()
        ]
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)

    @cached_property
    def outcome(self) -> JobResult:
        jobs = {item.run.job.key: item.run.job for item in self.session.items if isinstance(item, CheckItem)}
        channel = getattr(self.config, "workerinput", {}).get(CHANNEL)
        line = channel or _OwnLine(self.config)
        while True:
            line.send(("want", self.job.key, list(jobs)))
            kind, content = line.receive()
            if kind == "outcome":
                outcome: JobResult = content
                return outcome
            # Others wait for it, so it is reported however it ends.
            made = lost("The run was interrupted, or could not be started.")
            try:
                made = launch(jobs[content])
            finally:
                line.send(("made", content, made))


class _OwnLine:
    """Takes the place of the channel to the controller, where this process is the only one."""

    def __init__(self, config: pytest.Config) -> None:
        self._broker = broker_of(config)
        self._replies: list[tuple[str, Any]] = []

    def send(self, message: tuple[Any, ...]) -> None:
        self._broker.hear("main", message, self._replies.append)

    def receive(self) -> tuple[str, Any]:
        return self._replies.pop()


class CheckItem(pytest.Item):
    def __init__(self, *, run: RunCollector, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.run = run

    def setup(self) -> None:
        """What fails here is an error to pytest, which keeps unknown apart from a product's failure."""
        status, text = self._result()
        if status == "unknown":
            pytest.fail(f"unknown: {text}", pytrace=False)

    def runtest(self) -> None:
        status, text = self._result()
        if status == "skip":
            pytest.skip(text)
        elif status == "warn":
            pytest.xfail(text)
        elif status != "pass":
            pytest.fail(text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.run.name} {self.name}"

    def _result(self) -> tuple[str, str]:
        outcome = self.run.outcome
        if outcome["error"]:
            return "unknown", outcome["error"]
        return outcome["checks"].get(self.name, ("unknown", "The run's report does not have this check."))
