"""Where OpenClaw keeps things and for how long, and how it is pointed at the scripted model."""

import uuid

from ... import Dialect, Kept, Tool
from ...tools import Sandbox
from .rpc import Client, Json

# Relative to the sandbox.
STATE = "home/.openclaw"
AGENT = f"{STATE}/agents/main"
DATABASE = f"{AGENT}/agent/openclaw-agent.sqlite"
SESSIONS = f"{AGENT}/sessions"
# What follows a transcript's id in the name of its archive.
ARCHIVE = ".jsonl.deleted."

# What its documents say that it keeps. Each source is a file in its npm package.
_DELETE = "openclaw/docs/cli/sessions.md, Delete sessions"
_MAINTENANCE = "openclaw/docs/reference/session-management-compaction/maintenance.md"
_ARCHIVED = "OpenClaw keeps a deleted session's whole transcript as an archive, with no age limit."
_INDEXED = "Its memory index keeps the text until `openclaw memory forget`."
_IMPORTED = "The originals of imported transcripts never expire."
KEPT = (
    # Not the files in which an archive is staged, which a kill leaves behind.
    Kept(f"{SESSIONS}/*{ARCHIVE}*.zst", _ARCHIVED, _MAINTENANCE),
    Kept(DATABASE, _ARCHIVED, _MAINTENANCE, location=r"\btable session_transcript_archives\b"),
    Kept(DATABASE, _INDEXED, _DELETE, location=r"\bmemory_index_chunks"),
    # The same index, while it is rebuilt after a compaction.
    Kept(f"{DATABASE}.memory-reindex-*", _INDEXED, _DELETE, location=r"\bmemory_index_chunks"),
    Kept(f"{AGENT}/session-sqlite-import-archive/*", _IMPORTED, _MAINTENANCE),
)
# These are the session's own records, so this excuses nothing after a delete.
_ROWS = r"\b(transcript_events|trajectory_runtime_events|session_transcript_fts|memory_index_chunks)"
KEPT_BY_RESET = (
    Kept(DATABASE, "A reset deletes no transcript, trajectory or search rows.", _MAINTENANCE, _ROWS),
)

DIALECT = Dialect(
    # Left alone, a command moves to the background after ten seconds, and the turn goes on without it.
    shell=Tool("exec", {"command": "{command}", "yieldMs": 120_000}),
    spawn=Tool("sessions_spawn", {"task": "{prompt}"}),
    not_a_prompt="<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>|A background task completed",
)


def new_key() -> str:
    return f"agent:main:{uuid.uuid4()}"


def environment(sandbox: Sandbox) -> dict[str, str]:
    switches = ("NO_RESPAWN", "DISABLE_BONJOUR", "SKIP_CHANNELS", "OFFLINE", "NO_AUTO_UPDATE")
    return {
        "OPENCLAW_STATE_DIR": str(sandbox.path / STATE),
        "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
        **{f"OPENCLAW_{switch}": "1" for switch in switches},
    }


def settings(sandbox: Sandbox, gateway: Client, model_url: str) -> Json:
    """Every store that is on by default stays on, the memory index included."""
    model = {"id": "m", "name": "m", "reasoning": True, "contextWindow": 200_000, "maxTokens": 4096}
    provider = {
        "baseUrl": f"{model_url}/v1",
        "apiKey": "fake",
        "api": "openai-completions",
        "models": [model],
    }
    return {
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": gateway.port,
            "auth": {"mode": "token", "token": gateway.token},
            "controlUi": {"enabled": False},
        },
        "models": {"mode": "replace", "catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "agents": {
            "defaults": {
                "model": {"primary": "mock/m"},
                "workspace": str(sandbox.workspace),
                "skipBootstrap": True,
                "heartbeat": {"every": "0m"},
                # So that a short conversation has something to compact, and a scripted summary is accepted.
                "compaction": {"mode": "default", "keepRecentTokens": 1},
            }
        },
        # Otherwise the model is not offered `sessions_spawn`.
        "tools": {"toolSearch": False},
        "update": {"checkOnStart": False},
        # The default is in the system's temp folder, whatever HOME and TMPDIR say.
        "logging": {"file": str(sandbox.tmp / "openclaw.log")},
    }
