"""Sessions in the old file format, and their import. Only such entries name a family of transcripts."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ... import Session, Stalled, Target
from .config import SESSIONS
from .rpc import Json

_IMPORT = ("doctor", "--session-sqlite", "import", "--session-sqlite-all-agents", "--json")


@dataclass(frozen=True)
class LegacyEntry:
    """Transcripts are named as in the manifest. An entry goes by the name of its current one."""

    name: str
    # Those before and after one compaction.
    compacted: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    # The importer leaves out a transcript that two entries claim at once, so the second comes later.
    second: bool = False

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.compacted, *self.usage]))


def transcript(transcript_id: str, prompt: str, reply: str) -> str:
    stamp = {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")}
    events: list[Json] = [{"type": "session", "version": 3, "id": transcript_id, **stamp}]
    for role, parent, text in (("user", None, prompt), ("assistant", "user", reply)):
        message = {"role": role, "content": [{"type": "text", "text": text}], "timestamp": _now()}
        events.append({"type": "message", "id": role, "parentId": parent, **stamp, "message": message})
    return "".join(json.dumps(event) + "\n" for event in events)


def import_entries(target: Target, entries: Sequence[LegacyEntry], sessions: Mapping[str, Session]) -> None:
    """The gateway must not be running."""
    sandbox, unwritten = target.run.sandbox, dict(sessions)
    folder, ids = sandbox.path / SESSIONS, {name: session.ids[-1] for name, session in sessions.items()}
    for second in (False, True):
        batch = [entry for entry in entries if entry.second == second]
        for name in (name for entry in batch for name in entry.members if name in unwritten):
            sandbox.write(folder / f"{ids[name]}.jsonl", transcript(ids[name], **unwritten.pop(name).markers))
        index = {sessions[entry.name].id: _fields(entry, ids) for entry in batch}
        sandbox.write(folder / "sessions.json", json.dumps(index))
        try:
            done = sandbox.execute([*target.command, *_IMPORT], target.environment())
        finally:
            # One that is left over keeps the gateway from starting.
            (folder / "sessions.json").unlink(missing_ok=True)
        # It exits 0 also when it left transcripts out. The rules notice that, since they ask for presence.
        if done.status:
            raise Stalled(f"OpenClaw's import ended with status {done.status}.", done.output[-2000:])


def _fields(entry: LegacyEntry, ids: Mapping[str, str]) -> Json:
    fields: Json = {"sessionId": ids[entry.name], "updatedAt": _now()}
    if entry.compacted:
        before, after = ({"sessionId": ids[name]} for name in entry.compacted)
        fields["compactionCheckpoints"] = [{"preCompaction": before, "postCompaction": after}]
    if entry.usage:
        fields["usageFamilySessionIds"] = [ids[name] for name in (*entry.usage, entry.name)]
    return fields


def _now() -> int:
    return int(time.time() * 1000)
