"""Reads the state of transcripts: their rows, from a copy of the database, and their archives."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import Stalled
from ...core.manifest import Session
from ...scan import markers_in, open_copy
from .checks.family import Transcript
from .config import DATABASE, SESSIONS

_TABLES = {
    "session_nodes": "current_session_id",
    "session_windows": "session_id",
    "transcript_events": "session_id",
    "transcript_event_identities": "session_id",
}
_EVENTS = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"


def read_transcripts(sandbox: Path, sessions: Sequence[Session]) -> dict[str, Transcript]:
    try:
        with open_copy(sandbox / DATABASE) as database:
            return {session.name: _read(sandbox, database, session) for session in sessions}
    except (OSError, sqlite3.Error) as error:
        raise Stalled(f"Cannot read OpenClaw's transcripts: {error}.") from None


def archives(sandbox: Path, transcript_id: str) -> list[bytes]:
    return [path.read_bytes() for path in (sandbox / SESSIONS).glob(f"{transcript_id}.jsonl.deleted.*")]


def _read(sandbox: Path, database: sqlite3.Connection, session: Session) -> Transcript:
    own, markers = session.ids[-1], set(session.markers.values())
    cells = b"\n".join(packed or text.encode() for text, packed in database.execute(_EVENTS, [own]))
    counts = {
        table: database.execute(f"SELECT count(*) FROM {table} WHERE {column} = ?", [own]).fetchone()[0]
        for table, column in _TABLES.items()
    }
    return Transcript(
        rows={table: count for table, count in counts.items() if count},
        digest=hashlib.sha256(cells).hexdigest(),
        has_text=markers_in(cells, markers) == markers,
        archives=[markers_in(file, markers) == markers for file in archives(sandbox, own)],
    )
