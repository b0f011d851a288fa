"""A session in SQLite with a topic-shaped key has nothing to do with files of the old format beside it."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ....cases import (
    Case,
    Check,
    Delete,
    DeleteAnswered,
    Doubt,
    Event,
    History,
    ModelRequest,
    OnSession,
    Outcome,
    Passed,
    Player,
    Say,
    Scan,
    Scanned,
    Skip,
    Violation,
    Watch,
    perform,
    unreadable_in,
)
from ....tools import digest, listed
from ..config import ARCHIVE, SESSIONS
from ..conversation import BY_RPC
from ..legacy import transcript
from ..trace import Trace, tracing
from .common import Create, openclaw_of, shown_markers

NAME = "topic"
_KEY = "agent:main:telegram:group:-100123:topic:77"
_SUFFIXES = ("-topic-77.jsonl", ".jsonl", ".trajectory.jsonl", ".trajectory-path.json")
# Files of no session, which sort first and last. What visits these too is a sweep of the whole folder.
_UNRELATED = ("00000000-0000-4000-8000-000000000000", "ffffffff-ffff-4fff-8fff-ffffffffffff")


def cases() -> Iterator[Case]:
    talk = [
        Create(NAME, "topic.unchanged", {"key": _KEY}),
        Say(NAME),
        Scan("after the topic's turn", (NAME,)),
    ]
    plan = [*talk, DeleteAmongDecoys(NAME), Scan("after the topic's delete")]
    unchanged = "A topic session's turn and delete leave legacy JSONL and trajectory files alone."
    unread = "A file-access trace shows no read of a legacy file, and no search for one."
    checks = [
        Check("topic.unchanged", unchanged, [_unchanged, _was_deleted]),
        Check("topic.unread", unread, [_unread, _was_deleted]),
    ]
    yield Case("delete a session with a topic key", plan, checks, standalone=True)


@dataclass(frozen=True)
class DeleteAmongDecoys(OnSession):
    """Take a turn and delete it under a trace, while legacy files with the marker `decoy` lie beside it."""


class TopicDeleted(Event):
    # The digest of each of the session's decoys, by its name.
    before: dict[str, str]
    after: dict[str, str]
    # The markers in its history.
    shown: list[str]
    trace: Trace


@perform.register
def _delete_among_decoys(operation: DeleteAmongDecoys, player: Player) -> None:
    run, session = player.host, player.session(operation.session)
    own, marker = session.ids[-1], run.mark(session, "decoy")
    decoys = {
        run.sandbox.path / SESSIONS / f"{id}{end}": id for id in (*_UNRELATED, own) for end in _SUFFIXES
    }
    try:
        for path, id in decoys.items():
            is_log = path.suffix == ".jsonl"
            run.sandbox.write(
                path, transcript(id, marker, marker) if is_log else json.dumps({"sessionId": id})
            )
        before = {path.name: digest(path) for path, id in decoys.items() if id == own}
        with tracing(run, openclaw_of(player).gateway.pid, (own, *_UNRELATED)) as trace:
            player.play([Say(session.name, "followup")])
            shown = shown_markers(player, session.name)
            player.play([Delete(session.name, BY_RPC), Watch(at_most=2)])
        after = {path.name: digest(path) for path, id in decoys.items() if id == own}
    finally:
        for path in decoys:
            path.unlink(missing_ok=True)
    run.record(TopicDeleted(before=before, after=after, shown=shown, trace=trace))


def _was_deleted(history: History) -> Iterator[Outcome]:
    if (answer := history.one(DeleteAnswered, session=NAME).answer).kind != "deleted":
        yield Doubt(f"The delete answered {answer.text}.")


def _unchanged(history: History) -> Iterator[Outcome]:
    topic, marker = history.one(TopicDeleted), history.manifest.session(NAME).markers["decoy"]
    for name in (name for name in topic.before if topic.after[name] != topic.before[name]):
        yield Violation(f"{name} was changed or removed.")
    scan = history.some(Scanned, after=topic, sandbox=topic.sandbox)[0]
    places = {
        "the history": topic.shown,
        "a request to the model": [each for request in history.all(ModelRequest) for each in request.markers],
        "the archive": [match.marker for match in scan.matches if ARCHIVE in match.path],
    }
    for place in (place for place, markers in places.items() if marker in markers):
        yield Violation(f"Text from a legacy file is in {place}.")
    yield from unreadable_in([scan])
    yield Passed(f"All {len(topic.before)} are as they were, and their text went nowhere.")


def _unread(history: History) -> Iterator[Outcome]:
    topic, transcript_id = history.one(TopicDeleted), history.manifest.session(NAME).ids[-1]
    if lacking := topic.trace.lacking:
        reason = f"Not shown: that no legacy file was read or looked for. That takes a trace, and {lacking}."
        yield Skip(reason, "not_described")
        return
    own = [(call, name) for call, name in topic.trace.accesses if name.startswith(transcript_id)]
    visits = Counter(name for _, name in topic.trace.accesses)
    # The disk budget measures every file in the folder, which is no search for this session's.
    sweeps = max((count for name, count in visits.items() if not name.startswith(transcript_id)), default=0)
    if touched := [
        f"{call} {name}"
        for call, name in own
        if ARCHIVE not in name and not ("stat" in call and name in topic.before and visits[name] <= sweeps)
    ]:
        yield Violation(f"The gateway read or looked for legacy files: {listed(touched)}.")
    if not any(ARCHIVE in name for _, name in own):
        yield Doubt("The trace does not show the archive being written, so its silence proves nothing.")
    yield Passed("The trace shows the archive being written, and no legacy file opened or sought.")
