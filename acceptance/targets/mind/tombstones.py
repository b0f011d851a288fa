"""`local.tombstones`: Mind's stores are sound, and guarded against a late write for the deleted sessions."""

import json
import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...checks.check import Check, Result, failed_if_any, unknown
from ...checks.delete import not_deleted
from ...core.case import Case
from ...core.events import Event
from ...core.history import History
from ...core.manifest import Session
from ...host.stores import quoted, tables
from ...scan import open_copy
from .identities import pair
from .stores import DATABASES, is_tombstone

if TYPE_CHECKING:
    from .target import Mind

# The columns that each database files a session under by its sid.
_GUARDED = {
    "history.db": "sid",
    "runtime.db": "sid",
    "effects.db": "sid",
    "approvals.db": "session_id",
    "agents.db": "root_session_id",
}


class StoreGuards(Event):
    unreadable: list[str] = []
    unsound: list[str] = []
    took_late_write: list[str] = []
    refused_late_write: int = 0
    unmarked_transcripts: list[str] = []
    plan_completed: bool = False


def tombstone_case(mind: "Mind") -> Case:
    expected = "The deletion is on record as completed, every store is sound, and each refuses a late write."
    check = Check("local.tombstones", expected, _judge, local=True)
    return Case(
        "try late writes on copies of the stores", "deleted", lambda _: _inspect(mind), [check], local=True
    )


def _inspect(mind: "Mind") -> None:
    family = [session for session in mind.run.manifest.family("root") if session.ids]
    guards = StoreGuards()
    for name in DATABASES:
        try:
            with open_copy(mind.stores.database(name)) as copy:
                if copy.execute("PRAGMA integrity_check").fetchall() != [("ok",)] or any(
                    copy.execute("PRAGMA foreign_key_check")
                ):
                    guards.unsound.append(name)
                for table, refused in _late_writes(copy, _GUARDED[name], family):
                    guards.refused_late_write += refused
                    guards.took_late_write += [] if refused else [f"{name} › table {table}"]
        except (OSError, sqlite3.Error) as error:
            guards.unreadable.append(f"{name} ({error})")
    marked = [path.name for path in mind.stores.state.glob("sessions/*/*/*/*.jsonl.deleted")]
    guards.unmarked_transcripts = [s.name for s in family if f"session-{s.id}.jsonl.deleted" not in marked]
    plans = mind.stores.query("history.db", "SELECT plan FROM session_deletions WHERE completed = 1")
    guards.plan_completed = any(family[0].id in json.dumps(json.loads(plan)["root"]) for (plan,) in plans)
    mind.run.record(guards)


def _late_writes(copy: sqlite3.Connection, column: str, family: list[Session]) -> Iterator[tuple[str, bool]]:
    """For each table and session, whether the tombstone refused a row. Other constraints decide nothing."""
    copy.execute("PRAGMA ignore_check_constraints = ON")
    for table, columns in tables(copy).items():
        for session in family if column in columns and not is_tombstone(table) else ():
            values = {**pair(session), column: session.id}
            insert = f"INSERT OR REPLACE INTO {quoted(table)} ({', '.join(map(quoted, columns))})"
            try:
                copy.execute(
                    f"{insert} VALUES ({', '.join('?' * len(columns))})", [values.get(c, 0) for c in columns]
                )
                yield table, False
            except sqlite3.IntegrityError as error:
                if "session has been deleted" in str(error):
                    yield table, True


def _judge(evidence: History) -> Result:
    guards = evidence.one(StoreGuards)
    problems = [f"{name} fails SQLite's own checks." for name in guards.unsound]
    problems += [f"{place} took a row for a deleted session." for place in guards.took_late_write]
    problems += [f"The {name}'s transcript has no .deleted marker." for name in guards.unmarked_transcripts]
    problems += (
        [] if guards.plan_completed or guards.unreadable else ["No completed deletion plan names the root."]
    )
    if doubt := not_deleted(evidence, "root"):
        return doubt
    if not problems and guards.unreadable:
        return unknown(f"Could not read {', '.join(guards.unreadable)}.")
    if not problems and not guards.refused_late_write:
        return unknown("No table could be tried with a late write.")
    return failed_if_any(problems, f"The stores refused {guards.refused_late_write} late writes.")
