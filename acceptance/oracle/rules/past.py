"""What it takes for an aged session, or an older release's, to count as gone, and the others as whole.

The general rules find what was left or lost. These say what has to have been seen for a pass.
"""

from collections.abc import Iterator, Sequence

from ...core.events import DeleteAnswered, DeleteStarted, Listed, Resumed, Scanned
from ...core.history import History
from ...core.manifest import SHORTEST_ID, marker_names
from ...core.past import OlderRelease
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions
from ..stored import baselines, on_record, seen_markers
from .presence import unreadable_in


def records_were_sought(history: History, names: Sequence[str]) -> Iterator[Outcome]:
    for name in names:
        answered = history.one(DeleteAnswered, session=name)
        if answered.answer.kind != "deleted":
            yield Violation(f"The product did not delete the {name} session: {answered.answer.text}")
            continue
        if answered.answer.flaw:
            yield Violation(answered.answer.flaw)
        resumes = history.all(Resumed, after=answered, sandbox=answered.sandbox)
        if resumes and not any(resumed.opened for resumed in resumes):
            yield Doubt("No other session could be resumed either, so the refusal proves nothing.")
        if any(not each.sessions for each in history.all(Listed, after=answered, sandbox=answered.sandbox)):
            yield Doubt("No other session was listed either, so the list proves nothing.")
    yield Passed(f"{counted(len(names), 'session')} on record before, and none after.")


def text_was_sought(history: History, names: Sequence[str]) -> Iterator[Outcome]:
    count = 0
    for name in names:
        started, family = history.one(DeleteStarted, session=name), history.manifest.family(name)
        if not history.derived(Sessions).deleted_by(name, len(history.entries)):
            yield Doubt(f"The product never said that it had deleted the {name} session.")
        seen = seen_markers(history, before=started)
        markers = marker_names(family)
        if unseen := [whose for marker, whose in markers.items() if marker not in seen]:
            yield Doubt(f"Never seen before the delete: {listed(unseen)}.")
        count += len(markers)
    yield Passed(f"None of {count} markers was left.")


def others_were_checked(history: History, names: Sequence[str], deleted: str) -> Iterator[Outcome]:
    """`deleted` is the last session to go."""
    answered = history.one(DeleteAnswered, session=deleted)
    yield from unreadable_in(history.some(Scanned, after=answered, sandbox=answered.sandbox)[-1:])
    listings = history.all(Listed, after=answered, sandbox=answered.sandbox)
    for session in map(history.manifest.session, names):
        held = baselines(history, session)[:1]
        if not any({"prompt", "reply"} <= set(on_record(history, scan, session)) for scan in held):
            yield Doubt(f"The {session.name} session's text had not been found in its records.")
        for listing in (listing for listing in listings if session.name not in listing.sessions):
            text = f"The {session.name} session is not listed."
            yield Violation(text) if listing.sessions else Doubt(f"{text} Nor is any other.")
        resumed = history.one(Resumed, session=session.name, after=answered)
        if resumed.opened and resumed.shown is None and resumed.sent is None:
            yield Doubt(f"The {session.name} session resumed, but nothing of it could be seen.")
    yield Passed(f"{counted(len(names), 'other session')} came through whole.")


def ids_were_similar(history: History, aged: str, twin: str) -> Iterator[Outcome]:
    if not history.capabilities.chooses_ids:
        yield Passed("No similar id was tried, since the target cannot choose one.")
    elif (
        len({id[:SHORTEST_ID] for name in (aged, twin) for id in history.manifest.session(name).ids[:1]}) > 1
    ):
        yield Doubt(f"The {twin} session did not get the similar id that was asked for.")


def older_release_wrote(history: History, name: str) -> Iterator[Outcome]:
    older = history.one(OlderRelease, sandbox=history.manifest.session(name).sandbox)
    yield Passed(f"The older release was {older.version}.")
