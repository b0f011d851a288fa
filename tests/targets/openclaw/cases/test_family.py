import pytest

from wipecheck.core.events import Unread, Watched
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.cases import family
from wipecheck.targets.openclaw.config import SESSIONS


def sessions_of(check):
    """As the import makes them. A transcript's markers are made of its name."""
    last_owner = {name: entry.name for entry in family.ENTRIES[check] for name in entry.members}
    return [
        Session(
            role="probe",
            name=name,
            ids=[name],
            markers={"prompt": name, "reply": f"{name} reply"},
            check=check,
            deleted=True,
            parent=None if owner == name else owner,
        )
        for name, owner in sorted(last_owner.items(), key=lambda pair: pair[0] != pair[1])
    ]


@pytest.fixture
def deletes(scan_of, delete_of):
    """One check's deletes, done right. `defects` gives a transcript another state at one scan."""

    def scan(states):
        whole = scan_of()
        for name, state in states.items():
            markers, archive = (name, f"{name} reply"), f"{SESSIONS}/{name}.jsonl.deleted.1.zst"
            whole.records += scan_of(rows_of=[name] * ("rows" in state)).records
            whole.matches += scan_of(*markers * ("text" in state)).matches
            whole.matches += scan_of(*markers * ("archive" in state), path=archive, table="").matches
        return whole

    def events(check, defects=(), answer="deleted"):
        sessions, defects = sessions_of(check), dict(defects)
        states = {session.name: "rows text" for session in sessions}
        found = [scan(states | defects.get("start", {}))]
        for entry in family.ENTRIES[check]:
            states |= {s.name: "archive" for s in sessions if entry.name in (s.name, s.parent)}
            found += [*delete_of(entry.name, answer), scan(states | defects.get(entry.name, {}))]
        return found

    return events


@pytest.mark.parametrize(
    ("check", "defects", "status", "words"),
    [
        ("compaction", {}, "pass", "With compacted went compacted, pre-compaction, post-compaction."),
        (
            "compaction",
            {"compacted": {"pre-compaction": "rows archive"}},
            "fail",
            "still has rows in session_w",
        ),
        ("compaction", {"compacted": {"post-compaction": ""}}, "fail", "post-compaction has no archive"),
        (
            "compaction",
            {"start": {"pre-compaction": ""}},
            "unknown",
            "not stored the transcript pre-compaction",
        ),
        ("shared", {}, "pass", "With owner-a went owner-a. With sharer-a went sharer-a, shared-a."),
        ("shared", {"owner-a": {"shared-a": "archive"}}, "fail", "shared-a was changed or archived"),
        (
            "shared",
            {"owner-a": {"shared-a": "rows text archive"}},
            "fail",
            "shared-a was changed or archived",
        ),
        ("shared", {"sharer-b": {"shared-b": "rows"}}, "fail", "shared-b was changed or archived"),
        ("shared", {"sharer-b": {"shared-b": "text"}}, "fail", "shared-b was changed or archived"),
        (
            "shared",
            {"owner-b": {"shared-b": "rows text"}},
            "fail",
            "Deleting owner-b: shared-b still has rows",
        ),
        (
            "shared",
            {"owner-b": {"owner-a": "rows archive"}},
            "fail",
            "Deleting owner-b: owner-a still has rows",
        ),
        ("usage", {}, "pass", "With successor went successor, predecessor."),
        ("usage", {"successor": {"shared-predecessor": "archive"}}, "fail", "shared-predecessor was changed"),
        ("usage", {"successor": {"predecessor": "rows text"}}, "fail", "predecessor has no archive"),
    ],
)
def test_a_family(judged, deletes, scan_of, check, defects, status, words):
    id = f"family.{check}"
    result = judged(family, sessions_of(id), *deletes(id, defects), Watched(quiet=True), scan_of())[id]
    assert result.status == status
    assert words in result.detail


def test_a_refusal_fails_and_a_family_that_was_not_deleted_to_the_end_is_unknown(judged, deletes):
    id = "family.shared"
    refused = judged(family, sessions_of(id), *deletes(id, answer="refused"))[id]
    assert (refused.status, refused.detail) == ("fail", "Deleting owner-a: it answered refused.")
    assert judged(family, sessions_of(id), *deletes(id)[:4])[id].status == "unknown"


@pytest.fixture
def residue(judged, deletes):
    def status(*last, imported=True, strict=False):
        sessions = [session for check in family.ENTRIES for session in sessions_of(check)]
        events = [event for check in family.ENTRIES for event in deletes(check)]
        if not imported:
            sessions[0].markers["reply"] = "never stored"
        return judged(family, sessions, *events, *last, strict=strict)["family.residue"].status

    return status


@pytest.mark.parametrize(
    ("place", "status"),
    [
        ({"path": f"{SESSIONS}/a.jsonl.deleted.1.zst"}, "warn"),
        ({"path": f"{SESSIONS}/a.jsonl.deleted.1.2.jsonl-stage"}, "fail"),
        ({"path": f"{SESSIONS}/a.jsonl.deleted.1.zst.2.tmp"}, "fail"),
        ({"table": "session_transcript_archives"}, "warn"),
        ({"table": "memory_index_chunks_fts_content"}, "warn"),
        ({"kind": "recoverable"}, "warn"),
        ({"table": "transcript_events"}, "fail"),
        ({"table": "trajectory_runtime_events"}, "fail"),
        ({"table": "session_transcript_fts_content"}, "fail"),
        ({"path": f"{SESSIONS}/a.jsonl"}, "fail"),
    ],
)
def test_only_documented_text_is_tolerated_and_never_the_records(residue, scan_of, place, status):
    last = Watched(quiet=True), scan_of("shared-a", **place)
    assert (residue(*last), residue(*last, strict=True)) == (status, "fail")


def test_absence_counts_only_after_presence_and_a_watch_and_in_a_readable_sandbox(residue, scan_of):
    watched = Watched(quiet=True)
    assert residue(watched, scan_of()) == "pass"
    assert residue(watched, scan_of(), imported=False) == "unknown"
    assert residue(scan_of()) == "unknown"
    assert residue(watched, scan_of(unreadable=[Unread(path="x", reason="locked")])) == "unknown"
