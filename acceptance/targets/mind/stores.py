"""Reads Mind's local state from copies. Mind's own store code would prune and checkpoint it."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import Record, Session
from ...tools import files_named, open_copy, rows_naming

STATE = "home/mind-state"
HISTORY_DATABASE = f"{STATE}/history/history.db"
_IDENTITY_COLUMNS = ("sid", "session_id", "root_session_id", "run_id")
SUGGESTED_QUERIES = {
    "history.db": "SELECT cid, sid, status, title FROM conversation_session_cursors",
    "runtime.db": "SELECT cid, sid, turn_id, run_id FROM run_remote_requests",
    "effects.db": "SELECT cid, sid, count(*) FROM local_tool_results GROUP BY cid, sid",
    "approvals.db": "SELECT session_id, count(*) FROM approval_facts GROUP BY session_id",
    "agents.db": "SELECT root_session_id, length(payload) FROM agent_graph_checkpoints",
}


def is_tombstone(table: str) -> bool:
    return table == "session_deletions" or table.startswith("retired_")


class Stores:
    def __init__(self, sandbox: Path) -> None:
        self._sandbox = sandbox
        self.state = sandbox / STATE

    def database(self, name: str) -> Path:
        return self.state / "history" / name

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        databases = sorted(self.state.glob("history/*.db"))
        rows = rows_naming(
            self._sandbox, databases, sessions, _IDENTITY_COLUMNS, is_record=lambda t: not is_tombstone(t)
        )
        return files_named(self._sandbox, self.state.glob("sessions/*/*/*/*.jsonl"), sessions) + rows

    def query(self, name: str, sql: str, *parameters: object) -> list[Any]:
        """No rows while the database or its table has yet to be made, or is too busy to copy."""
        with suppress(OSError, sqlite3.OperationalError), open_copy(self.database(name)) as connection:
            return connection.execute(sql, parameters).fetchall()
        return []

    def run_of(self, turn: str) -> tuple[str, str] | None:
        """The local run id of a turn, and its status."""
        runs = "run_remote_requests AS request JOIN run_snapshots AS snapshot USING (run_id)"
        sql = f"SELECT run_id, snapshot.status FROM {runs} WHERE request.turn_id = ?"
        return next(iter(self.query("runtime.db", sql, turn)), None)

    def usage(self, session: Session, names: Sequence[str]) -> dict[str, Any] | None:
        """These columns of the session's row of token counts."""
        columns = [name for name in names if name.isidentifier()]
        sql = f"SELECT {', '.join(columns)} FROM conversation_context_usage WHERE sid = ?"
        rows = self.query("history.db", sql, session.id)
        return dict(zip(columns, rows[0], strict=True)) if rows else None

    def is_archived(self, session: Session) -> bool:
        sql = "SELECT 1 FROM conversation_session_cursors WHERE sid = ? AND status = 'archived'"
        return bool(self.query("history.db", sql, session.id))
