"""Judges a check in the light of the known file.

A failure can hide an unknown or a second failure. So a check with findings is judged again on
evidence without them, and what shows then is never accepted along with them.
"""

from collections.abc import Sequence

from ..checks.check import Check, Finding, Result, Status
from ..checks.judge import RUN_STOPPED, judge
from ..checks.residue import unreadable_in
from ..evidence.log import Event, Evidence
from ..evidence.observations import Look, RunStopped, StepEnded
from ..report.model import CheckResult, Problem, ReportedFinding
from ..report.text import counted
from .general import General
from .match import Known


def assess(
    check: Check, evidence: Evidence, known: Known, general: General, *, strict: bool
) -> tuple[CheckResult, list[ReportedFinding]]:
    def judged_without(findings: Sequence[Finding]) -> Result:
        return judge(check, _without(evidence, findings), strict=strict) if findings else result

    result = judge(check, evidence, strict=strict)
    lines = sorted(evidence.consulted)
    findings = [_reported(finding, check, known, general) for finding in result.findings]
    beneath = judged_without(findings)
    problems = _problems(check, beneath, known, general)
    doubt = _doubt(check, beneath, evidence, lines)
    status, detail = result.status, result.detail
    parts: list[Problem | ReportedFinding] = [*problems, *findings]
    if status in ("fail", "warn") and (reasons := dict.fromkeys(p.accepted for p in parts if p.accepted)):
        if status == "fail":
            rest = judged_without([finding for finding in findings if finding.accepted])
            status = _status(rest, findings, problems, doubt)
        new = [problem.text for problem in problems if not problem.accepted]
        new += [f"{counted(count, 'finding')}."] if (count := sum(not f.accepted for f in findings)) else []
        detail = " ".join([detail, "Not known:", *new] if new else [detail, "Known:", *reasons])
        detail = f"{doubt} {detail}" if status == "unknown" else detail
    checked = CheckResult(
        id=check.id,
        status=status,
        detail=detail,
        expected=check.expected,
        evidence=[] if evidence.verifying else lines,
        problems=problems,
        conclusive=not doubt and status not in ("unknown", "skip"),
    )
    return checked, findings


def _status(rest: Result, findings: list[ReportedFinding], problems: list[Problem], doubt: str) -> Status:
    still_leaks = rest.status == "fail" and rest.findings and not all(f.accepted for f in findings)
    if still_leaks or not all(problem.accepted for problem in problems):
        return "fail"
    return "unknown" if doubt or rest.status == "unknown" else "warn"


def _reported(finding: Finding, check: Check, known: Known, general: General) -> ReportedFinding:
    path, location, channel = general.finding(finding)
    reported = ReportedFinding(
        **finding.model_dump(exclude={"check"}),
        check=check.id,
        general_path=path,
        general_location=location,
        general_channel=channel,
    )
    reported.accepted = known.reason_for_finding(reported)
    return reported


def _problems(check: Check, result: Result, known: Known, general: General) -> list[Problem]:
    if result.status != "fail":
        return []
    texts = result.problems or ([] if result.findings else [result.detail])
    return [
        Problem(text=text, general=form, accepted=known.reason_for_problem(check.id, form, text))
        for form, text in {general.sentence(text): text for text in texts}.items()
    ]


def _doubt(check: Check, result: Result, evidence: Evidence, lines: list[int]) -> str:
    """Why the check may not have seen everything."""
    if result.status != "fail":
        return result.detail if result.status in ("unknown", "skip") else ""
    if not evidence.verifying:
        for step in evidence.all(StepEnded, outcome="stalled"):
            if check.id in step.checks and step.reason:
                return step.reason
        if evidence.all(RunStopped):
            return RUN_STOPPED
    unread = unreadable_in([look for look in evidence.all(Look) if look.line in lines][-1:])
    return unread.detail if unread else ""


def _without(evidence: Evidence, findings: Sequence[Finding]) -> Evidence:
    gone = {(when, f.marker, f.path, f.location, f.kind) for f in findings for when in f.seen}

    def cleared(event: Event) -> Event:
        if event["event"] != Look.__name__:
            return event
        kept = [
            s
            for s in event["sightings"]
            if (event["when"], s["marker"], s["path"], s["location"], s["kind"]) not in gone
        ]
        return event | {"sightings": kept}

    return Evidence(evidence.manifest, list(map(cleared, evidence.events)), verifying=evidence.verifying)
