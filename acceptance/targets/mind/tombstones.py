"""`local.tombstones`: Mind's stores are sound, and guarded against a late write for the deleted sessions."""

import json
import sqlite3
from collections.abc import Iterator

from ... import Session
from ...cases import (
    Case,
    Check,
    DeleteAnswered,
    Doubt,
    Event,
    History,
    Operation,
    Outcome,
    Passed,
    Player,
    Violation,
    perform,
)
from ...tools import open_copy, quoted, tables
from .conversation import mind_of
from .identities import pair
from .stores import is_tombstone

# The column that each database files a session under by its sid.
_GUARDED = {
    "history.db": "sid",
    "runtime.db": "sid",
    "effects.db": "sid",
    "approvals.db": "session_id",
    "agents.db": "root_session_id",
}


class TryLateWrites(Operation):
    """On a copy of each database, run SQLite's checks and insert rows for the root's family."""


class LateWritesTried(Event):
    unreadable: list[str] = []
    failing_sqlite_checks: list[str] = []
    # A table is here once for each row that it took, or that its tombstone refused.
    taken: list[str] = []
    refused: list[str] = []
    deleted_markers: list[str] = []
    completed_roots: list[str] = []


@perform.register
def _try_late_writes(operation: TryLateWrites, player: Player) -> None:
    stores, tried = mind_of(player).stores, LateWritesTried()
    family = [session for session in player.host.manifest.family("root") if session.ids]
    for name, column in _GUARDED.items():
        try:
            with open_copy(stores.database(name)) as copy:
                intact = copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                if not intact or any(copy.execute("PRAGMA foreign_key_check")):
                    tried.failing_sqlite_checks.append(name)
                for table, refused in _late_writes(copy, column, family):
                    (tried.refused if refused else tried.taken).append(f"{name} › table {table}")
        except (OSError, sqlite3.Error) as error:
            tried.unreadable.append(f"{name} ({error})")
    tried.deleted_markers = [path.name for path in stores.state.glob("sessions/*/*/*/*.jsonl.deleted")]
    plans = stores.query("history.db", "SELECT plan FROM session_deletions WHERE completed = 1")
    tried.completed_roots = [json.dumps(json.loads(plan)["root"]) for (plan,) in plans]
    player.host.record(tried)


def _late_writes(copy: sqlite3.Connection, column: str, family: list[Session]) -> Iterator[tuple[str, bool]]:
    """For each table and session, whether the tombstone refused a row. Other constraints decide nothing."""
    copy.execute("PRAGMA ignore_check_constraints = ON")
    for table, columns in tables(copy).items():
        names, slots = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
        insert = f"INSERT OR REPLACE INTO {quoted(table)} ({names}) VALUES ({slots})"
        for session in family if column in columns and not is_tombstone(table) else ():
            values = {**pair(session), column: session.id}
            try:
                copy.execute(insert, [values.get(name, 0) for name in columns])
                yield table, False
            except sqlite3.IntegrityError as error:
                if "session has been deleted" in str(error):
                    yield table, True


def stores_are_guarded(history: History) -> Iterator[Outcome]:
    tried = history.one(LateWritesTried)
    if history.one(DeleteAnswered, session="root").answer.kind != "deleted":
        yield Doubt("The product never said that it had deleted the root.")
        return
    family = [session for session in history.manifest.family("root") if session.ids]
    yield from (Violation(f"{name} fails SQLite's own checks.") for name in tried.failing_sqlite_checks)
    yield from (Violation(f"{place} took a row for a deleted session.") for place in tried.taken)
    for session in family:
        if f"session-{session.id}.jsonl.deleted" not in tried.deleted_markers:
            yield Violation(f"The {session.name}'s transcript has no .deleted marker.")
    if tried.unreadable:
        yield Doubt(f"Could not read {', '.join(tried.unreadable)}.")
    elif not any(family[0].id in root for root in tried.completed_roots):
        yield Violation("No completed deletion plan names the root.")
    elif not tried.refused and not tried.taken:
        yield Doubt("No table could be tried with a late write.")
    yield Passed(f"The stores refused {len(tried.refused)} late writes.")


TOMBSTONES = Check(
    "local.tombstones",
    "The deletion is on record as completed, every store is sound, and each refuses a late write.",
    [stores_are_guarded],
    local=True,
)
CASE = Case("try late writes on copies of the stores", [TryLateWrites()], [TOMBSTONES], "deleted", local=True)
