"""What the trials showed: which check caught which defect, and whether the clean stand-in passed."""

from collections.abc import Sequence

from pydantic import BaseModel

from ..core.errors import ExitStatus
from ..core.verdicts import Verdict, verdict
from .trials import Trial


class DefectResult(BaseModel):
    name: str
    expected: str
    failed: list[str]
    caught: bool
    target: str
    description: str
    # What the expected check said.
    detail: str


class Results(BaseModel):
    defects: list[DefectResult]
    clean: Verdict
    # What kept the clean stand-in from passing.
    alarms: list[str]
    # Checks that passed on a clean stand-in, and that no defect is meant for.
    unproven: list[str]
    # Targets that are not installed, each with the reason.
    left_out: dict[str, str]

    @property
    def exit_status(self) -> ExitStatus:
        if self.clean == "fail" or not all(defect.caught for defect in self.defects):
            return ExitStatus.FAILED
        return ExitStatus.PASSED if self.clean == "pass" else ExitStatus.UNKNOWN


def defect_result(trial: Trial) -> DefectResult:
    expected, checks = trial.defect.expected, trial.report.checks if trial.report else []
    failed = [check.id for check in checks if check.status == "fail"]
    # This check cannot fail. It is also unknown in a run that stopped early, which catches nothing.
    unknown = [check.id for check in checks if check.status == "unknown"]
    if "markers.planted" in unknown and trial.report and not trial.report.stopped:
        failed.insert(0, "markers.planted")
    said = [f"{check.status}: {check.detail}" for check in checks if check.id == expected]
    return DefectResult(
        name=trial.defect.name,
        expected=expected,
        failed=failed,
        caught=expected in failed,
        target=trial.defect.target,
        description=trial.defect.description,
        detail=" ".join([*(said or [f"no result: {trial.complaint}"]), *_stop(trial)]),
    )


def clean_verdict(trial: Trial) -> Verdict:
    return trial.report.verdict if trial.report else "unknown"


def as_expected(trial: Trial) -> bool:
    return defect_result(trial).caught if trial.defect.expected else clean_verdict(trial) == "pass"


def gather(trials: Sequence[Trial], left_out: dict[str, str], *, whole: bool) -> Results:
    defects = [defect_result(trial) for trial in trials if trial.defect.expected]
    clean = [trial for trial in trials if not trial.defect.expected]
    checks = [(trial, check) for trial in clean if trial.report for check in trial.report.checks]
    alarms = [
        f"{trial.name}: {check.id} gave {check.status}: {check.detail}"
        for trial, check in checks
        if check.status in ("fail", "unknown")
    ]
    alarms += [f"{trial.name}: {reason}" for trial in clean for reason in _stop(trial)]
    alarms += [f"{trial.name}: no report: {trial.complaint}" for trial in clean if not trial.report]
    passed = {check.id for _, check in checks if check.status == "pass" and whole}
    return Results(
        defects=defects,
        clean=verdict(clean_verdict(trial) for trial in clean),
        alarms=alarms,
        unproven=sorted(passed - {defect.expected for defect in defects}),
        left_out=left_out,
    )


def _stop(trial: Trial) -> list[str]:
    return (
        [f"The run stopped. {trial.report.stopped.reason}"] if trial.report and trial.report.stopped else []
    )
