"""Deleted text is nowhere on disk."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ...core.capabilities import Kept
from ...core.events import Match, Scanned
from ...core.history import History
from ...core.manifest import Session, marker_names, run_path
from ...core.verdicts import Finding, Outcome, Violation
from ..sessions import Sessions
from ..stored import retention_rule


def text_is_off_the_disk(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    removed_by = cache(sessions.removed_by)
    for deletion in sessions.completed():
        found = (
            (scan, match)
            for scan in sessions.settled_scans(deletion)
            for match in scan.matches
            if removed_by(match.marker, scan.line) is deletion
        )
        for finding in _findings(history, found, history.capabilities.kept):
            yield leak(finding, deletion.checks(f"residue.{finding.kind}"))


def findings_in(
    history: History, scans: Iterable[Scanned], sessions: Iterable[Session], kept: Sequence[Kept] = ()
) -> list[Finding]:
    """These sessions' text in these scans, for a rule about text that no delete removed.

    Example: `map(leak, findings_in(history, history.all(Scanned), [incognito]))`.
    """
    markers = marker_names(sessions)
    return _findings(history, ((s, m) for s in scans for m in s.matches if m.marker in markers), kept)


def leak(finding: Finding, checks: Sequence[str] = ()) -> Violation:
    """Live text fails. Text that is only recoverable, or is kept by design, is tolerated."""
    tolerated = finding.kind == "recoverable" or finding.tolerated
    return Violation(finding.path, checks, "tolerated" if tolerated else "fail", finding)


def _findings(
    history: History, found: Iterable[tuple[Scanned, Match]], kept: Sequence[Kept]
) -> list[Finding]:
    """One for each place, with every time that the marker was seen there."""
    findings: dict[tuple[str, ...], Finding] = {}
    for scan, match in found:
        path = run_path(scan.sandbox, match.path)
        if (key := (path, match.location, match.kind, match.marker)) not in findings:
            session, channel = history.derived(Sessions).owners[match.marker]
            rule = retention_rule(kept, match, channel)
            origin = (
                history.derived(_origins).get((path, match.marker), match) if history.verifying else match
            )
            findings[key] = Finding(
                marker=match.marker,
                path=path,
                location=match.location,
                kind=match.kind,
                role=session.role,
                session=session.name,
                channel=channel,
                seen=[],
                tolerated=f"{rule.reason} ({rule.source})" if rule else "",
                written_by=origin.written_by,
                step=origin.step,
                excerpt=match.excerpt,
            )
        if scan.when not in findings[key].seen:
            findings[key].seen.append(scan.when)
    return [findings[key] for key in sorted(findings)]


def _origins(history: History) -> dict[tuple[str, str], Match]:
    """`--verify` watches no write, so it repeats what the run last knew of a path and a marker."""
    scans = history.all(Scanned)
    return {
        (run_path(s.sandbox, m.path), m.marker): m for s in scans for m in s.matches if m.written_by or m.step
    }
