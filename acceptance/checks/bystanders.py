"""Too much deletion is as bad as too little: the control, the fork and the user's files stay whole."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from ..evidence.log import Evidence
from ..evidence.observations import DeleteAnswered, DeleteStarted, Look, Record, Resumed
from ..report.text import counted
from ..run.manifest import Session
from ..targets.base import Target
from .check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown
from .judge import unless_cut_short
from .residue import unreadable_in

# What a product has to show again, and send again, when it resumes a session.
SPOKEN = ("inherited", "inherited_reply", "prompt", "reply")


def held_look(name: str) -> str:
    """The name of the look that shows a bystander whole."""
    return f"after the {name}'s turn"


def left_with_source(evidence: Evidence, session: Session, globs: Sequence[str]) -> set[str]:
    """What a fork of the root inherited, but never had a local copy of. It has none to lose or to redraw."""
    if session.source != "root":
        return set()
    held = evidence.one(Look, when=held_look(session.name))
    theirs, own = ({r.path for r in held.records if r.session == name} for name in ("root", session.name))
    elsewhere = [sighting for sighting in held.sightings if sighting.path not in theirs - own]
    had = _channels_on_record(evidence, held.model_copy(update={"sightings": elsewhere}), session, globs)
    return {"inherited", "inherited_reply"} - set(had)


def bystander_checks(target: Target) -> list[Check]:
    return [
        Check(
            "control.intact",
            "The control session resumes, and none of its text is missing.",
            partial(intact, name="control", globs=target.record_globs),
            local=True,
        ),
        Check(
            "fork.intact",
            "A fork of the deleted session resumes with all its text, inherited text included.",
            partial(_fork_intact, forks=target.forks, globs=target.record_globs),
            local=True,
        ),
        Check("workspace.intact", "The user's files in the workspace are unchanged.", _workspace, local=True),
    ]


def intact(evidence: Evidence, name: str, globs: Sequence[str]) -> Result:
    held = evidence.one(Look, when=held_look(name))
    session, looks = evidence.manifest.session(name), evidence.some(Look, after=held)
    remote = left_with_source(evidence, session, globs)
    stored = [c for c in _channels_on_record(evidence, held, session, globs) if c not in remote]
    readable = [look for look in (looks[-1:] if evidence.verifying else looks) if not look.unreadable]
    losses = list(_lost_records(evidence, name))
    for look in readable:
        if lost := [
            channel
            for channel in stored
            if channel not in _channels_on_record(evidence, look, session, globs)
        ]:
            losses.append(f"Missing from its local record {look.when}: {listed(lost)}.")
            break
    if not evidence.verifying:
        losses += [
            loss
            for resumed in evidence.all(Resumed, session=name)
            for loss in _lost_on_resume(resumed, session, remote)
        ]
    if losses:
        return failed(" ".join(losses), losses)
    if never := [channel for channel in ("prompt", "reply") if channel not in stored]:
        return unknown(f"Its {' and '.join(never)} had never been found in its local record.")
    if doubt := unreadable_in(looks[-1:]):
        return doubt
    if evidence.verifying:
        return passed(f"Its {len(stored)} stored markers are all there.")
    resumed = evidence.one(Resumed, session=name)
    if resumed.shown is None and resumed.sent is None:
        return unknown("It resumed, but neither its screen nor its request to the model could be seen.")
    whole = f"It resumed whole, and its {len(stored)} stored markers are all there."
    if remote and resumed.sent is None:
        whole = "Its own turns are whole. Its inherited text is not stored here, and could not be seen."
    return unless_cut_short(passed(whole), evidence)


def _channels_on_record(evidence: Evidence, look: Look, session: Session, globs: Sequence[str]) -> list[str]:
    live = {
        sighting.marker
        for sighting in look.sightings
        if sighting.kind == "live"
        and sighting.path not in evidence.manifest.user_files
        and any(fnmatchcase(sighting.path, glob) for glob in globs)
    }
    return [channel for channel, marker in session.markers.items() if marker in live]


def _lost_records(evidence: Evidence, name: str) -> Iterator[str]:
    """Compared only over spans in which the session was at rest, since resuming may rearrange its records."""
    lost: list[Record] = []
    for started in evidence.all(DeleteStarted, session="root"):
        if later := evidence.all(Look, after=started):
            lost = _gone(name, evidence.one(Look, before=started), later[0])
    if evidence.verifying:
        last_of_the_run, now = evidence.some(Look)[-2:]
        lost = [record for record in lost if record not in now.records] + _gone(name, last_of_the_run, now)
    if lost:
        yield f"Its record is gone from {listed(lost)}."


def _gone(name: str, before: Look, after: Look) -> list[Record]:
    records = [] if after.unreadable else before.records
    return [record for record in records if record.session == name and record not in after.records]


def _lost_on_resume(resumed: Resumed, session: Session, remote: set[str]) -> Iterator[str]:
    if not resumed.opened:
        yield f"It cannot be resumed: {resumed.refusal}"
    spoken = {channel: session.markers[channel] for channel in SPOKEN if channel in session.markers}
    places = (("resumed screen", resumed.shown, remote), ("next request to the model", resumed.sent, ()))
    for place, found, exempt in places:
        if found is not None and (lost := [c for c in spoken if c not in exempt and spoken[c] not in found]):
            yield f"Missing from its {place}: {listed(lost)}."


def _fork_intact(evidence: Evidence, forks: str, globs: Sequence[str]) -> Result:
    if forks == "no":
        return skipped("The product cannot fork a session.")
    result = intact(evidence, "fork", globs)
    source = evidence.manifest.session("fork").source
    answer = evidence.one(DeleteAnswered, session=source).answer if result.status == "pass" else None
    if answer is None or answer.kind == "deleted":
        return result
    if answer.kind == "refused" and forks == "blocking":
        return Result("warn", f"The fork is whole, but it blocks the delete of its source: {answer.text}")
    return unknown("The fork is whole, but its source was not deleted.")


def _workspace(evidence: Evidence) -> Result:
    looks = evidence.some(Look, after=evidence.one(DeleteStarted, session="root"))
    harmed = [
        path for look in (looks[-1:] if evidence.verifying else looks) for path in look.harmed_user_files
    ]
    whole = f"{counted(len(evidence.manifest.user_files), 'file')} unchanged."
    return unless_cut_short(
        failed_if_any((f"{path} was changed or removed." for path in harmed), whole), evidence
    )
