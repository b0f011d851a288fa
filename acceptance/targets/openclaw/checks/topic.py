"""A session in SQLite with a topic-shaped key has nothing to do with files of the old format."""

from collections import Counter

from pydantic import BaseModel

from ....checks.check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown
from ....core.events import Answer, Event
from ....core.history import History

_ARCHIVE = ".jsonl.deleted."


class Access(BaseModel):
    call: str
    name: str


class Trace(BaseModel):
    # Calls that named the session's files, or the unrelated ones planted beside them.
    accesses: list[Access] = []
    # Why there is no trace.
    lacking: str = ""


class TopicDeleted(Event):
    answer: Answer
    transcript: str
    decoys: list[str]
    changed: list[str]
    # Where the decoys' text turned up.
    surfaced: list[str]
    trace: Trace


def _not_deleted(topic: TopicDeleted) -> Result | None:
    return None if topic.answer.kind == "deleted" else unknown(f"The delete answered {topic.answer.text}.")


def _unchanged(evidence: History) -> Result:
    topic = evidence.one(TopicDeleted)
    problems = [f"{name} was changed or removed." for name in topic.changed]
    problems += [f"Text from a legacy file is in {place}." for place in topic.surfaced]
    result = failed_if_any(
        problems, f"All {len(topic.decoys)} are as they were, and their text went nowhere."
    )
    return result if problems else _not_deleted(topic) or result


def _unread(evidence: History) -> Result:
    topic = evidence.one(TopicDeleted)
    if topic.trace.lacking:
        return skipped(
            "Not shown: that no legacy file was read or looked for. "
            f"That takes a trace, and {topic.trace.lacking}."
        )
    own = [access for access in topic.trace.accesses if access.name.startswith(topic.transcript)]
    # The disk budget measures every file in the folder, which is no search for this session's.
    sweeps = max(Counter(a.name for a in topic.trace.accesses if a not in own).values(), default=0)
    visits = Counter(access.name for access in own)
    touched = [
        f"{access.call} {access.name}"
        for access in own
        if _ARCHIVE not in access.name
        and not ("stat" in access.call and access.name in topic.decoys and visits[access.name] <= sweeps)
    ]
    if touched:
        return failed(f"The gateway read or looked for legacy files: {listed(touched)}.")
    if not any(_ARCHIVE in access.name for access in own):
        return unknown("The trace does not show the archive being written, so its silence proves nothing.")
    return _not_deleted(topic) or passed(
        "The trace shows the archive being written, and no legacy file opened or sought."
    )


CHECKS = [
    Check(
        "topic.unchanged",
        "A topic session's turn and delete leave legacy JSONL and trajectory files alone.",
        _unchanged,
    ),
    Check(
        "topic.unread", "A file-access trace shows no read of a legacy file, and no search for one.", _unread
    ),
]
