"""Judges text that a case found where it should be gone."""

from collections.abc import Sequence

from ....checks.check import Finding, Result, listed, passed


def judge_text(findings: Sequence[Finding], what: str, clean: str) -> Result:
    """Live text fails unless it is documented. That, and recoverable text, fail only a strict run."""
    if leaks := [finding for finding in findings if finding.kind == "live" and not finding.tolerated]:
        return Result("fail", f"{what} is still in {listed((leak.path for leak in leaks), 3)}.", findings)
    if not findings:
        return passed(clean)
    places = listed((finding.path for finding in findings), 3)
    reasons = dict.fromkeys(finding.tolerated for finding in findings if finding.tolerated)
    return Result("warn", " ".join([f"{what} is still in {places}.", *reasons]), findings, strict=True)
