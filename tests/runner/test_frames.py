"""Baselines as a run reads, compares and accepts them."""

import subprocess
import sys
from pathlib import Path

import pytest

from wipecheck.core.capabilities import Capabilities
from wipecheck.core.errors import UsageError
from wipecheck.core.events import Frame
from wipecheck.core.manifest import Manifest, Session, TargetFacts
from wipecheck.core.options import Options
from wipecheck.host.directory import RunDirectory
from wipecheck.host.frames import BUNDLED, record_frame
from wipecheck.host.run import Run
from wipecheck.oracle.checks import story_checks
from wipecheck.runner.planning import player_for
from wipecheck.runner.preflight import preflight
from wipecheck.runner.registry import load_target

FRAME = "  Delete?\n\n› 1. No\n"


@pytest.fixture
def baseline(tmp_path):
    (tmp_path / "baselines" / "mind").mkdir(parents=True)
    return tmp_path / "baselines" / "mind" / "menu.txt"


@pytest.fixture
def compare(tmp_path, baseline, results_of):
    def result(*frames, **flags):
        options = Options(baselines=baseline.parents[1], **flags)
        sessions = [Session(role="root", name="root", ids=["sid_123"])]
        manifest = Manifest(target=TargetFacts(name="mind"), options=options, sessions=sessions)
        manifest.capabilities = Capabilities(frames=("menu",))
        run = player_for(
            Run(RunDirectory.create(tmp_path / "run", "mind"), manifest), "", load_target(options)
        ).host
        for frame in frames:
            record_frame(run, "menu", frame.replace("SANDBOX", str(run.sandbox.path)))
        return results_of(run.history(), *story_checks("menu.baseline"))["menu.baseline"]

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
    # Known files quote this text.
    assert result.detail.endswith(
        "\n--- baseline menu\n+++ seen\n@@ -1,3 +1,3 @@\n   Delete?\n \n-› 1. No\n+› 1. Yes"
    )


def test_an_empty_baseline_is_a_mismatch(compare, baseline):
    baseline.touch()
    assert compare(FRAME).status == "fail"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_baseline_in_another_encoding_is_unknown_and_says_why(compare, baseline, encoding):
    baseline.write_text(FRAME, encoding=encoding)
    result = compare(FRAME)
    assert (result.status, result.detail) == ("unknown", f"{baseline} is not UTF-8 text. Save it as UTF-8.")


def test_a_baseline_past_the_limit_is_unknown(compare, baseline):
    baseline.write_text(FRAME * 100_000)
    result = compare(FRAME)
    assert (result.status, "larger than 1 MiB" in result.detail) == ("unknown", True)


def test_an_update_replaces_an_unreadable_baseline_behind_its_link_and_keeps_its_mode(
    compare, baseline, tmp_path
):
    (shared := tmp_path / "shared.txt").write_text(FRAME, encoding="utf-16")
    shared.chmod(0o664)
    baseline.symlink_to(shared)
    assert compare(FRAME, snapshot_update=True).status == "pass"
    assert (shared.read_bytes(), shared.stat().st_mode & 0o777) == (FRAME.encode(), 0o664)


def test_an_update_leaves_a_matching_baseline_as_it_was_saved(compare, baseline):
    baseline.write_bytes(saved := FRAME.replace("\n", "\r\n").encode())
    assert (compare(FRAME, snapshot_update=True).status, baseline.read_bytes()) == ("pass", saved)


def test_an_update_that_cannot_be_written_is_unknown_and_says_why(compare, baseline):
    baseline.mkdir()
    result = compare(FRAME, snapshot_update=True)
    assert result.status == "unknown"
    assert result.detail.startswith(f"Cannot write the baseline {baseline}: ")
    assert "Is a directory" in result.detail


@pytest.mark.parametrize(("text", "status"), [("No\n", "pass"), ("Yes\n", "fail")])
def test_a_frame_that_was_stored_without_a_diff_keeps_its_status(history_of, results_of, text, status):
    frame = Frame(name="menu", text=text, baseline="No\n", baseline_path="menu.txt")
    history = history_of([], frame, capabilities=Capabilities(frames=("menu",)))
    del history.entries[0]["diff"], history.entries[0]["baseline_error"]
    assert results_of(history, *story_checks("menu.baseline"))["menu.baseline"].status == status


def test_pytest_writes_reads_and_diffs_the_same_files_as_a_run(compare, baseline, tmp_path):
    def session(shown, *flags):
        (tmp_path / "test_menu.py").write_text(
            "from wipecheck.host.frame_extension import FrameExtension\n"
            "class Menus(FrameExtension):\n"
            "    snapshot_dirname = 'baselines/mind'\n"
            "def test_menu(snapshot):\n"
            f"    assert {shown!a} == snapshot.use_extension(Menus)(name='menu')\n"
        )
        command = [sys.executable, "-B", "-m", "pytest", "-W", "error::UserWarning", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (other := baseline.with_name("other.txt")).write_text("Only a run asks for this one.\n")
    written = session(FRAME.replace("\n", "  \r\n"), "--snapshot-update")
    assert written.returncode == 0, written.stdout
    assert (compare(FRAME).status, other.exists()) == ("pass", True)
    assert (baseline.read_bytes(), baseline.stat().st_mode & 0o777) == (FRAME.encode(), 0o644)
    differing = session(FRAME.replace("No", "Yes"))
    assert (differing.returncode, "+› 1. Yes" in differing.stdout) == (1, True), differing.stdout


def test_no_command_loads_syrupy_before_it_is_needed():
    code = (
        "import sys, wipecheck.cli, wipecheck.commands.scan, wipecheck.runner.execute\n"
        "import wipecheck.runner.verify\n"
        "print(*{'syrupy', 'pytest'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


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
