"""What the planted defects cannot show: a history that proves nothing is never a pass."""

import pytest

from wipecheck import Record, Session, TurnState
from wipecheck.cases import Scanned, TurnStates
from wipecheck.core.events import Unread
from wipecheck.targets.dsh.api import ListedSession
from wipecheck.targets.dsh.cases import guards, partial, traces
from wipecheck.targets.dsh.cases.claims import CASES
from wipecheck.targets.dsh.dialog import ButtonPressed, DialogShown
from wipecheck.targets.dsh.page import PageRead
from wipecheck.targets.dsh.service import DeleteRequest, RouteReply
from wipecheck.targets.dsh.stores import CACHE, PLACES

CHECKS = {check.id: check for case in CASES for check in case.checks if "forgotten" not in check.id}
LOG_FOLDER = "/run/.dsh/sessions/--run-work--/session-1"
SESSIONS = [
    *(Session(role="probe", name=name, ids=[name], deleted=True) for name in ("pinned", "archived")),
    *(Session(role="probe", name=name, ids=[name]) for name in ("read-only", "running")),
    Session(role="probe", name="open", ids=["open"], markers={"draft": "unsent"}),
    Session(role="probe", name="open-child", ids=["open-child"], parent="open"),
]


@pytest.fixture
def status(history_of, results_of):
    def of(id, *events, **mode):
        return results_of(history_of(SESSIONS, *events, **mode), CHECKS[id])[id].status

    return of


def scan(when="later", places=(), **more):
    records = [Record(session="pinned", path="somewhere", location=place) for place in places]
    return Scanned(when=when, matches=[], records=records, **more)


def turns(state):
    names = ("pinned", "archived")
    return TurnStates(turns=[TurnState(session=name, turn=name, state=state, status=200) for name in names])


def page(when, selected, listed, keys=(), markers=()):
    return PageRead(
        when=when,
        session="open",
        rows=list(listed),
        selected=selected,
        listed={id: ListedSession(**fields) for id, fields in listed.items()},
        archived=["archived"],
        storage_keys=list(keys),
        storage_markers=list(markers),
    )


def pressed(**reply):
    sent = DeleteRequest(session_id="read-only", **reply)
    return ButtonPressed(session="read-only", sent=[sent], closed=False, asks_to_stop=False, warning="No.")


@pytest.mark.parametrize("id", CHECKS)
def test_an_empty_history_is_unknown(status, id):
    assert status(id) == "unknown"


@pytest.mark.parametrize(
    ("guard", "reply", "missing", "wanted"),
    [
        ("guard.unsaved", RouteReply(status=409, error="unpersisted"), [], "pass"),
        ("guard.unsaved", RouteReply(status=409, error="active"), [], "fail"),
        ("guard.cookie", RouteReply(status=401), ["its place in the list"], "fail"),
        ("guard.size", RouteReply(status=None), [], "pass"),
        ("guard.size", RouteReply(status=500), [], "fail"),
        ("guard.size", RouteReply(status=404), [], "unknown"),
        ("guard.path", RouteReply(status=401), [], "unknown"),
        ("guard.unknown", RouteReply(status=400), [], "unknown"),
        ("guard.path", RouteReply(status=405), [], "unknown"),
    ],
)
def test_a_guard_needs_the_right_refusal_at_no_cost(status, guard, reply, missing, wanted):
    tried = guards.GuardTried(guard=guard, request="it", reply=reply, missing=missing)
    assert status(guard, tried, scan()) == wanted


def test_a_guarded_session_has_to_be_scanned_afterwards(status):
    tried = guards.GuardTried(guard="guard.own", request="it", reply=RouteReply(status=409))
    assert status("guard.own", scan(), tried) == "unknown"


def test_traces_that_were_never_there_prove_nothing(status):
    after, nothing = scan(traces.AFTER), traces.AttachmentsRead(digests={})
    assert status("traces.disk", scan(traces.BEFORE, PLACES[:-1]), after) == "unknown"
    assert status("traces.memory", turns("ended"), turns("absent"), after) == "pass"
    assert status("traces.memory", turns("absent"), turns("absent"), after) == "unknown"
    assert status("traces.neighbours", nothing, turns("absent"), after, nothing) == "unknown"


def test_a_cache_that_comes_back_much_later_fails(status):
    clean = [scan(traces.BEFORE, PLACES), scan(traces.AFTER)]
    assert status("traces.disk", *clean, scan()) == "pass"
    assert status("traces.disk", *clean, scan(places=[CACHE]), scan()) == "fail"
    assert status("traces.disk", *clean, scan(), scan(places=[CACHE]), verifying=True) == "fail"


def test_a_store_that_could_not_be_read_is_not_empty(status):
    unread = scan(unreadable=[{"path": ".", "reason": "damaged"}])
    assert status("traces.disk", scan(traces.BEFORE, PLACES), unread) == "unknown"


