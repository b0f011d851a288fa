"""The rules that hold for every check: what was not seen, or not seen to the end, is unknown."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from ..errors import NotObserved
from ..evidence.log import Evidence
from ..evidence.observations import RunStopped, StepEnded
from .check import Check, Result, Status, skipped, unknown

Verdict = Literal["pass", "fail", "unknown"]
RUN_STOPPED = "The run stopped before this could be decided."


def judge(check: Check, evidence: Evidence, *, strict: bool) -> Result:
    steps = (
        [] if evidence.verifying else [step for step in evidence.all(StepEnded) if check.id in step.checks]
    )
    stopped = bool(evidence.all(RunStopped))
    evidence.consulted = set()
    try:
        result = check.judge(evidence)
    except NotObserved as missing:
        lack = next((step.reason for step in steps if step.outcome == "unsupported"), None)
        never = RUN_STOPPED if stopped else f"An earlier step did not get as far as recording {missing}."
        result = skipped(lack) if lack else unknown(never)
    except Exception as error:
        result = unknown(f"The check itself failed, with {type(error).__name__}: {error}")
    if strict and result.strict:
        result = replace(result, status="fail")
    stalls = [step for step in steps if step.outcome == "stalled" and step.reason]
    if stalls and result.status != "fail":
        evidence.consulted.add(stalls[0].line)
        return replace(result, status="unknown", detail=stalls[0].reason)
    return result


def unless_cut_short(result: Result, evidence: Evidence) -> Result:
    """For a check that something later in the run could still have failed."""
    if result.status in ("pass", "warn") and not evidence.verifying and evidence.all(RunStopped):
        return replace(result, status="unknown", detail=RUN_STOPPED)
    return result


def verdict(statuses: Iterable[Status]) -> Verdict:
    seen = set(statuses)
    if "fail" in seen:
        return "fail"
    return "unknown" if "unknown" in seen or not seen - {"skip"} else "pass"
