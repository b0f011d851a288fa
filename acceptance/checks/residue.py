"""What is left on disk of a deleted session: its records, and its text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from ..evidence.log import Evidence
from ..evidence.observations import DeleteAnswered, DeleteStarted, Look
from ..report.text import counted
from ..run.manifest import Session
from ..targets.base import Kept
from .check import Check, Finding, Result, failed, listed, passed, unknown
from .judge import unless_cut_short
from .presence import channels_missing, never_stored, seen_markers


def residue_checks(name: str, kept: Sequence[Kept], suffix: str = "") -> list[Check]:
    """`local.gone` and `residue.*` for the session of this name and its sub-agents."""
    return [
        Check(
            f"local.gone{suffix}",
            "No store holds a record of the deleted sessions, tombstones aside.",
            partial(records_gone, name=name),
            local=True,
        ),
        Check(
            f"residue.live{suffix}",
            "No deleted text can be read anywhere in the sandbox.",
            partial(text_gone, name=name, kept=kept, kind="live"),
            local=True,
        ),
        Check(
            f"residue.recoverable{suffix}",
            "No deleted text can be recovered from free pages, old log frames or unreachable objects.",
            partial(text_gone, name=name, kept=kept, kind="recoverable"),
            local=True,
        ),
    ]


def looks_after(evidence: Evidence, started: DeleteStarted) -> list[Look]:
    looks = evidence.some(Look, after=started)
    return looks[-1:] if evidence.verifying else looks


def findings_in(
    looks: Iterable[Look], sessions: Iterable[Session], kept: Sequence[Kept] = ()
) -> list[Finding]:
    """These sessions' text in these looks: one finding for each place, with every time it was seen there."""
    owners = {
        marker: (session, channel) for session in sessions for channel, marker in session.markers.items()
    }
    findings: dict[tuple[str, ...], Finding] = {}
    for look in looks:
        for sighting in (sighting for sighting in look.sightings if sighting.marker in owners):
            session, channel = owners[sighting.marker]
            new = Finding(
                **sighting.model_dump(), role=session.role, session=session.name, channel=channel, seen=[]
            )
            finding = findings.setdefault((new.path, new.location, new.kind, new.marker), new)
            finding.tolerated = _documented(finding, kept)
            if look.when not in finding.seen:
                finding.seen.append(look.when)
    return [findings[key] for key in sorted(findings)]


def unreadable_in(looks: Iterable[Look]) -> Result | None:
    unread = [f"{item.path} ({item.reason})" for look in looks for item in look.unreadable]
    return unknown(f"Could not read {listed(unread, 3)}.") if unread else None


def records_gone(evidence: Evidence, name: str) -> Result:
    started = evidence.one(DeleteStarted, session=name)
    family, looks = evidence.manifest.family(name), looks_after(evidence, started)
    names = [session.name for session in family]
    if left := [(record, look) for look in looks for record in look.records if record.session in names]:
        places = listed(f"the {record.session} in {record}" for record, _ in left)
        each = [f"The {record.session} is still recorded in {record}." for record, _ in left]
        result = failed(f"Still recorded {left[0][1].when}: {places}.", each)
        return _if_called_deleted(evidence, started, result)
    before = [record for record in evidence.one(Look, before=started).records if record.session in names]
    if never := [name for name in names if name not in {record.session for record in before}]:
        return unknown(f"No record of the {listed(never)} session had been found before the delete.")
    gone = passed(
        f"{counted(len(before), 'record')} of {counted(len(family), 'session')} before, and none after."
    )
    return unless_cut_short(never_stored(evidence, started) or unreadable_in(looks) or gone, evidence)


def text_gone(evidence: Evidence, name: str, kept: Sequence[Kept], kind: str) -> Result:
    started = evidence.one(DeleteStarted, session=name)
    family, looks = evidence.manifest.family(name), looks_after(evidence, started)
    findings = [finding for finding in findings_in(looks, family, kept) if finding.kind == kind]
    leaks = [finding for finding in findings if not finding.tolerated]
    if leaks:
        detail = f"Deleted text is {'still' if kind == 'live' else 'recoverable'} in {_files(leaks)}."
        result = Result("fail" if kind == "live" else "warn", detail, strict=True)
    elif findings:
        reasons = " ".join(dict.fromkeys(finding.tolerated for finding in findings))
        result = Result("warn", f"Deleted text is still in {_files(findings)}. {reasons}", strict=True)
    else:
        count = sum(len(session.markers) for session in family)
        result = passed(f"None of {count} markers was {kind} in {counted(len(looks), 'look')}.")
    if result.status != "fail":
        doubt = (
            never_stored(evidence, started) or unreadable_in(looks) or _unplanted(evidence, started, family)
        )
        if doubt:
            # What was found still fails a strict run, whatever else is in doubt.
            result = (
                replace(doubt, detail=f"{result.detail} {doubt.detail}", strict=True) if findings else doubt
            )
    result = replace(result, findings=findings)
    return unless_cut_short(_if_called_deleted(evidence, started, result) if findings else result, evidence)


def _unplanted(evidence: Evidence, started: DeleteStarted, family: list[Session]) -> Result | None:
    """For the root, `markers.planted` says this."""
    missing = (
        channels_missing(family, seen_markers(evidence, before=started)) if family[0].role == "probe" else []
    )
    return unknown(f"Never seen before the delete: {listed(missing)}.") if missing else None


def _if_called_deleted(evidence: Evidence, started: DeleteStarted, result: Result) -> Result:
    """What remains of a session that the product never called deleted is no leak."""
    answers = evidence.all(DeleteAnswered, session=started.session, after=started)
    if answers and answers[-1].answer.kind == "deleted":
        return result
    return unknown(
        f"The product never said that it had deleted the {started.session}, which is still on disk."
    )


def _files(findings: Sequence[Finding]) -> str:
    paths = list(dict.fromkeys(finding.path for finding in findings))
    return f"{counted(len(paths), 'file')}: {listed(paths, 3)}"


def _documented(finding: Finding, kept: Sequence[Kept]) -> str:
    for rule in kept:
        in_place = fnmatchcase(finding.path, rule.path) and re.search(rule.location, finding.location)
        if in_place and (not rule.channels or finding.channel in rule.channels):
            return f"{rule.reason} ({rule.source})"
    return ""
