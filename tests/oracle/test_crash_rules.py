import pytest

from wipecheck.core.capabilities import Capabilities, Kept
from wipecheck.core.crashes import DeleteTraced, ErrorTried, FileCall, KillTried, Listing, Restarted
from wipecheck.core.events import Answer, Match, Record, Resumed, Scanned, Unread
from wipecheck.core.manifest import Session
from wipecheck.oracle.rules.crashes import AFTER_ERRORS, AFTER_KILLS

SESSIONS = [
    Session(role="probe", name=name, markers={"prompt": f"{name}-asks", "reply": f"{name}-hears"})
    for name in ("control", "doomed")
]
DELETED, FAILED = Answer(kind="deleted", text="Deleted."), Answer(kind="undecided", text="It failed.")
CALL = FileCall(name="unlink", paths=["store/doomed"], point="menu:unlink:store/doomed:1", state=1)
# Even the undisturbed delete leaves these.
ALWAYS = [("doomed-asks", "history", "live"), ("doomed-asks", "index.db", "recoverable")]


def scan(*stored, left=(("control-asks", "history", "live"),), unreadable=()):
    texts = [(f"{name}-{verb}", f"store/{name}", "live") for name in stored for verb in ("asks", "hears")]
    return Scanned(
        when="",
        matches=[Match(marker=m, path=p, kind=k, location="") for m, p, k in [*texts, *ALWAYS, *left]],
        records=[Record(session=name, path=f"store/{name}") for name in stored],
        unreadable=list(unreadable),
    )


def seen(*stored, listed=None, resumes=None, **more):
    return Restarted(
        listing=Listing(sessions=stored if listed is None else listed),
        resumes=[
            Resumed(session=s.name, opened=s.name in (stored if resumes is None else resumes))
            for s in SESSIONS
        ],
        scan=scan(*stored, **more),
    )


WHOLE, GONE = seen("control", "doomed"), seen("control")
GHOST = seen("control", listed=["control", "doomed"])


def killed(restarted=WHOLE, end=GONE, **more):
    return KillTried(point=CALL.point, restarted=restarted, answer=DELETED, end=end, **more)


def failed(answer=DELETED, left=GONE.scan, fired=True, **more):
    return ErrorTried(point=CALL.point, fired=fired, answer=answer, left=left, **more)


@pytest.fixture
def troubles(history_of, results_of):
    def judge(*tries, **changes):
        facts = {"calls": [CALL], "before": WHOLE, "left": GONE.scan, "after": GONE} | changes
        trace = DeleteTraced(session="doomed", way="menu", answer=DELETED, **facts)
        capabilities = Capabilities(record_globs=("store/*",), kept=(Kept("archive", "It says so.", "docs"),))
        history = history_of(SESSIONS, trace, *tries, capabilities=capabilities)
        results = results_of(history, *AFTER_KILLS, AFTER_ERRORS[-1])
        return {id.partition(".")[2]: each.status for id, each in results.items() if each.status != "pass"}

    return judge


def leaving(marker, path, kind="live"):
    return seen("control", left=[(marker, path, kind), ("control-asks", "history", "live")])


@pytest.mark.parametrize(
    ("kill", "expected"),
    [
        (killed(), {}),
        (killed(GONE), {}),
        (killed(GHOST), {"whole_or_gone": "warn"}),
        (killed(GHOST, pending=True), {}),
        (killed(GHOST, GHOST), {"whole_or_gone": "fail"}),
        (killed(seen("control", "doomed", resumes=["control"])), {"whole_or_gone": "warn"}),
        (killed(WHOLE, WHOLE), {"orphans": "fail"}),
        (killed(end=leaving("doomed-asks", "undo")), {"orphans": "fail"}),
        (killed(end=leaving("doomed-hears", "history")), {"orphans": "fail"}),
        (killed(end=leaving("doomed-asks", "index.db")), {"orphans": "fail"}),
        (killed(end=leaving("doomed-hears", "index.db-wal", "recoverable")), {}),
        (killed(end=leaving("doomed-hears", "other.db", "recoverable")), {"orphans": "warn"}),
        (killed(end=leaving("doomed-hears", "archive")), {"orphans": "warn"}),
        (killed(seen("control", listed=[])), {"bystanders": "fail"}),
        (killed(seen("control", resumes=[])), {"bystanders": "fail"}),
        (killed(end=seen("control", left=[])), {"bystanders": "warn"}),
        (killed(end=seen()), {"bystanders": "fail"}),
    ],
)
def test_what_a_kill_leaves(troubles, kill, expected):
    assert troubles(kill, failed()) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (failed(FAILED, WHOLE.scan), {}),
        (failed(None), {}),
        (failed(DELETED, WHOLE.scan), {"reported": "fail"}),
        (failed(DELETED, leaving("doomed-hears", "undo").scan), {"reported": "fail"}),
        (failed(None, WHOLE.scan), {"reported": "unknown"}),
        (failed(FAILED, restarted=seen()), {"bystanders": "fail"}),
        (failed(FAILED, scan(), state_skipped=True), {"bystanders": "fail"}),
        (failed(fired=False), {"bystanders": "unknown", "reported": "unknown"}),
        (failed(stall="It hung."), {"bystanders": "unknown", "reported": "unknown"}),
    ],
)
def test_what_an_error_leaves(troubles, error, expected):
    assert troubles(killed(), error) == expected


@pytest.mark.parametrize(
    ("tries", "changes"),
    [
        ([], {}),
        ([killed(), failed()], {"before": GONE}),
        ([killed(), failed()], {"before": seen("control", "doomed", listed=["doomed"])}),
        ([killed(), failed()], {"after": WHOLE, "left": WHOLE.scan}),
        ([killed(), failed()], {"left": scan("control", unreadable=[Unread(path="a", reason="b")])}),
    ],
)
def test_what_was_not_seen_is_unknown(troubles, tries, changes):
    assert list(troubles(*tries, **changes).values()) == ["unknown"] * 4


def test_what_a_second_undisturbed_delete_leaves_is_excused_unless_that_one_failed(troubles):
    cached = leaving("doomed-asks", "cache")
    tries = (killed(end=cached), failed(left=cached.scan))
    blamed = {"orphans": "fail", "reported": "fail"}
    assert troubles(*tries) == blamed
    assert troubles(*tries, again=(cached.scan, cached.scan)) == {}
    assert troubles(*tries, again=(cached.scan, GONE.scan)) == {"orphans": "fail"}
    kept_whole = scan("control", "doomed", left=[("doomed-asks", "cache", "live")])
    assert troubles(*tries, again=(kept_whole, kept_whole)) == blamed
