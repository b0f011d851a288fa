import pytest

from wipecheck.core.events import Answer, ModelRequest
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.checks.incognito import CHECKS, IncognitoDeleted
from wipecheck.targets.openclaw.config import SESSIONS as FOLDER

SESSIONS = [
    Session(role="control", name="control", markers={"reply": "control"}),
    Session(role="probe", name="incognito", markers={"prompt": "said", "attachment": "attached"}),
    Session(role="probe", name="incognito-child", parent="incognito", markers={"prompt": "delegated"}),
]
OWNERS = {"said": "incognito.clean", "attached": "incognito.attachment", "delegated": "incognito.subagent"}


@pytest.fixture
def statuses(result_of, look_at):
    def judge_all(before=("control",), after=None, wire=OWNERS, left=(), kind="deleted"):
        seen = (
            ModelRequest(route="/", side=False, markers=list(wire)),
            look_at(*before),
            IncognitoDeleted(answer=Answer(kind=kind, text=kind), held=[], left=list(left)),
            after or look_at(),
        )
        return {id: result_of(CHECKS, id, SESSIONS, *seen).status for id in OWNERS.values()}

    return judge_all


@pytest.mark.parametrize("marker", OWNERS)
def test_any_trace_fails_the_one_check_that_covers_it(statuses, look_at, marker):
    expected = {id: "fail" if id == OWNERS[marker] else "pass" for id in OWNERS.values()}
    assert statuses(before=("control", marker)) == expected
    assert statuses(after=look_at(marker, kind="recoverable")) == expected
    assert statuses(after=look_at(marker, path=f"{FOLDER}/a.jsonl.deleted.1.zst")) == expected
    assert statuses(left=[marker]) == expected


@pytest.mark.parametrize("doubt", [{"wire": ()}, {"before": ()}, {"kind": "refused"}])
def test_finding_nothing_needs_proof_that_there_was_something_to_find(statuses, doubt):
    assert set(statuses(**doubt).values()) == {"unknown"}
