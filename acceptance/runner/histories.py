"""Plays generated histories, each as a run of its own in a fork of this process.

A fork has the harness loaded already, and gets its own sandbox, view, network and scanner.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from pydantic import BaseModel

from ..core.background import defer, interrupted
from ..core.errors import DiskFull, WipecheckError, is_disk_full, sentence_for
from ..core.generated import HISTORIES_FOLDER, Breach, Steps, replaying
from ..core.manifest import MAIN, Manifest
from ..core.report import Report
from ..engine.sandboxes import play_all
from ..host.directory import RunDirectory
from ..host.disk import is_full, remove
from ..host.isolation import isolated, uninterrupted
from ..host.linux.namespaces import libc
from ..host.run import Run
from ..oracle.build import build_report
from ..oracle.explored import breaches_in, checks_for
from ..oracle.known.file import KnownEntry
from ..report.files import report_files
from ..suites.generated import Repertoire, cases_for
from .conclude import conclude
from .planning import player_for
from .registry import load_target

_OUTCOME_FILE = "outcome.json"
_SET_PARENT_DEATH_SIGNAL = 1
_LONGEST_TEARDOWN = 60


class HistoryResult(BaseModel):
    failing: list[Breach] = []
    tolerated: list[Breach] = []
    # Why it was not seen to its end.
    doubt: str = ""


@dataclass
class Played:
    steps: Steps
    folder: Path
    outcome: HistoryResult = field(default_factory=HistoryResult)


class Histories:
    def __init__(self, run: Run, repertoire: Repertoire, known: Sequence[KnownEntry], jobs: int) -> None:
        self._run, self._repertoire, self._known, self._jobs = run, repertoire, known, jobs
        self._numbers = count(1)
        self.folder = run.directory.path / HISTORIES_FOLDER
        # A thread that is still compiling could leave a lock held in each fork.
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()

    def play(self, histories: Iterable[Steps]) -> Generator[Played, None, None]:
        """Several at once, but given back in order. Closing the generator ends the rest."""
        waiting, started = iter(histories), deque[tuple[BaseProcess, Played]]()
        try:
            while True:
                running = [process.sentinel for process, _ in started if process.is_alive()]
                if started and not started[0][0].is_alive():
                    process, played = started.popleft()
                    process.close()
                    yield _with_outcome(played)
                elif len(running) < self._jobs and (steps := next(waiting, None)):
                    played = Played(steps, self.folder / str(next(self._numbers)))
                    process = multiprocessing.get_context("fork").Process(
                        target=self._be_a_run, args=[played]
                    )
                    with uninterrupted():
                        process.start()
                        started.append((process, played))
                elif started:
                    # The run's own forks can hold its sentinel open, hence the timeout.
                    wait(running, timeout=0.5)
                else:
                    return
        finally:
            with uninterrupted():
                for process, _ in started:
                    process.terminate()
                for process, played in started:
                    process.join(_LONGEST_TEARDOWN)
                    process.kill()
                    process.join()
                    remove(played.folder)

    def _be_a_run(self, played: Played) -> None:
        # Ctrl-C then reaches it only once, through `terminate`, so it can tidy up undisturbed.
        os.setsid()
        # It ends at its next wait. An exception at any other point could leave a lock held.
        signal.signal(signal.SIGTERM, lambda *_: defer(WipecheckError("It was called off.")))
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if sys.platform == "linux":
            libc("prctl", _SET_PARENT_DEATH_SIGNAL, int(signal.SIGTERM), 0, 0, 0)
        interrupted.clear()
        try:
            outcome = self._judge(played)
        except Exception as error:
            outcome = HistoryResult(doubt=sentence_for(DiskFull() if is_disk_full(error) else error))
        (played.folder / _OUTCOME_FILE).write_text(outcome.model_dump_json(), encoding="utf-8")

    def _judge(self, played: Played) -> HistoryResult:
        main = self._run.manifest
        options = replaying(main.options, self._run.directory.path)
        manifest = Manifest(target=main.target, options=options, capabilities=main.capabilities)
        if main.isolation.private_temp:
            # No history can see another's files, so they can share markers, and with those the matcher.
            manifest.seed = main.seed
        run = Run(RunDirectory.create(played.folder, main.target.name, manifest), manifest)
        player = player_for(run, MAIN, load_target(options))
        with isolated(run, offline=True):
            play_all([(player, cases_for(played.steps, self._repertoire))], jobs=1)
        conclude(run, [player])
        history, checks = run.history(), checks_for(played.steps, self._repertoire.capabilities)
        report = build_report(history, checks, played.folder, self._known).redacted(run.secrets.redact)
        outcome = HistoryResult(doubt=_doubt(report))
        for breach, fails in breaches_in(report, history):
            (outcome.failing if fails else outcome.tolerated).append(breach)
        for name, text in (
            report_files(report, history, run.secrets.redact) if report.verdict != "pass" else ()
        ):
            run.directory.write(name, text)
        return outcome


def _doubt(report: Report) -> str:
    """A check that failed for an excused cause may have had doubts too."""
    if report.stopped:
        return report.stopped.reason
    unsure = [check for check in report.checks if not check.conclusive and check.status != "skip"]
    unsure.sort(key=lambda check: check.status != "unknown")
    return f"{unsure[0].id} was not seen to its end. {unsure[0].summary}" if unsure else ""


def _with_outcome(played: Played) -> Played:
    if is_full(played.folder.parent.parent):
        raise DiskFull
    try:
        played.outcome = HistoryResult.model_validate_json((played.folder / _OUTCOME_FILE).read_bytes())
        (played.folder / _OUTCOME_FILE).unlink()
    except (OSError, ValueError):
        played.outcome = HistoryResult(doubt="Its process ended with no result.")
    return played
