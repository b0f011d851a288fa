"""Talks in a session with a topic-shaped key and deletes it, with files of the old format lying beside it."""

import json
import secrets
from functools import partial
from typing import TYPE_CHECKING

from ....core.case import Case
from ....core.manifest import new_marker
from ....host.host import Host
from ....run.look import digest, require_in_sandbox, watch
from ....scan import markers_in
from ....scenarios.busy import SHORT_WATCH
from ....scenarios.talk import new_turn, note_deleted, say
from .. import legacy
from ..checks.topic import CHECKS, TopicDeleted
from ..config import SESSIONS
from ..conversation import BY_RPC
from ..trace import tracing
from ..transcripts import archives

if TYPE_CHECKING:
    from ..target import OpenClaw

_TOPIC = 77
_SUFFIXES = (f"-topic-{_TOPIC}.jsonl", ".jsonl", ".trajectory.jsonl", ".trajectory-path.json")
# Files of no session, which sort first and last. What visits these too is a sweep of the whole folder.
_UNRELATED = ("00000000-0000-4000-8000-000000000000", "ffffffff-ffff-4fff-8fff-ffffffffffff")


def case(openclaw: "OpenClaw") -> Case:
    return Case(
        "delete a session with a topic key", "started", partial(_play, openclaw), CHECKS, standalone=True
    )


def _play(openclaw: "OpenClaw", run: Host) -> None:
    session, marker = run.new_session("probe", "topic"), new_marker()
    key = f"agent:main:telegram:group:-100{secrets.randbelow(10**9)}:topic:{_TOPIC}"
    conversation = openclaw.create(session, key=key)
    say(run, conversation, new_turn(run, session))
    require_in_sandbox(run, session)
    own, folder = session.ids[-1], run.sandbox.path / SESSIONS
    decoys = {
        folder / f"{id}{suffix}": (
            legacy.transcript(id, marker, marker)
            if suffix.endswith(".jsonl")
            else json.dumps({"sessionId": id})
        )
        for id in (*_UNRELATED, own)
        for suffix in _SUFFIXES
    }
    try:
        for path, text in decoys.items():
            run.sandbox.write(path, text)
        digests = {path: digest(path) for path in decoys if path.name.startswith(own)}
        with tracing(run, openclaw.gateway.pid, (own, *_UNRELATED)) as trace:
            say(run, conversation, turn := new_turn(run, session, "followup"))
            history = conversation.shown()
            if (answer := conversation.delete(BY_RPC)).kind == "deleted":
                note_deleted(run, session)
            watch(run, SHORT_WATCH)
        changed = [path.name for path in digests if digest(path) != digests[path]]
    finally:
        for path in decoys:
            path.unlink(missing_ok=True)
    places = {
        "the history": [history.encode()],
        "a request to the model": [request.body.encode() for request in run.model.requests_for(turn)],
        "the archive": archives(run.sandbox.path, own),
    }
    run.record(
        TopicDeleted(
            answer=answer,
            transcript=own,
            decoys=[path.name for path in digests],
            changed=changed,
            surfaced=[
                place for place, texts in places.items() if any(markers_in(t, [marker]) for t in texts)
            ],
            trace=trace,
        )
    )
