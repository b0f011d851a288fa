import pytest

from wipecheck.core.manifest import Session
from wipecheck.targets.openclaw.checks.reset import RESET, WasReset

SESSIONS = [
    Session(role="probe", name="reset", markers={"prompt": "old", "reply": "older", "followup": "new"})
]


@pytest.fixture
def judged(result_of, look_at):
    def result(after, *, before=("old", "older"), strict=False, **turned_up):
        reset = WasReset(**{"shown": False, "sent": False, "found_by_search": False, **turned_up})
        return result_of([RESET], "reset.kept", SESSIONS, look_at(*before), reset, after, strict=strict)

    return result


def test_kept_rows_are_a_warning_that_strict_fails(judged, look_at):
    result = judged(look_at("old"), found_by_search=True)
    assert result.status == "warn"
    assert "is still in" in result.detail
    assert "search still finds it" in result.detail
    assert judged(look_at("old"), strict=True).status == "fail"


def test_text_in_an_undocumented_place_fails(judged, look_at):
    assert judged(look_at("old", path="tmp/openclaw.log")).status == "fail"


@pytest.mark.parametrize("where", ["shown", "sent", "found_by_search"])
def test_text_that_is_not_on_disk_but_comes_back_fails(judged, look_at, where):
    assert judged(look_at(), **{where: True}).status == "fail"


def test_a_reset_that_keeps_nothing_passes_only_after_presence(judged, look_at):
    assert judged(look_at("new")).status == "pass"
    assert judged(look_at("new"), before=()).status == "unknown"
