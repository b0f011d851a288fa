"""Sessions in the old file format, and their import. Only such entries name a family of transcripts."""

import json
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from ...core.errors import Stalled
from ...core.manifest import Session
from ...host.host import Host
from .config import SESSIONS
from .rpc import Json

_IMPORT = ("doctor", "--session-sqlite", "import", "--session-sqlite-all-agents", "--json")


def transcript(transcript_id: str, prompt: str, reply: str) -> str:
    stamp = {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")}
    events: list[Json] = [{"type": "session", "version": 3, "id": transcript_id, **stamp}]
    for role, parent, text in (("user", None, prompt), ("assistant", "user", reply)):
        message = {"role": role, "content": [{"type": "text", "text": text}], "timestamp": _now()}
        events.append({"type": "message", "id": role, "parentId": parent, **stamp, "message": message})
    return "".join(json.dumps(event) + "\n" for event in events)


def entry(current: str, *, compacted: Sequence[str], usage: Sequence[str]) -> Json:
    """`compacted` holds the transcripts before and after one compaction, or nothing."""
    fields: Json = {"sessionId": current, "updatedAt": _now()}
    if compacted:
        before, after = compacted
        fields["compactionCheckpoints"] = [
            {"preCompaction": {"sessionId": before}, "postCompaction": {"sessionId": after}}
        ]
    if usage:
        fields["usageFamilySessionIds"] = [*usage, current]
    return fields


def import_entries(run: Host, entries: Mapping[str, Json], transcripts: Sequence[Session]) -> None:
    """The gateway must not be running."""
    folder = run.sandbox.path / SESSIONS
    for session in transcripts:
        text = transcript(session.ids[-1], session.markers["prompt"], session.markers["reply"])
        run.sandbox.write(folder / f"{session.ids[-1]}.jsonl", text)
    run.sandbox.write(index := folder / "sessions.json", json.dumps(entries))
    try:
        done = run.sandbox.execute([*run.target.command, *_IMPORT], run.target.environment())
    finally:
        # One that is left over keeps the gateway from starting.
        index.unlink(missing_ok=True)
    # It exits 0 also when it left transcripts out. The checks notice that, since they ask for presence.
    if done.status:
        raise Stalled(f"OpenClaw's import ended with status {done.status}.", done.output[-2000:])


def _now() -> int:
    return int(time.time() * 1000)
