"""Two lists around a delete, on made-up histories."""

import pytest

from wipecheck.core.events import Answer, Archived, DeleteAnswered, DeleteStarted, Forked, Listed
from wipecheck.core.manifest import Session
from wipecheck.oracle.rules.listing import rows_stay
from wipecheck.oracle.sessions import Sessions

SESSIONS = [
    Session(role="root", name="root"),
    Session(role="probe", name="other", check="other.intact"),
    Session(role="probe", name="fork", source="other"),
]
DELETE = [
    DeleteStarted(session="root", way="menu", planted=[]),
    DeleteAnswered(session="root", answer=Answer(kind="deleted", text="")),
]
WITH, WITHOUT = Listed(sessions=["other"]), Listed(sessions=[])
AWAY, BACK = Archived(session="other", away=True), Archived(session="other", away=False)


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ([WITH, *DELETE, WITHOUT], "no longer listed"),
        ([AWAY, BACK, WITH, *DELETE, WITHOUT], "no longer listed"),
        ([AWAY, WITHOUT, *DELETE, WITH], "listed again"),
    ],
)
def test_a_row_that_another_delete_changes_fails(history_of, events, said):
    [violation] = rows_stay(history_of(SESSIONS, *events))
    assert said in violation.text
    assert list(violation.checks) == ["other.intact"]


@pytest.mark.parametrize(
    "events",
    [
        [Listed(sessions=["root", "other"]), *DELETE, WITH],
        [WITHOUT, *DELETE, WITHOUT],
        [WITHOUT, *DELETE, WITH],
        [WITH, WITHOUT],
        [WITH, *DELETE, AWAY, WITHOUT],
        [AWAY, WITHOUT, *DELETE, BACK, WITH],
        [WITH, *DELETE, Forked(session="fork", past=["x"]), WITHOUT],
    ],
    ids=["own row", "never listed", "late", "no delete", "archived", "taken out", "forked"],
)
def test_any_other_change_is_no_alarm(history_of, events):
    assert list(rows_stay(history_of(SESSIONS, *events))) == []


def test_deletes_are_judged_in_the_same_order_whichever_sandbox_was_first(history_of):
    sessions = [Session(role="probe", name=name, sandbox=name) for name in "ab"] + SESSIONS[:1]
    events = [DeleteStarted(session=s.name, sandbox=s.sandbox, way="menu", planted=[]) for s in sessions]
    for played in events, events[::-1]:
        deletions = history_of(sessions, *played).derived(Sessions).deletions
        assert [deletion.session.name for deletion in deletions] == ["root", "a", "b"]
