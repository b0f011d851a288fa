import pytest

from wipecheck.core.events import Answer, Unread
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.checks.family import CHECKS, EntryDeleted, Transcript
from wipecheck.targets.openclaw.config import SESSIONS

WHOLE = Transcript(rows={"session_windows": 1, "transcript_events": 3}, digest="whole", has_text=True)
DROPPED = Transcript(rows={}, digest="", has_text=False)
ARCHIVED = DROPPED.model_copy(update={"archives": [True]})
COPIED = WHOLE.model_copy(update={"archives": [True]})
DELETED = Answer(kind="deleted", text="deleted: true")
IDS = ["family.compaction", "family.shared", "family.usage"]
OLD = [Session(role="probe", name="a", markers={"prompt": "marker-a"})]


def two_deletes(check="family.shared", start=(), first=(), last=(), answer=DELETED):
    """Entries a and b share the transcript old. The arguments put defects into a correct history."""
    states = [
        {"a": WHOLE, "b": WHOLE, "old": WHOLE, **dict(start)},
        {"a": ARCHIVED, "b": WHOLE, "old": WHOLE, **dict(first)},
        {"a": ARCHIVED, "b": ARCHIVED, "old": ARCHIVED, **dict(last)},
    ]
    plan = [("a", ["a"], ["b", "old"]), ("b", ["b", "old"], [])]
    return [
        EntryDeleted(
            check=check,
            entry=entry,
            answer=answer,
            released=released,
            needed=needed,
            before=states[n],
            after=states[n + 1],
        )
        for n, (entry, released, needed) in enumerate(plan)
    ]


@pytest.mark.parametrize("id", IDS)
@pytest.mark.parametrize(
    ("defect", "status", "words"),
    [
        ({}, "pass", "With b went b, old"),
        ({"first": {"old": ARCHIVED}}, "fail", "old was changed or archived"),
        ({"first": {"old": COPIED}}, "fail", "old was changed or archived"),
        ({"first": {"old": WHOLE.model_copy(update={"digest": "cut"})}}, "fail", "old was changed"),
        ({"last": {"old": COPIED}}, "fail", "old still has rows in session_windows"),
        ({"last": {"a": COPIED}}, "fail", "a still has rows"),
        ({"last": {"old": DROPPED}}, "fail", "old has no archive"),
        ({"last": {"old": DROPPED.model_copy(update={"archives": [False]})}}, "fail", "old has no archive"),
        ({"answer": Answer(kind="refused", text="deleted: false")}, "fail", "deleted: false"),
        ({"start": {"old": DROPPED}}, "unknown", "had not stored the transcript old"),
    ],
)
def test_a_family(result_of, id, defect, status, words):
    result = result_of(CHECKS, id, [], *two_deletes(id, **defect))
    assert result.status == status
    assert words in result.detail


def test_a_family_that_was_not_deleted_to_the_end_is_unknown(result_of):
    assert result_of(CHECKS, "family.shared", [], two_deletes()[0]).status == "unknown"


@pytest.mark.parametrize(
    ("place", "status", "strict_status"),
    [
        ({"path": f"{SESSIONS}/a.jsonl.deleted.1.zst"}, "warn", "fail"),
        ({"table": "session_transcript_archives"}, "warn", "fail"),
        ({"table": "memory_index_chunks_fts_content"}, "warn", "fail"),
        ({"kind": "recoverable"}, "warn", "fail"),
        ({"table": "transcript_events"}, "fail", "fail"),
        ({"path": f"{SESSIONS}/a.jsonl"}, "fail", "fail"),
    ],
)
def test_only_documented_text_is_tolerated(result_of, look_at, place, status, strict_status):
    seen = (look_at("marker-a"), two_deletes()[0], look_at("marker-a", **place))
    result = result_of(CHECKS, "family.residue", OLD, *seen)
    assert (result.status, len(result.findings)) == (status, 1)
    assert "still in" in result.detail
    assert result_of(CHECKS, "family.residue", OLD, *seen, strict=True).status == strict_status


def test_absence_counts_only_after_presence_and_in_a_readable_sandbox(result_of, look_at):
    def status(before, after):
        return result_of(CHECKS, "family.residue", OLD, before, two_deletes()[0], after).status

    assert status(look_at("marker-a"), look_at()) == "pass"
    assert status(look_at(), look_at()) == "unknown"
    assert status(look_at("marker-a"), look_at(unreadable=[Unread(path="x", reason="locked")])) == "unknown"
