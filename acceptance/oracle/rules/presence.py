"""Absence counts only after presence, and only where the run looked."""

from collections.abc import Iterable, Iterator, Sequence

from ...core.capabilities import Skip
from ...core.events import DeleteStarted, Exchange, ModelRequest, Scanned, Shown, Watched
from ...core.history import History
from ...core.manifest import Session, marker_names, run_path
from ...core.past import view_of
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed
from ..sessions import Deletion, Sessions
from ..stored import records_of, seen_markers, stored_markers

_ON_DISK = ("local.gone", "residue.live", "residue.recoverable")
_ELSEWHERE = ("remote.gone", "screen.forgotten", "model.forgotten", "wire.forgotten")
NOT_QUIET = "Files were still changing when the search began, so a later write could have been missed."


def was_there_before(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for deletion in sessions.completed():
        first, own = sessions.of(deletion.session.name)[0].started, filter(None, [deletion.session.check])
        yield from _stored_before(history, first, [*deletion.checks(*_ON_DISK), *own])
        before = history.all(Scanned, before=first, sandbox=first.sandbox)[-1:]
        if never := [name for name in deletion.names if not any(records_of(scan, [name]) for scan in before)]:
            text = f"No record of the {listed(never)} session had been found before the delete."
            yield Doubt(text, deletion.checks("local.gone"))
        # For the root, `markers.planted` says this.
        if (
            deletion.plain
            and deletion.session.role != "root"
            and (missing := _unseen(history, deletion.family, first))
        ):
            yield Doubt(f"Never seen before the delete: {listed(missing)}.", deletion.checks(*_ON_DISK[1:]))


def markers_were_planted(history: History) -> Iterator[Outcome]:
    started = history.one(DeleteStarted, session="root")
    sessions = [session for session in history.manifest.sessions if session.role != "probe"]
    if missing := _unseen(history, sessions, started):
        yield Doubt(f"Never seen on disk or on the wire: {listed(missing)}.")
    yield from _stored_before(history, started)
    count = sum(marker in started.planted for session in sessions for marker in session.markers.values())
    yield Passed(f"All {count} markers were seen before the delete.")


def disk_was_searched(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for deletion in sessions.deletions:
        if deletion.plain and deletion.outcome != "deleted":
            left = "" if deletion in sessions.completed() else ", which is still on disk"
            text = f"The product never said that it had deleted the {deletion.session.name}{left}."
            yield Doubt(text, [*deletion.checks(*_ON_DISK, "resume.refused"), *_observable(history)])
    for deletion in sessions.completed():
        checks = [*deletion.checks(*_ON_DISK), *filter(None, [deletion.session.check])]
        if not (scans := sessions.settled_scans(deletion)):
            yield Doubt(f"The disk was not searched after the {deletion.session.name}'s delete.", checks)
        yield from unreadable_in(scans, checks)
    for suffix in {deletion.suffix for deletion in sessions.completed() if deletion.plain}:
        alike = [d for d in sessions.completed() if d.suffix == suffix and not view_of(d.session)]
        yield from _searched(history, alike)


def surfaces_were_observed(history: History) -> Iterator[Outcome]:
    """After the last delete in each sandbox, and so after every delete."""
    last = {d.session.sandbox: d.gone_from for d in history.derived(Sessions).completed()}

    def later(events: Iterable[Shown | ModelRequest | Exchange], sandbox: str) -> bool:
        lines = (e.since if isinstance(e, Shown) else e.line for e in events if e.sandbox == sandbox)
        return any(line >= last[sandbox] for line in lines)

    observable, first = _observable(history), min(last.values(), default=0)
    shown, requests, exchanges = history.all(Shown), history.all(ModelRequest), history.all(Exchange)
    needed: dict[str, tuple[Sequence[Shown | ModelRequest | Exchange], str, str]] = {
        "screen.forgotten": (shown, "No screen showed any conversation after the delete.", "display"),
        "model.forgotten": (
            [request for request in requests if request.replied],
            "The model was asked for no reply after the delete.",
            "request",
        ),
        "wire.forgotten": (exchanges, "Nothing passed the proxy after the delete.", "exchange"),
    }
    for check, (events, unobserved, noun) in needed.items():
        if check in observable and not all(later(events, sandbox) for sandbox in last):
            yield Doubt(unobserved, [check])
        elif check in observable and last:
            count = sum(event.line > last.get(event.sandbox, event.line) for event in events)
            yield Passed(f"None in {counted(count, f'later {noun}')}.", [check])
    for check, sent in (("model.forgotten", requests), ("wire.forgotten", exchanges)):
        for event in (event for event in sent if event.unread and last and event.line > first):
            yield Doubt(f"A later request could not be searched. {event.unread}", [check])


def screen_is_readable(history: History) -> Iterator[Outcome]:
    if history.all(DeleteStarted) and "screen.forgotten" not in _observable(history):
        yield history.capabilities.without("screen")


def model_is_scripted(history: History) -> Iterator[Outcome]:
    if not history.capabilities.scripted:
        yield Skip("The requests to a real model are out of sight.", "not_described")


def unreadable_in(scans: Iterable[Scanned], checks: Sequence[str] = ()) -> Iterator[Doubt]:
    """A doubt if any file of these scans could not be read.

    Example: `yield from unreadable_in(history.some(Scanned, after=started))`.
    """
    if unread := [f"{run_path(s.sandbox, i.path)} ({i.reason})" for s in scans for i in s.unreadable]:
        yield Doubt(f"Could not read {listed(unread, 3)}.", checks)


def _observable(history: History) -> list[str]:
    service, scripted = history.capabilities.has_service, history.capabilities.scripted
    able = (service, bool(history.all(Shown)), scripted, service)
    return [check for check, observable in zip(_ELSEWHERE, able, strict=True) if observable]


def _stored_before(history: History, started: DeleteStarted, checks: Sequence[str] = ()) -> Iterator[Doubt]:
    scans = history.all(Scanned, before=started, sandbox=started.sandbox)
    stored = {marker for scan in scans[-1:] for marker in stored_markers(history, scan)}
    markers = history.manifest.session(started.session).markers
    if {markers.get("compacted"), markers.get("compacted_reply")} <= stored:
        # A compaction may have dropped the first turn since.
        stored = {marker for scan in scans for marker in stored_markers(history, scan)}
    if missing := [channel for channel in ("prompt", "reply") if markers.get(channel) not in stored]:
        yield Doubt(
            f"The {started.session}'s {' and '.join(missing)} had not been found in the sandbox before the "
            "delete, so finding nothing afterwards proves nothing.",
            checks,
        )


def _unseen(history: History, sessions: Iterable[Session], started: DeleteStarted) -> list[str]:
    unseen = set(started.planted) - seen_markers(history, before=started)
    return [name for marker, name in marker_names(sessions).items() if marker in unseen]


def _searched(history: History, deletions: list[Deletion]) -> Iterator[Passed]:
    sessions, family = history.derived(Sessions), [member for d in deletions for member in d.family]
    scans = {scan.line for deletion in deletions for scan in sessions.settled_scans(deletion)}
    markers = sum(len(session.markers) for session in family)
    watches = [
        watch for d in deletions for watch in history.all(Watched, after=d.started, sandbox=d.started.sandbox)
    ]
    noise = "" if history.verifying or all(watch.quiet for watch in watches) else f" {NOT_QUIET}"
    gone, *residue = deletions[0].checks(*_ON_DISK)
    yield Passed(f"{counted(len(family), 'session')} on record before, and none after.{noise}", [gone])
    for check, kind in zip(residue, ("live", "recoverable"), strict=True):
        yield Passed(
            f"None of {markers} markers was {kind} in {counted(len(scans), 'scan')}.{noise}", [check]
        )
