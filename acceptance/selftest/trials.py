"""Runs the harness many times at once, each run in a process of its own, and reads back each report."""

import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from .. import cli
from ..core.report import Report
from ..core.text import last_line
from ..runner import execute as _loaded_once_for_all_runs  # noqa: F401
from .catalogue import Defect, RunKind

_FLAGS: dict[RunKind, list[str]] = {
    "deletion": [],
    "exit-summary": ["--exit-summary"],
    "faults": ["--faults"],
    "crashes": ["--crashes"],
    "explore": ["--explore=240", "--seed=1", "--jobs=4"],
    "upgrade": [],
}


@dataclass
class Trial:
    """One run of the harness: against a defect, a harmless variant, or the nameless clean stand-in."""

    defect: Defect
    only: Sequence[str] = ()
    report: Report | None = None
    # The last thing it said, which explains a missing report.
    complaint: str = ""

    @property
    def name(self) -> str:
        defect = self.defect
        return f"{Path(defect.file).stem or defect.target}-{defect.name or f'clean-{defect.run}'}"


def plan_trials(defects: Sequence[Defect], *, whole: bool) -> list[Trial]:
    """The clean runs come first, as the longest. Unless `whole`, they cover only the defects' checks."""
    groups: dict[tuple[str, ...], list[Defect]] = {}
    for defect in (defect for defect in defects if defect.expected):
        groups.setdefault((defect.target, defect.file, defect.run), []).append(defect)
    clean = []
    for alike in groups.values():
        unplanted = {"name": "", "expected": "", "strict": any(defect.strict for defect in alike)}
        checks = [] if whole else sorted({defect.expected for defect in alike})
        clean.append(Trial(alike[0].model_copy(update=unplanted), checks))
    return clean + [Trial(defect, [defect.expected] if defect.expected else []) for defect in defects]


def run_trials(
    trials: Sequence[Trial], folder: Path, jobs: int, variables: Collection[str]
) -> Generator[Trial, None, None]:
    """Gives each trial as it ends. Closing the generator ends the rest.

    The runs are forks of this process, since loading the harness is a quarter of a short run's work.
    """
    queued = deque(trials)
    running: dict[BaseProcess, Trial] = {}
    try:
        while queued or running:
            while queued and len(running) < jobs:
                arguments = (queued[0], folder / queued[0].name, variables)
                started = multiprocessing.get_context("fork").Process(target=_be_the_harness, args=arguments)
                started.start()
                running[started] = queued.popleft()
            # The run's own forks can hold its sentinel open, hence the timeout.
            wait([process.sentinel for process in running], timeout=1)
            for process in [process for process in running if not process.is_alive()]:
                trial = running.pop(process)
                process.close()
                yield _read_outcome(trial, folder / trial.name)
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.join()


def _be_the_harness(trial: Trial, folder: Path, variables: Collection[str]) -> None:
    # Ctrl-C then reaches it only once, through `terminate`, so it can tidy up undisturbed.
    os.setsid()
    folder.mkdir()
    with (folder / "output.txt").open("w") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    # The user may have left a defect switched on.
    for variable in variables:
        os.environ.pop(variable, None)
    if (defect := trial.defect).name:
        os.environ[defect.variable] = defect.name
    sys.argv[1:] = [*defect.target_flags, f"--directory={folder / 'run'}", "--jobs=1"]
    sys.argv += ["--strict"] * defect.strict
    if defect.replay:
        sys.argv.append(f"--replay={files('wipecheck.fixtures') / defect.replay}")
    else:
        sys.argv += [*_FLAGS[defect.run], *(f"--only={check}" for check in trial.only)]
    cli.main()


def _read_outcome(trial: Trial, folder: Path) -> Trial:
    if (report := folder / "run" / "report.json").exists():
        trial.report = Report.model_validate_json(report.read_bytes())
    else:
        trial.complaint = last_line((folder / "output.txt").read_text(errors="replace"))
    return trial
