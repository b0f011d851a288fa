"""Turns a judgement into a status, in the light of --strict, --require and the known file."""

from collections.abc import Iterator, Sequence

from ..core.normalize import Normalizer
from ..core.options import Options
from ..core.report import CheckResult, Problem, ReportedFinding
from ..core.text import counted, listed
from ..core.verdicts import Check, Finding, Status, Violation
from .judge import Judgement
from .known.match import Known


def result_of(
    check: Check, judgement: Judgement, options: Options, known: Known, normalizer: Normalizer
) -> tuple[CheckResult, list[ReportedFinding]]:
    def fails(violation: Violation) -> bool:
        return violation.severity == "fail" or (violation.severity == "tolerated" and options.strict)

    violations = judgement.violations
    findings = [_reported(v.finding, check, normalizer, fatal=fails(v)) for v in violations if v.finding]
    causes = dict.fromkeys(v.text for v in violations if fails(v) and not v.finding)
    problems = [Problem(text=text, general=normalizer.sentence(text)) for text in causes]
    known.accept_problems(check.id, problems)
    known.accept_findings(check.id, findings)
    failed = any(not p.accepted for p in problems) or any(f.fatal and not f.accepted for f in findings)
    status = _status(judgement, failed=failed, required=check.id in options.require)
    result = CheckResult(
        id=check.id,
        status=status,
        detail=_detail(judgement, status, problems, findings),
        expected=check.expected,
        evidence=sorted(judgement.lines),
        problems=problems,
        conclusive=not judgement.doubts and status not in ("unknown", "skip"),
        skip=judgement.skip.cause if judgement.skip and status == "skip" else None,
    )
    return result, findings


def _status(judgement: Judgement, *, failed: bool, required: bool) -> Status:
    if failed:
        return "fail"
    if judgement.doubts:
        return "unknown"
    if judgement.violations:
        return "warn"
    if judgement.passes:
        return "pass"
    return "unknown" if required else "skip"


def _detail(
    judgement: Judgement, status: Status, problems: list[Problem], findings: list[ReportedFinding]
) -> str:
    violations, doubts = judgement.violations, judgement.doubts
    if not (violations or doubts or judgement.passes) and judgement.skip:
        return judgement.skip.reason + " It is required, by --require." * (status == "unknown")
    parts = [
        *(doubts if status == "unknown" else []),
        *(violation.heading for violation in violations if violation.heading),
        *_places(findings),
        *(violation.text for violation in violations if not violation.finding),
    ] or judgement.passes
    if reasons := list(dict.fromkeys(each.accepted for each in (*problems, *findings) if each.accepted)):
        new = [problem.text for problem in problems if not problem.accepted]
        new += [f"{counted(count, 'finding')}."] if (count := sum(not f.accepted for f in findings)) else []
        parts = [*parts, " ".join(["Not known:", *new] if new else ["Known:", *reasons])]
    return ("\n" if len(problems) > 2 or any("\n" in part for part in parts) else " ").join(
        dict.fromkeys(parts)
    )


def _places(findings: Sequence[ReportedFinding]) -> Iterator[str]:
    leaks = [finding for finding in findings if not finding.tolerated]
    for kind, how in (("live", "still"), ("recoverable", "recoverable")):
        if paths := list(dict.fromkeys(f.path for f in leaks or findings if f.kind == kind)):
            yield f"Deleted text is {how} in {counted(len(paths), 'file')}: {listed(paths, 3)}."
    yield from () if leaks else (finding.tolerated for finding in findings)


def _reported(finding: Finding, check: Check, normalizer: Normalizer, *, fatal: bool) -> ReportedFinding:
    path, location, channel = normalizer.finding(finding)
    writer = finding.written_by and normalizer.command_line(finding.written_by)
    fields = finding.model_copy(update={"check": check.id, "written_by": writer}).model_dump()
    fields["fatal"] = fatal
    return ReportedFinding(**fields, general_path=path, general_location=location, general_channel=channel)
