"""`report.json`. Every other form of the results is drawn from it and from the evidence."""

from pydantic import BaseModel

from ..checks.check import Finding, Status
from ..checks.judge import Verdict
from ..errors import ExitStatus
from ..evidence.observations import Unread
from ..run.manifest import Isolation, TargetFacts

FORMAT = 1


class CheckResult(BaseModel):
    id: str
    status: Status
    detail: str
    expected: str
    # Lines of evidence/events.jsonl that the check read.
    evidence: list[int]


class LeftoverId(BaseModel):
    id: str
    session: str
    path: str
    location: str


class StepTime(BaseModel):
    name: str
    seconds: float
    outcome: str


class Stop(BaseModel):
    reason: str
    screen: str


class Report(BaseModel):
    title: str
    format: int = FORMAT
    target: TargetFacts
    verdict: Verdict
    checks: list[CheckResult]
    findings: list[Finding]
    leftover_ids: list[LeftoverId]
    unreadable: list[Unread]
    stopped: Stop | None
    notes: list[str]
    isolation: Isolation
    directory: str
    # Repeats the run, in a new directory.
    command: str
    steps: list[StepTime]
    seconds: float
    # The part of `seconds` spent waiting for the product.
    waited_seconds: float

    @property
    def exit_status(self) -> ExitStatus:
        return {"pass": ExitStatus.PASSED, "fail": ExitStatus.FAILED, "unknown": ExitStatus.UNKNOWN}[
            self.verdict
        ]
