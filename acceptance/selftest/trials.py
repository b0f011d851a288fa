"""Runs the harness as a user would, in many processes at once, and reads back each report."""

import os
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from ..report.model import Report
from .catalogue import Defect, RunKind

_FLAGS = {"deletion": [], "exit-summary": ["--exit-summary"], "faults": ["--faults"]}


@dataclass
class Trial:
    """One run of the harness: against a defect, or against the clean stand-in."""

    target: str
    run: RunKind
    only: Sequence[str]
    strict: bool
    defect: Defect | None = None
    report: Report | None = None
    # The last thing it said, which explains a missing report.
    complaint: str = ""

    @property
    def name(self) -> str:
        return f"{self.target}-{self.defect.name if self.defect else f'clean-{self.run}'}"


def plan_trials(defects: Sequence[Defect], *, whole: bool) -> list[Trial]:
    """The clean runs come first, as the longest. Unless `whole`, they cover only the defects' checks."""
    clean = []
    for target, run in dict.fromkeys((defect.target, defect.run) for defect in defects):
        alike = [defect for defect in defects if (defect.target, defect.run) == (target, run)]
        checks = [] if whole else sorted({defect.expected for defect in alike})
        clean.append(Trial(target, run, checks, any(defect.strict for defect in alike)))
    return clean + [Trial(each.target, each.run, [each.expected], each.strict, each) for each in defects]


@dataclass
class Runner:
    folder: Path
    environment: Mapping[str, str]
    _children: list[subprocess.Popen[str]] = field(default_factory=list)
    _starting: threading.Lock = field(default_factory=threading.Lock)
    _stopped: bool = False

    def run_all(self, trials: Sequence[Trial], jobs: int) -> Generator[Trial, None, None]:
        """Gives each trial as it ends. Closing the iterator ends the rest."""
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for future in as_completed([pool.submit(self._run, trial) for trial in trials]):
                    yield future.result()
            finally:
                with self._starting:
                    self._stopped = True
                for child in self._children:
                    child.terminate()

    def directory(self, trial: Trial) -> Path:
        return self.folder / trial.name

    def _run(self, trial: Trial) -> Trial:
        directory = self.directory(trial)
        command = [sys.executable, "-P", "-m", "wipecheck", "--target", trial.target]
        command += ["--strict"] if trial.strict else []
        command += [f"--directory={directory}", *_FLAGS[trial.run], *(f"--only={id}" for id in trial.only)]
        planted = {trial.defect.variable: trial.defect.name} if trial.defect else {}
        with self._starting:
            if self._stopped:
                return trial
            child = subprocess.Popen(
                command,
                env={**self.environment, **planted},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                # Ctrl-C reaches it once, through `terminate`, so that it can tidy up undisturbed.
                start_new_session=True,
            )
            self._children.append(child)
        trial.complaint = child.communicate()[1].strip().rpartition("\n")[2]
        if (report := directory / "report.json").exists():
            trial.report = Report.model_validate_json(report.read_bytes())
        return trial


def without_defects(defects: Sequence[Defect]) -> dict[str, str]:
    """The user's environment, but for a defect that they may have left switched on."""
    variables = {defect.variable for defect in defects}
    return {name: value for name, value in os.environ.items() if name not in variables}
