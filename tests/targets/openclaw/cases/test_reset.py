import pytest

from wipecheck.core.events import ModelRequest, Watched
from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.cases import reset

MARKERS = {"prompt": "old", "reply": "older", "followup": "new"}
AFTER_DELETE = ("local.gone.reset", "residue.live.reset", "residue.recoverable.reset")


@pytest.fixture
def kept(judged, scan_of):
    def result(after, *, before=("old", "older"), sent=(), shown=(), search_results=0, strict=False):
        events = [
            ModelRequest(route="/", side=False, markers=["old"]),
            scan_of(*before),
            ModelRequest(route="/", side=False, markers=["new", *sent]),
            reset.WasReset(shown=["new", *shown], search_results=search_results),
        ]
        session = Session(role="probe", name="reset", markers=MARKERS)
        return judged(reset, [session], *events, after, strict=strict)["reset.kept"]

    return result


def test_kept_rows_are_a_warning_that_strict_fails(kept, scan_of):
    result = kept(scan_of("old"), search_results=1)
    assert result.status == "warn"
    assert "search still finds it" in result.detail
    assert kept(scan_of("old"), strict=True).status == "fail"


def test_text_in_an_undocumented_place_fails(kept, scan_of):
    assert kept(scan_of("old", path="tmp/openclaw.log")).status == "fail"


@pytest.mark.parametrize("where", [{"shown": ["old"]}, {"sent": ["older"]}, {"search_results": 1}])
def test_text_that_is_not_on_disk_but_comes_back_fails(kept, scan_of, where):
    assert kept(scan_of(), **where).status == "fail"


def test_a_reset_that_keeps_nothing_passes_only_after_presence(kept, scan_of):
    assert kept(scan_of("new")).status == "pass"
    assert kept(scan_of("new"), before=()).status == "unknown"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "pass pass pass"),
        ({"rows_after": ["reset"]}, "fail pass pass"),
        # What a reset may keep, a delete may not.
        ({"left": ["old"]}, "pass fail pass"),
        ({"left": ["old"], "kind": "recoverable"}, "pass pass warn"),
        ({"rows": []}, "unknown pass pass"),
        ({"answer": "refused"}, "unknown unknown unknown"),
        ({"stored": ["new"]}, "unknown unknown unknown"),
    ],
)
def test_the_delete_also_takes_what_came_before_the_reset(judged, scan_of, delete_of, change, expected):
    answer = change.get("answer", "deleted")
    session = Session(
        role="probe", name="reset", markers=MARKERS, check=AFTER_DELETE[0], deleted=answer == "deleted"
    )
    before = scan_of(*change.get("stored", MARKERS.values()), rows_of=change.get("rows", ["reset"]))
    after = scan_of(
        *change.get("left", ()), kind=change.get("kind", "live"), rows_of=change.get("rows_after", ())
    )
    results = judged(reset, [session], before, *delete_of("reset", answer), Watched(quiet=True), after)
    assert [results[id].status for id in AFTER_DELETE] == expected.split()
