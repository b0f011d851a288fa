"""Lives in the process that the user started: hands each run out once, and keeps its reports.

A worker sends ("want", key, other keys), and hears ("run", key) or ("outcome", outcome). While the run
that it wants is under way elsewhere, it is handed another, so runs spread however the items do.
"""

import json
import re
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from ..core.report import Report
from ..host.directory import DEFAULT_PARENT, new_dated_folder
from ..report.page.render import as_overview
from .launch import JobResult, lost

Send = Callable[[tuple[str, Any]], None]
# With `--dist each` a run belongs to one worker, whose name comes first. Otherwise that is empty.
_Key = tuple[str, str]


class Broker:
    def __init__(self, config: pytest.Config) -> None:
        self._parent = config.invocation_params.dir / DEFAULT_PARENT
        self._each = config.getoption("dist", "no") == "each"
        self._folder: Path | None = None
        # Each worker's messages arrive on a thread of their own.
        self._lock = threading.Lock()
        self._makers: dict[_Key, str] = {}
        self._outcomes: dict[_Key, JobResult] = {}
        self._waiting: dict[str, tuple[_Key, Send]] = {}
        self._summary: list[str] = []
        # By the name of each run's folder. None is a run that left no result.
        self._reports: dict[str, Report | None] = {}

    def hear(self, worker: str, message: Sequence[Any] | None, send: Send) -> None:
        """None means that the worker has gone."""
        scope = worker if self._each else ""
        with self._lock:
            match message:
                case ("want", key, others):
                    self._answer(worker, (scope, key), [(scope, other) for other in others], send)
                case ("made", key, outcome):
                    self._finish((scope, key), outcome)
                case None:
                    self._waiting.pop(worker, None)
                    for its in [k for k, maker in self._makers.items() if maker == worker]:
                        if its not in self._outcomes:
                            self._finish(its, lost(f"The worker {worker} went down during this run."))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("wipecheck")
        for line in self._summary:
            terminalreporter.line(line)
        if self._folder and len(self._reports) > 1:
            terminalreporter.line(f"Overview: {self._folder / 'index.html'}")

    def _answer(self, worker: str, wanted: _Key, others: list[_Key], send: Send) -> None:
        if wanted in self._outcomes:
            send(("outcome", self._outcomes[wanted]))
        elif free := next((key for key in (wanted, *others) if key not in self._makers), None):
            self._makers[free] = worker
            send(("run", free[1]))
        else:
            self._waiting[worker] = (wanted, send)

    def _finish(self, key: _Key, outcome: JobResult) -> None:
        self._summary.append(outcome["headline"])
        try:
            folder = self._save(key, outcome["files"])
            self._summary += [f"  {folder / 'report.html'}"] * bool(outcome["files"])
            self._reports[folder.name] = _report_of(outcome)
            (folder.parent / "index.html").write_text(as_overview(self._reports), encoding="utf-8")
        except OSError as error:
            outcome = lost(f"Cannot save the reports in {self._parent}: {error.strerror}.")
        self._outcomes[key] = outcome | {"files": {}}
        for worker, (wanted, send) in list(self._waiting.items()):
            if wanted == key:
                del self._waiting[worker]
                # That worker may have gone down this very moment.
                with suppress(OSError):
                    send(("outcome", self._outcomes[key]))

    def _save(self, key: _Key, files: dict[str, bytes]) -> Path:
        if self._folder is None:
            self._folder = new_dated_folder(self._parent, "pytest")
        name = re.sub(r"[^\w.]+", "-", f"{key[1].rpartition('::')[2]} {key[0]}").strip("-.")
        folder = self._folder / name
        if name in self._reports:
            folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._folder))
        for relative, content in files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        return folder


def _report_of(outcome: JobResult) -> Report | None:
    return Report.model_validate(json.loads(outcome["files"]["report.json"])) if outcome["checks"] else None


_KEY = pytest.StashKey[Broker]()
_CREATING = threading.Lock()


def broker_of(config: pytest.Config) -> Broker:
    with _CREATING:
        if _KEY not in config.stash:
            config.stash[_KEY] = Broker(config)
            config.pluginmanager.register(config.stash[_KEY])
        return config.stash[_KEY]