@pytest.mark.parametrize(("has_log", "wanted"), [(True, "pass"), (False, "unknown")])
def test_a_fault_has_to_fire(status, has_log, wanted):
    met = partial.ObstacleMet(session="read-only", has_log=has_log, listed=True)
    assert status("partial.files", pressed(status=200, warnings=1), met) == wanted


@pytest.mark.parametrize(
    ("markers", "keys", "wanted"),
    [(["unsent"], [], "pass"), ([], [], "unknown"), (["unsent"], ["dsh.sidebar.open-child"], "fail")],
)
def test_a_draft_has_to_be_saved_before_and_no_key_left_after(status, markers, keys, wanted):
    reads = page("before", "open", {"open": {}}, markers=markers), page("after", None, {}, keys)
    assert status("draft.gone", *reads) == wanted


@pytest.mark.parametrize(
    ("selected", "wanted"),
    [("other", "pass"), *((id, "fail") for id in ("fork", "archived", "elsewhere", "new", None))],
)
def test_the_view_has_to_move_to_an_ordinary_session_of_the_workspace(status, selected, wanted):
    others = {"other": {}, "fork": {"parentSessionId": "open"}, "archived": {}, "elsewhere": {"cwd": "/x"}}
    before = page("before", "open", {"open": {}, **others})
    assert status("view.moves", before, page("after", selected, {**others, "new": {"blank": True}})) == wanted


@pytest.mark.parametrize(
    ("text", "stated", "wanted"),
    [
        (f"/run/work\n{LOG_FOLDER}", 1, "pass"),
        ("In /run/work. Stored under /run/.dsh/sessions/", 1, "pass"),
        (f"/run/work\n{LOG_FOLDER}", None, "unknown"),
        (f"/run/work\n{LOG_FOLDER}", 0, "fail"),
        (f"/run/work-2\n{LOG_FOLDER}", 1, "fail"),
        (f"/run/work\n{LOG_FOLDER}2", 1, "fail"),
    ],
)
def test_the_dialog_has_to_give_whole_paths_and_a_count(status, text, stated, wanted):
    paths = {"workspace": "/run/work", "log_folder": LOG_FOLDER}
    assert (
        status("dialog.facts", DialogShown(session="open", text=text, stated_subagents=stated, **paths))
        == wanted
    )


@pytest.mark.parametrize(
    ("code", "kind"), [(409, "refused"), *((c, "undecided") for c in (400, 401, 404, 422))]
)
def test_only_a_conflict_is_the_dialogs_refusal(code, kind):
    assert pressed(status=code).answer().kind == kind


GONE, LOST = {"has_log": False, "has_row": False}, [DeleteRequest(session_id="open", status=None)]


@pytest.mark.parametrize(
    ("seen", "kind"),
    [
        ({**GONE, "notice": "Removed 3."}, "deleted"),
        # Each of these is then held to the rules for a deleted session, and fails them.
        ({"has_row": False, "closed": True}, "deleted"),
        ({"has_log": False, "closed": True}, "deleted"),
        ({**GONE, "sent": LOST, "closed": True}, "deleted"),
        ({**GONE, "sent": LOST, "notice": "No answer."}, "undecided"),
        ({**GONE, "warning": "Half done."}, "undecided"),
        ({"closed": True}, "undecided"),
        ({"error_status": 500, "notice": "It broke."}, "undecided"),
        ({"notice": "It is loaded."}, "refused"),
        ({"error_status": 409, "closed": True}, "refused"),
        ({"error_status": 409, "closed": True, "by_contract": True}, "refused"),
    ],
)
def test_another_design_is_judged_by_the_page_and_the_disk(seen, kind):
    quiet = {"sent": [], "closed": False, "asks_to_stop": False, "warning": "", "by_contract": False}
    assert ButtonPressed(session="open", **quiet | seen).answer().kind == kind


@pytest.mark.parametrize(
    ("unreadable", "wanted"), [([], "pass"), ([Unread(path=".", reason="a damaged registry")], "unknown")]
)
def test_a_stopped_session_is_gone_only_if_the_stores_were_read(status, unreadable, wanted):
    def press(*, asks_to_stop, **reply):
        sent = [DeleteRequest(session_id="running", **reply)]
        return ButtonPressed(
            session="running", sent=sent, closed=not asks_to_stop, asks_to_stop=asks_to_stop, warning=""
        )

    events = [
        press(status=409, error="active", asks_to_stop=True),
        TurnStates(turns=[TurnState(session="running", turn="running", state="active", status=200)]),
        press(status=200, asks_to_stop=False),
        scan(unreadable=unreadable),
    ]
    assert status("delete.stop", *events) == wanted
