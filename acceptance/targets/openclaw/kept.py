"""What OpenClaw's documents say that it keeps. Each source is a file in its npm package."""

from ...core.capabilities import Kept
from .config import AGENT, DATABASE, SESSIONS

_DELETE = "openclaw/docs/cli/sessions.md, Delete sessions"
_MAINTENANCE = "openclaw/docs/reference/session-management-compaction/maintenance.md"
_ARCHIVE = "OpenClaw keeps a deleted session's whole transcript as an archive, with no age limit."
_INDEX = "Its memory index keeps the text until `openclaw memory forget`."

AFTER_DELETE = (
    Kept(f"{SESSIONS}/*.jsonl.deleted.*", _ARCHIVE, _MAINTENANCE),
    Kept(DATABASE, _ARCHIVE, _MAINTENANCE, location=r"\btable session_transcript_archives\b"),
    Kept(DATABASE, _INDEX, _DELETE, location=r"\bmemory_index_chunks"),
    # The same index, while it is rebuilt after a compaction.
    Kept(f"{DATABASE}.memory-reindex-*", _INDEX, _DELETE, location=r"\bmemory_index_chunks"),
    Kept(
        f"{AGENT}/session-sqlite-import-archive/*",
        "The originals of imported transcripts never expire.",
        _MAINTENANCE,
    ),
)

AFTER_RESET = (
    Kept(
        DATABASE,
        "A reset deletes no transcript, trajectory or search rows.",
        _MAINTENANCE,
        location=r"\b(transcript_events|trajectory_runtime_events|session_transcript_fts|memory_index_chunks)",
    ),
)
