"""`report.json`. Every other form of the results is drawn from it and from the evidence."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from .capabilities import SkipCause
from .errors import ExitStatus
from .events import Unread
from .manifest import Isolation, TargetFacts
from .places import place_in
from .text import counted
from .verdicts import RUN_STOPPED, Finding, Status, Verdict

FORMAT = 2
_MOST_SEEN = 6
_WORST_FIRST: tuple[Status, ...] = ("fail", "unknown", "warn", "pass", "skip")
_SKIP_KINDS = {None: "", "product_lacks": "product lacks it", "not_described": "not described"}


class Acceptable(BaseModel):
    # A known entry's reason.
    accepted: str = ""
    # A problem of `delete.busy` says the same, so an entry for that one accepts this too.
    repeats: bool = False

    @property
    def needs_entry(self) -> bool:
        return not (self.accepted or self.repeats)


class Problem(Acceptable):
    """One cause of a failure. `general` is the same in every run."""

    text: str
    general: str


class ReportedFinding(Acceptable, Finding):
    general_path: str
    general_location: str
    general_channel: str
    # The main session of its check, where that has the same leak. Format 1 has none.
    general_session: str = ""
    # Unless it is accepted, it fails its check. Otherwise it is a warning.
    fatal: bool = False

    @property
    def general_whose(self) -> str:
        return f"{self.general_session or self.session}.{self.general_channel}"

    @property
    def general_place(self) -> str:
        return place_in(self.general_path, self.general_location)


class CheckResult(BaseModel):
    id: str
    status: Status
    detail: str
    expected: str
    # Lines of evidence/events.jsonl that the check read.
    evidence: list[int]
    # The causes of a failure other than its findings.
    problems: list[Problem]
    # It saw everything, so what it does not name did not occur.
    conclusive: bool
    skip: SkipCause | None = None

    @property
    def label(self) -> str:
        return f"skip ({_SKIP_KINDS[self.skip]})" if self.skip else self.status

    @property
    def summary(self) -> str:
        """The first line of the detail, after the kind of a skip."""
        return f"[{_SKIP_KINDS[self.skip]}] " * bool(self.skip) + self.detail.partition("\n")[0]


class Coverage(BaseModel):
    kind: Literal["channel", "way"]
    name: str
    tested: bool
    # Why it was not tested. Without a `skip`, the target offers it, and the run did not get that far.
    reason: str = ""
    skip: SkipCause | None = None


class LeftoverId(BaseModel):
    id: str
    session: str
    path: str
    location: str


class StepTime(BaseModel):
    name: str
    seconds: float
    outcome: str


class EarlyStop(BaseModel):
    reason: str
    screen: str


class ToldCounterexample(BaseModel):
    """The shortest generated history that broke a rule, in plain words."""

    steps: list[str]
    seen: list[str]
    # How it was found, and how often it came again.
    remarks: list[str]
    # Its own run, relative to this one's directory.
    folder: str
    command: str

    @property
    def lines(self) -> list[str]:
        steps = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        rest = [f"And {len(self.seen) - _MOST_SEEN} more."] * (len(self.seen) > _MOST_SEEN)
        return [*steps, *self.seen[:_MOST_SEEN], *rest, *self.remarks, f"Replay it with: {self.command}"]


class Report(BaseModel):
    title: str
    format: int = FORMAT
    target: TargetFacts
    verdict: Verdict
    # --only left checks out.
    partial: bool = False
    checks: list[CheckResult]
    coverage: list[Coverage] = []
    findings: list[ReportedFinding]
    leftover_ids: list[LeftoverId]
    unreadable: list[Unread]
    stopped: EarlyStop | None
    notes: list[str]
    isolation: Isolation
    directory: str
    # Repeats the run, in a new directory.
    command: str
    steps: list[StepTime]
    seconds: float = 0
    # The part of `seconds` spent waiting for the product.
    waited_seconds: float = 0
    # What a known file lacks to accept this run's failures, as TOML.
    accepting_entries: str = ""
    counterexample: ToldCounterexample | None = None

    def redacted(self, redact: Callable[[str], str]) -> "Report":
        """The history is redacted already, but the command line and the target's version are not."""
        return Report.model_validate(json.loads(redact(json.dumps(self.model_dump(mode="json")))))

    def findings_of(self, check: CheckResult) -> list[ReportedFinding]:
        return [finding for finding in self.findings if finding.check == check.id]

    @property
    def troubles(self) -> list[CheckResult]:
        """The checks with something to explain, worst first."""
        told = [check for check in self.checks if check.detail != RUN_STOPPED]
        return [check for status in _WORST_FIRST[:3] for check in told if check.status == status]

    @property
    def tally(self) -> str:
        counts = Counter(check.status for check in self.checks)
        tally = ", ".join(f"{counts[status]} {status}" for status in _WORST_FIRST if counts[status])
        gaps = sum(not row.tested for row in self.coverage)
        return tally + f"; {gaps} of {len(self.coverage)} channels and ways not tested" * bool(gaps)

    @property
    def outcome(self) -> str:
        return "partial pass" if self.partial and self.verdict == "pass" else self.verdict

    @property
    def tone(self) -> Status:
        """The status whose colour the outcome has. A partial pass is not green."""
        return self.verdict if self.outcome == self.verdict else "skip"

    @property
    def coverage_table(self) -> list[tuple[str, str, str]]:
        """State, names and reason. What was tested comes first, and what shares a reason shares a row."""
        rows: dict[tuple[str, str], list[str]] = {}
        for row in sorted(self.coverage, key=lambda row: (not row.tested, row.skip or "")):
            state = "tested" if row.tested else _SKIP_KINDS[row.skip] or "not tested"
            rows.setdefault((state, row.reason), []).append("delete by " * (row.kind == "way") + row.name)
        return [(state, ", ".join(names), reason) for (state, reason), names in rows.items()]

    @property
    def unexplained_unknown(self) -> str:
        """Why the verdict is unknown, where no check is. A list of the checks alone would look green."""
        if self.verdict != "unknown" or any(check.status == "unknown" for check in self.checks):
            return ""
        return f"The run stopped. {self.stopped.reason}" if self.stopped else "Every check was skipped."

    @property
    def remarks(self) -> list[str]:
        files = len({leftover.path for leftover in self.leftover_ids})
        ids = f"Ids of the deleted sessions remain in {counted(files, 'file')}. That is no failure."
        network = "sealed to loopback" if self.isolation.network_sealed else "not sealed"
        temp = "private and scanned" if self.isolation.private_temp else "shared"
        isolation = f"The network was {network}; the system's temp folders were {temp}."
        return [*([ids] if files else []), isolation, *self.notes]

    @property
    def exit_status(self) -> ExitStatus:
        return {"pass": ExitStatus.PASSED, "fail": ExitStatus.FAILED}.get(self.verdict, ExitStatus.UNKNOWN)
