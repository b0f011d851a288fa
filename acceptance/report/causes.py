"""What there is to fix: one cause for each place that leaks and each kind of problem, across the checks."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from ..core.leaks import Leak, grouped
from ..core.normalize import CASE_PREFIX
from ..core.places import store_of
from ..core.report import CheckResult, Report, ReportedFinding
from ..core.verdicts import Status
from .defects import DefectKind, Facts, defect_of


@dataclass
class Cause:
    status: Status
    title: str
    defect: DefectKind | None = None
    # Why it is only a warning: a known entry's reason, or the product's own.
    excuse: str = ""
    checks: list[CheckResult] = field(default_factory=list)
    findings: list[ReportedFinding] = field(default_factory=list)
    # What was seen, where the cause is no text on disk.
    sentences: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[Leak]:
        return grouped(self.findings, lambda f: (f.path, *f.seen))

    @property
    def places(self) -> list[Leak]:
        return grouped(self.findings, lambda f: (f.path, f.location, f.written_by, f.step, *f.seen))

    @property
    def writes(self) -> list[ReportedFinding]:
        """An example for each program that wrote here. Those that say the most come first."""
        told = [f for f in self.findings if f.written_by or f.step or f.excerpt]
        writers = grouped(told, lambda f: _program(f.written_by or ""))
        return sorted((leak.first for leak in writers), key=lambda f: not f.written_by)


def causes(report: Report, checks: Sequence[CheckResult] | None = None) -> list[Cause]:
    """Those of these checks, or of all that have trouble. Failures come first, and what is excused last."""
    checks = report.troubles if checks is None else checks
    found = [*_on_disk(report, checks), *_others(report, checks)]
    return sorted(found, key=lambda c: (("fail", "unknown", "warn").index(c.status), bool(c.excuse)))


def _on_disk(report: Report, checks: Sequence[CheckResult]) -> Iterator[Cause]:
    ids = {check.id for check in checks}
    records = " ".join(p.text for c in report.checks if c.id.startswith("local.gone") for p in c.problems)
    findings = (finding for finding in report.findings if finding.check in ids)
    for leak in grouped(findings, lambda f: (_store(f), f.kind, f.fatal, f.tolerated, f.accepted)):
        first, its = leak.first, {finding.check for finding in leak.findings}
        yield Cause(
            status="fail" if first.fatal and not first.accepted else "warn",
            title=f"Deleted text is {'still' if first.kind == 'live' else 'recoverable'} in {_store(first)}",
            defect=defect_of([_facts(finding, records) for finding in leak.findings]),
            excuse=f"Known: {first.accepted}" if first.accepted else first.tolerated,
            checks=[check for check in checks if check.id in its],
            findings=leak.findings,
        )


def _store(finding: ReportedFinding) -> str:
    return store_of(finding.general_path, finding.general_location)


def _program(command: str) -> tuple[str, ...]:
    """An interpreter and its script, without the folders and ids that differ between sandboxes."""
    return tuple(word.rpartition("/")[2] for word in command.split()[:2])


def _facts(finding: ReportedFinding, records: str) -> Facts:
    return {
        **finding.model_dump(include={"check", "kind", "role", "channel"}),
        "path": finding.general_path,
        "location": finding.general_location,
        "first_seen": finding.seen[0],
        "in_record": "yes" if CASE_PREFIX.sub("", finding.path) in records else "no",
    }


def _others(report: Report, checks: Sequence[CheckResult]) -> list[Cause]:
    """Problems of one kind are one cause, and so are checks that say the same, such as those of one stall."""
    found: dict[Hashable, Cause] = {}
    for check in checks:
        for cause in _of_check(report, check):
            same = (cause.status, cause.excuse, cause.defect or tuple(cause.sentences))
            merged = found.setdefault(same, cause)
            merged.sentences = list(dict.fromkeys([*merged.sentences, *cause.sentences]))
            if check not in merged.checks:
                merged.checks.append(check)
    return list(found.values())


def _of_check(report: Report, check: CheckResult) -> Iterator[Cause]:
    kinds: dict[tuple[DefectKind | None, str], list[str]] = {}
    for problem in check.problems:
        defect = defect_of([{"check": check.id, "text": problem.text}])
        kinds.setdefault((defect, problem.accepted), []).append(problem.text)
    for (defect, accepted), texts in kinds.items():
        # The detail also has the advice that a rule puts before its problems.
        sentences = [check.detail] if len(kinds) == 1 and not (defect or accepted) else texts
        title, excuse = defect.symptom if defect else check.id, accepted and f"Known: {accepted}"
        yield Cause("warn" if accepted else "fail", title, defect, excuse, sentences=sentences)
    if check.status == "unknown" or not (check.problems or report.findings_of(check)):
        yield Cause(check.status, check.id, sentences=[check.detail])
