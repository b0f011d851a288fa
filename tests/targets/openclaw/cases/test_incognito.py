import pytest

from wipecheck.core.events import Answer, ModelRequest, Shown
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.cases import incognito
from wipecheck.targets.openclaw.config import SESSIONS as FOLDER

SESSIONS = [
    Session(role="control", name="control", markers={"reply": "control"}),
    Session(role="probe", name="incognito", markers={"prompt": "said", "attachment": "attached"}),
    Session(role="probe", name="incognito-child", parent="incognito", markers={"prompt": "delegated"}),
]
OWNERS = {"said": "incognito.clean", "attached": "incognito.attachment", "delegated": "incognito.subagent"}


def request(*markers):
    return ModelRequest(route="/", side=False, markers=list(markers))


@pytest.fixture
def statuses(judged, scan_of):
    def judge_all(*later, before=("control",), wire=OWNERS, left=(), kind="deleted"):
        deleted = incognito.IncognitoDeleted(answer=Answer(kind=kind, text=kind), held=[], left=list(left))
        results = judged(incognito, SESSIONS, request(*wire), scan_of(*before), deleted, scan_of(), *later)
        return {id: result.status for id, result in results.items()}

    return judge_all


@pytest.mark.parametrize("marker", OWNERS)
def test_any_trace_fails_the_one_check_that_covers_it(statuses, scan_of, marker):
    expected = {id: "fail" if id == OWNERS[marker] else "pass" for id in OWNERS.values()}
    assert statuses(before=("control", marker)) == expected
    assert statuses(scan_of(marker, kind="recoverable")) == expected
    assert statuses(scan_of(marker, path=f"{FOLDER}/a.jsonl.deleted.1.zst")) == expected
    assert statuses(left=[marker]) == expected
    assert statuses(request(marker)) == expected
    assert statuses(Shown(program="the list", since=3, markers=[marker])) == expected


def test_what_was_displayed_before_the_delete_is_no_trace(statuses):
    assert set(statuses(Shown(program="the log", since=2, markers=list(OWNERS))).values()) == {"pass"}


@pytest.mark.parametrize("doubt", [{"wire": ()}, {"before": ()}, {"kind": "refused"}])
def test_finding_nothing_needs_proof_that_there_was_something_to_find(statuses, doubt):
    assert set(statuses(**doubt).values()) == {"unknown"}
