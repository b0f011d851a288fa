"""Absence counts only after presence: the markers were there before the delete."""

from collections.abc import Iterable

from ..evidence.log import Evidence, Observation
from ..evidence.observations import DeleteStarted, Drafted, Exchange, Look, ModelRequest
from ..run.manifest import Session
from .check import Check, Result, listed, passed, unknown

# A stand-in's service keeps its store here. It is scanned for residue, but is no proof of a local copy.
SERVICE_FOLDER = "service"


def stored_markers(evidence: Evidence, look: Look) -> set[str]:
    """The markers that the product itself had put on the local disk."""
    return {
        sighting.marker
        for sighting in look.sightings
        if sighting.path not in evidence.manifest.user_files
        and not sighting.path.startswith(f"{SERVICE_FOLDER}/")
    }


def seen_markers(evidence: Evidence, before: Observation | None = None) -> set[str]:
    seen = {draft.marker for draft in evidence.all(Drafted, before=before)}
    for request in evidence.all(ModelRequest, before=before):
        seen.update(request.markers)
    for exchange in evidence.all(Exchange, before=before):
        seen.update(exchange.request_markers, exchange.reply_markers)
    for look in evidence.all(Look, before=before):
        seen.update(s.marker for s in look.sightings if s.path not in evidence.manifest.user_files)
    return seen


def never_stored(evidence: Evidence, started: DeleteStarted) -> Result | None:
    """Unknown, unless the session's prompt and reply were in the sandbox just before its delete."""
    stored = stored_markers(evidence, evidence.one(Look, before=started))
    markers = evidence.manifest.session(started.session).markers
    if missing := [channel for channel in ("prompt", "reply") if markers.get(channel) not in stored]:
        return unknown(
            f"The {started.session}'s {' and '.join(missing)} had not been found in the sandbox before the "
            "delete, so finding nothing afterwards proves nothing."
        )
    return None


def channels_missing(sessions: Iterable[Session], seen: set[str]) -> list[str]:
    return [
        f"{s.name} {channel}" for s in sessions for channel, marker in s.markers.items() if marker not in seen
    ]


def _planted(evidence: Evidence) -> Result:
    started = evidence.one(DeleteStarted, session="root")
    planted = set(started.planted)
    sessions = [session for session in evidence.manifest.sessions if session.role != "probe"]
    later = set(evidence.manifest.markers()) - planted
    if missing := channels_missing(sessions, seen_markers(evidence, before=started) | later):
        return unknown(f"Never seen on disk or on the wire: {listed(missing)}.")
    count = sum(marker in planted for session in sessions for marker in session.markers.values())
    return never_stored(evidence, started) or passed(f"All {count} markers were seen before the delete.")


PLANTED = Check(
    "markers.planted",
    "Before the delete, every marker is on disk or on the wire; the root's prompt and reply are on disk.",
    _planted,
)
