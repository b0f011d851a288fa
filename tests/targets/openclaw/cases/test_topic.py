import pytest

from wipecheck.core.events import ModelRequest, Unread, Watched
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.cases import topic
from wipecheck.targets.openclaw.trace import Trace

ARCHIVE = "openat own.jsonl.deleted.1.zst"
DECOYS = {"own-topic-77.jsonl": "digest", "own.trajectory.jsonl": "digest"}
MARKERS = {"prompt": "said", "reply": "answered", "decoy": "decoy"}
SESSION = Session(role="probe", name="topic", ids=["key", "own"], markers=MARKERS, check="topic.unchanged")


@pytest.fixture
def results(judged, scan_of, delete_of):
    def of(*calls, lacking="", answer="deleted", after=DECOYS, shown=(), sent=(), archived=(), unreadable=()):
        trace = Trace(accesses=[call.split() for call in calls], lacking=lacking)
        events = [
            scan_of("said", "answered", rows_of=["topic"]),
            ModelRequest(route="/", side=False, markers=list(sent)),
            *delete_of("topic", answer),
            Watched(quiet=True),
            topic.TopicDeleted(before=DECOYS, after=after, shown=list(shown), trace=trace),
            scan_of(*archived, path="own.jsonl.deleted.1.zst", unreadable=unreadable),
        ]
        return judged(topic, [SESSION], *events)

    return of


@pytest.mark.parametrize(
    ("seen", "status"),
    [
        ({"shown": ["said"], "sent": ["said"], "archived": ["said"]}, "pass"),
        ({"after": DECOYS | {"own.trajectory.jsonl": "absent"}}, "fail"),
        ({"shown": ["decoy"]}, "fail"),
        ({"sent": ["decoy"]}, "fail"),
        ({"archived": ["decoy"]}, "fail"),
        ({"answer": "refused"}, "unknown"),
        ({"unreadable": [Unread(path="own.jsonl.deleted.1.zst", reason="damaged")]}, "unknown"),
    ],
)
def test_legacy_files_stay_as_they_are(results, seen, status):
    assert results(**seen)["topic.unchanged"].status == status


@pytest.mark.parametrize(
    ("calls", "status"),
    [
        ([ARCHIVE], "pass"),
        ([ARCHIVE, "openat own-topic-77.jsonl"], "fail"),
        ([ARCHIVE, "statx own.trajectory.jsonl"], "fail"),
        ([ARCHIVE, "access own.trajectory.jsonl"], "fail"),
        ([], "unknown"),
        # A sweep of the whole folder excuses one measurement of each file that is there, and nothing else.
        ([ARCHIVE, "statx other.jsonl", "statx own.trajectory.jsonl"], "pass"),
        ([ARCHIVE, "statx other.jsonl", "statx own.trajectory.jsonl", "statx own.trajectory.jsonl"], "fail"),
        ([ARCHIVE, "statx other.jsonl", "statx own-topic-77.trajectory.jsonl"], "fail"),
        ([ARCHIVE, "openat other.jsonl", "openat own-topic-77.jsonl"], "fail"),
    ],
)
def test_the_trace(results, calls, status):
    assert results(*calls)["topic.unread"].status == status


def test_without_a_trace_it_says_what_was_not_shown(results):
    result = results(lacking="strace is not on PATH")["topic.unread"]
    assert result.status == "skip"
    assert result.detail.startswith("Not shown")
    assert "strace is not on PATH" in result.detail
