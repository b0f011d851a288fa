"""Too much deletion is as bad as too little: every session that was not deleted stays whole."""

from collections.abc import Iterator
from itertools import pairwise

from ...core.events import Record, Resumed, Scanned
from ...core.history import History
from ...core.manifest import Session, control_name
from ...core.past import view_of
from ...core.text import listed
from ...core.verdicts import Outcome, Violation
from ..sessions import Deletion, Sessions
from ..stored import SPOKEN, baselines, left_with_source, lost_records, lost_text, records_of
from .whole import lost_during


def sessions_are_whole(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for session in history.manifest.sessions:
        for baseline in baselines(history, session):
            later = history.all(Scanned, after=baseline, sandbox=session.sandbox)
            scans = [scan for scan in later if sessions.state(session.name, scan.line) == "kept"]
            reported: set[str] = set()
            for scan in [scan for scan in scans if scan is later[-1] or not history.verifying]:
                if lost := [c for c in lost_text(history, session, baseline, scan) if c not in reported]:
                    reported.update(lost)
                    problem = f"Missing from its local record {scan.when}: {listed(lost)}."
                    yield from _loss(history, session, scan, problem, "its text")
            for scan, records in _lost_records(history, session, [baseline, *scans]):
                # Where ids are alike, a file's name may have a counter in one run and not in the next.
                briefs = "a record" if view_of(session) else listed((record.brief for record in records), 3)
                yield from _loss(
                    history, session, scan, f"Its record is gone from {listed(records)}.", briefs
                )


def resumes_whole(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for resumed in [] if history.verifying else history.all(Resumed):
        session = history.manifest.session(resumed.session)
        if sessions.state(session.name, resumed.line) != "kept":
            continue
        checks, remote = [check_of(history, session)], left_with_source(history, session)
        if not resumed.opened:
            yield Violation(f"It cannot be resumed: {resumed.refusal}", checks)
        spoken = {channel: session.markers[channel] for channel in SPOKEN if channel in session.markers}
        places = ("resumed screen", resumed.shown, remote), ("next request to the model", resumed.sent, ())
        for place, found, exempt in places:
            if found is not None and (
                lost := [c for c in spoken if c not in exempt and spoken[c] not in found]
            ):
                yield Violation(f"Missing from its {place}: {listed(lost)}.", checks)


def user_files_are_unchanged(history: History) -> Iterator[Outcome]:
    scans, reported = history.all(Scanned), set()
    for scan in {scan.sandbox: scan for scan in scans}.values() if history.verifying else scans:
        for path in (path for path in scan.harmed_user_files if (scan.sandbox, path) not in reported):
            reported.add((scan.sandbox, path))
            cause = _cause(history, scan)
            checks = ["workspace.intact", *([cause.session.check] if cause and not cause.plain else [])]
            yield Violation(f"{path} was changed or removed.", checks)


def _lost_records(
    history: History, session: Session, scans: list[Scanned]
) -> Iterator[tuple[Scanned, list[Record]]]:
    """From scan to scan, and only while it is at rest: going on with it may rearrange its records."""
    for before, after in pairwise(scans):
        if history.all(Resumed, session=session.name, after=before, before=after):
            continue
        lost, cause = lost_records([session.name], before, after), _cause(history, after)
        is_closed = session.role in ("control", "fork") or session.name == control_name(session.sandbox)
        after_a_delete = cause and cause.started.line > before.line and not cause.started.during
        if history.verifying:
            lost = [record for record in lost if record not in scans[-1].records]
        if lost and (is_closed or after_a_delete or not records_of(after, [session.name])):
            yield after, lost


def _loss(history: History, session: Session, scan: Scanned, problem: str, lost: str) -> Iterator[Violation]:
    """It goes to the session's own check, and to the check whose delete came just before."""
    own, cause = check_of(history, session), _cause(history, scan)
    if own.endswith(".intact"):
        yield Violation(problem, [own])
    elif cause and session in cause.family and cause.started.during:
        yield Violation(lost_during(cause.started.during), [own])
    else:
        whose = "" if cause and session in cause.family else f" {session.name}"
        yield Violation(f"The{whose} session lost {lost}.", [own])
    if cause and cause.session.check not in ("", own):
        yield Violation(f"The {session.name} session lost {lost}.", [cause.session.check])


def _cause(history: History, scan: Scanned) -> Deletion | None:
    """The sandbox's last delete before this scan. One that was made for a check counts only in its step."""
    same_sandbox = (d for d in history.derived(Sessions).deletions if d.started.sandbox == scan.sandbox)
    earlier = [deletion for deletion in same_sandbox if deletion.started.line < scan.line]
    return earlier[-1] if earlier and (earlier[-1].plain or earlier[-1].started.step == scan.step) else None


def check_of(history: History, session: Session) -> str:
    if session.check or session.role == "fork" or session.source:
        return session.check or "fork.intact"
    refused = history.derived(Sessions).of(session.name)
    return refused[0].checks("delete.confirmed")[0] if refused else "control.intact"
