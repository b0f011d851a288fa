"""Baselines as a run reads, compares and accepts them."""

from pathlib import Path

import pytest

from wipecheck.checks.judge import judge
from wipecheck.checks.menu import menu_checks
from wipecheck.errors import UsageError
from wipecheck.run.context import Run
from wipecheck.run.directory import RunDirectory
from wipecheck.run.frames import BUNDLED, record_frame
from wipecheck.run.manifest import Manifest, Session, TargetFacts
from wipecheck.run.options import Options
from wipecheck.run.preflight import preflight
from wipecheck.targets.registry import load_target

FRAME = "  Delete?\n\n› 1. No\n"


@pytest.fixture
def baseline(tmp_path):
    (tmp_path / "baselines" / "mind").mkdir(parents=True)
    return tmp_path / "baselines" / "mind" / "menu.txt"


@pytest.fixture
def compare(tmp_path, baseline):
    def result(*frames, **flags):
        options = Options(baselines=baseline.parents[1], **flags)
        sessions = [Session(role="root", name="root", ids=["sid_123"])]
        manifest = Manifest(target=TargetFacts(name="mind"), options=options, sessions=sessions)
        run = Run(RunDirectory.create(tmp_path / "run", "mind"), manifest, load_target(options))
        for frame in frames:
            record_frame(run, "menu", frame.replace("SANDBOX", str(run.sandbox.path)))
        return judge(menu_checks(["menu"])[0], run.evidence(), strict=False)

    return result


@pytest.mark.parametrize(
    "saved",
    [
        FRAME,
        FRAME.replace("\n", "\r\n"),
        f"\ufeff{FRAME}",
        FRAME.rstrip(),
        f"\n{FRAME}\n\n".replace("?", "? "),
    ],
)
def test_a_baseline_matches_however_an_editor_saved_it(compare, baseline, saved):
    baseline.write_bytes(saved.encode())
    assert compare(FRAME).status == "pass"


def test_a_mismatch_shows_a_diff_and_changes_nothing(compare, baseline):
    baseline.write_text(FRAME)
    result = compare(FRAME.replace("No", "Yes"))
    assert (result.status, baseline.read_text()) == ("fail", FRAME)
    assert "-› 1. No\n+› 1. Yes" in result.detail


def test_a_missing_baseline_is_unknown_and_is_not_written(compare, baseline):
    assert (compare(FRAME).status, baseline.exists()) == ("unknown", False)


def test_an_update_accepts_the_frame_with_ids_and_paths_masked(compare, baseline):
    assert compare("Delete sid_123 in SANDBOX/home?", snapshot_update=True).status == "pass"
    assert baseline.read_text() == "Delete <id> in <sandbox>/home?\n"


def test_an_update_does_not_accept_a_menu_that_varies_within_the_run(compare):
    assert compare("one", "two", snapshot_update=True).status == "fail"


def test_minds_baseline_is_never_recorded_from_the_stand_in():
    options = Options(snapshot_update=True, baselines=Path(BUNDLED))
    with pytest.raises(UsageError, match="never recorded from the stand-in"):
        preflight(load_target(options), options)
