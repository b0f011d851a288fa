"""What the planted defects cannot show: evidence that proves nothing is never a pass."""

import pytest

from wipecheck.checks.judge import judge
from wipecheck.core.events import Record, Scanned
from wipecheck.targets.dsh.aftermath import PageChanged
from wipecheck.targets.dsh.cases import ghosts, guards, partial, sidebar, stop, traces
from wipecheck.targets.dsh.dialog import DialogShown, Outcome
from wipecheck.targets.dsh.service import Reply, Submission
from wipecheck.targets.dsh.stores import CACHE, PLACES

GUARDS = {guard.name: guards.check_of(guard) for guard in guards.GUARDS}
DISK = traces.CHECKS[0]
LOG_FOLDER = "/run/.dsh/sessions/--run-work--/session-1"


@pytest.fixture
def status(history_of):
    return lambda check, *seen, **mode: judge(check, history_of([], *seen, **mode), strict=False).status


def snapshot(when, places=(), known=()):
    records = [Record(session="doomed", path="somewhere", location=place) for place in places]
    return traces.Traces(when=when, doomed=["doomed"], records=records, known=list(known), attachments={})


def look(*places):
    return Scanned(when="later", matches=[], records=snapshot("", places).records)


@pytest.mark.parametrize(
    "check",
    [
        *GUARDS.values(),
        *traces.CHECKS,
        *(stop.STOP, partial.FILES, partial.LIVE, ghosts.CLEANED, ghosts.SWEPT),
        *(sidebar.FACTS, sidebar.ROW, sidebar.ROW_RESTART, sidebar.VIEW, sidebar.BLANK, sidebar.DRAFT),
    ],
    ids=lambda check: check.id,
)
def test_no_evidence_is_unknown(status, check):
    assert status(check) == "unknown"


@pytest.mark.parametrize(
    ("guard", "reply", "lost", "wanted"),
    [
        ("unsaved", Reply(status=409, error="unpersisted"), [], "pass"),
        ("unsaved", Reply(status=409, error="active"), [], "fail"),
        ("cookie", Reply(status=401), ["its log folder"], "fail"),
        ("size", Reply(status=None), [], "pass"),
        ("size", Reply(status=500), [], "fail"),
        ("size", Reply(status=404), [], "unknown"),
        ("path", Reply(status=401), [], "unknown"),
        ("unknown", Reply(status=400), [], "unknown"),
        ("path", Reply(status=405), [], "unknown"),
    ],
)
def test_a_guard_needs_the_right_refusal_at_no_cost(status, guard, reply, lost, wanted):
    assert (
        status(GUARDS[guard], guards.GuardTried(guard=guard, request="it", reply=reply, lost=lost)) == wanted
    )


@pytest.mark.parametrize("check", traces.CHECKS, ids=lambda check: check.id)
def test_traces_that_were_never_there_prove_nothing(status, check):
    assert status(check, snapshot("before", PLACES[:-1]), snapshot("after")) == "unknown"


def test_a_cache_that_comes_back_much_later_fails(status):
    clean = [snapshot("before", PLACES), snapshot("after")]
    assert status(DISK, *clean, look()) == "pass"
    assert status(DISK, *clean, look(CACHE), look()) == "fail"
    assert status(DISK, *clean, look(), look(CACHE), verifying=True) == "fail"


def test_a_store_that_could_not_be_read_is_not_empty(status):
    unread = Scanned(when="later", matches=[], records=[], unreadable=[{"path": ".", "reason": "damaged"}])
    assert status(DISK, snapshot("before", PLACES), snapshot("after"), unread) == "unknown"


def test_a_fault_that_did_not_fire_is_unknown(status):
    sent = Submission(session_id="1", stop_activity=False, ended=True, reply=Reply(status=200, warnings=1))
    outcome = Outcome(sent=[sent], closed=False, asks_to_stop=False, warning="It went wrong.")
    attempt = partial.PartlyDeleted(fault="files", session_id="1", outcome=outcome, fired=True, log_left=True)
    assert status(partial.FILES, attempt) == "pass"
    assert status(partial.FILES, attempt.model_copy(update={"fired": False})) == "unknown"


def test_a_draft_that_was_never_saved_proves_nothing(status):
    changed = PageChanged(
        session="1", row_stayed=False, was_last=False, view="no session", had_draft=False, keys_left=[]
    )
    assert status(sidebar.DRAFT, changed) == "unknown"


@pytest.mark.parametrize(
    ("text", "stated", "wanted"),
    [
        (f"/run/work\n{LOG_FOLDER}", 2, "pass"),
        ("In /run/work. Stored under /run/.dsh/sessions/", 2, "pass"),
        (f"/run/work\n{LOG_FOLDER}", None, "unknown"),
        (f"/run/work-2\n{LOG_FOLDER}", 2, "fail"),
        (f"/run/work\n{LOG_FOLDER}2", 2, "fail"),
    ],
)
def test_the_dialog_has_to_give_whole_paths_and_a_count(status, text, stated, wanted):
    shown = DialogShown(
        session="1",
        text=text,
        stated_subagents=stated,
        subagents=2,
        workspace="/run/work",
        log_folder=LOG_FOLDER,
    )
    assert status(sidebar.FACTS, shown) == wanted


@pytest.mark.parametrize(
    ("code", "kind"), [(409, "refused"), *((c, "undecided") for c in (400, 401, 404, 422))]
)
def test_only_a_conflict_is_the_dialogs_refusal(code, kind):
    sent = Submission(session_id="s", stop_activity=False, ended=True, reply=Reply(status=code))
    assert Outcome(sent=[sent], closed=False, asks_to_stop=False, warning="No.").answer().kind == kind
