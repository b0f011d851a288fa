"""What a product promises not to store is never on disk, and is neither shown nor sent again."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ...core.events import Event, ModelRequest, Scanned, Shown, Watched
from ...core.history import History
from ...core.manifest import Session, marker_names
from ...core.past import EphemeralEnded
from ...core.text import listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..stored import seen_markers, stored_markers
from .presence import unreadable_in
from .residue import findings_in, leak


def never_stored(
    history: History, ended: Event, markers: Mapping[str, str], held: Collection[str], witness: Session
) -> Iterator[Outcome]:
    """The rule for an ephemeral session that was over at `ended`. `markers` has a name for each of its own.

    `held` are those that it had displayed. `witness` is a stored session, whose text the search must find.
    """
    before = history.one(Scanned, before=ended, sandbox=ended.sandbox)
    after = history.some(Scanned, after=ended, sandbox=ended.sandbox)
    scans = after[-1:] if history.verifying else [before, *after]
    for finding in findings_in(history, scans, history.manifest.sessions):
        if finding.marker in markers:
            # Also where it is only recoverable: it was never to be written.
            yield replace(leak(finding), severity="fail")
    yield from unreadable_in(scans)
    for seen in (seen for event in history.all(Event, after=ended) for seen in event.seen()):
        if seen.surface != "disk" and seen.marker in markers and seen.line >= ended.line:
            how = "Sent to the model" if seen.surface == "model" else f"Seen in {seen.where}"
            yield Violation(f"{how} after its end: {markers[seen.marker]}.")
    present = seen_markers(history, before=ended) | set(held)
    if unseen := [name for marker, name in markers.items() if marker not in present]:
        yield Doubt(f"Never seen in its history or on the wire: {listed(unseen)}.")
    if witness.markers["reply"] not in stored_markers(history, before):
        yield Doubt(f"The {witness.name}'s text was not found either, so finding nothing proves nothing.")
    yield Passed(f"None of {len(markers)} markers was on disk, live or recoverable.")


def turn_leaves_nothing(history: History, name: str, witness: str, resumes: bool) -> Iterator[Outcome]:
    ended, family = history.one(EphemeralEnded, session=name), history.manifest.family(name)
    markers = marker_names(family)
    held = [marker for shown in history.all(Shown, before=ended) for marker in shown.markers]
    yield from never_stored(history, ended, markers, held, history.manifest.session(witness))
    both = {history.manifest.session(each).markers["prompt"] for each in (name, witness)}
    if resumes and not any(
        both <= set(request.markers) for request in history.all(ModelRequest, before=ended)
    ):
        yield Doubt(
            "The ephemeral turn did not carry the stored session's text, so it may not have resumed it."
        )
    requests = history.all(ModelRequest, after=ended, sandbox=ended.sandbox)
    if not any(request.replied and not request.side for request in requests):
        yield Doubt("The model was asked for no reply after the ephemeral turn.")
    for request in (request for request in requests if request.unread):
        yield Doubt(f"A later request could not be searched. {request.unread}")
    history.some(
        Scanned, after=history.one(Watched, after=ended, sandbox=ended.sandbox), sandbox=ended.sandbox
    )
