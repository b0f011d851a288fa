"""One run on the stand-in, from its pause to its cleanup, in a path with a space and non-ASCII letters."""

import json
import shutil
from types import SimpleNamespace

import psutil
import pytest

from wipecheck.host.disk import digest
from wipecheck.host.frame_extension import FrameExtension
from wipecheck.host.frames import BUNDLED
from wipecheck.scan import scan_tree

CONTRACT = """markers.planted delete.busy menu.baseline menu.cancel delete.confirmed delete.receipt
delete.scope delete.replay delete.missing remote.gone local.gone resume.refused control.intact fork.intact
residue.live residue.recoverable screen.forgotten model.forgotten wire.forgotten
isolation.config isolation.secrets isolation.writes isolation.network"""
AT_THE_PAUSE = """format service client_commit provider service_version openapi_sha256 control root busy
targets target_turns usage_before_delete sessions"""


class MindBaseline(FrameExtension):
    snapshot_dirname = BUNDLED / "mind"

    @classmethod
    def write_snapshot(cls, **_):
        pytest.fail("Mind's baseline is the real product's frame, and is never recorded from the stand-in.")


@pytest.fixture(scope="module")
def life(wipecheck, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    directory = folder / "a run é 会话"
    env = {"MIND_HOME": folder / "never-opened", "USERS_OWN_SECRET": "1"}
    running = wipecheck.start("--directory", directory, "--pause-before-delete", env=env).wait_for_pause()
    facts = json.loads((directory / "facts.json").read_text())
    root = next(session for session in facts["sessions"] if session["role"] == "root")
    started = running.descendants()
    paused = SimpleNamespace(
        facts=facts,
        found={
            finding.marker for finding in scan_tree(directory / "sandbox", root["markers"].values()).findings
        },
        environments=[p.environ() for p in started if "wipecheck.fixtures.mind.client" in p.cmdline()],
        cleanup=wipecheck("--directory", directory, "--cleanup"),
        verify=wipecheck("--directory", directory, "--verify"),
        # A second run at the same time must disturb neither.
        neighbour=wipecheck(
            "--only", "delete.busy", "--directory", folder / "neighbour", "--route", "chat_completions"
        ),
    )
    (directory / "continue-delete").touch()
    return SimpleNamespace(paused=paused, run=running.finish(), root=root, started=started)


@pytest.fixture
def copy(life, tmp_path):
    return shutil.copytree(life.run.directory, tmp_path / "copy", symlinks=True)


def test_every_check_passes_on_the_stand_in(life):
    # Mind deletes only the session that is open, so no id can be mistaken.
    others = {check["id"]: check["skip"] for check in life.run.report["checks"] if check["status"] != "pass"}
    assert others == {"delete.lookalike": "product_lacks"}, life.run.stdout
    assert life.run.statuses.keys() >= set(CONTRACT.split())
    assert len(life.run.statuses) == len(life.run.report["checks"])
    assert (life.run.status, life.run.report["findings"], life.paused.neighbour.status) == (0, [], 0)


def test_it_says_first_that_it_ran_a_stand_in(life):
    assert "stand-in" in life.run.stdout.splitlines()[0]
    assert "stand-in" in (life.run.directory / "report.json").read_text().splitlines()[0]
    assert life.run.report["target"]["standin"] is True


def test_it_prints_the_stages_of_minds_own_run(life):
    assert [json.loads(line)["stage"] for line in life.run.stdout.splitlines() if line.startswith("{")] == [
        *(
            "source_cli_starting",
            "control_conversation",
            "root_and_child_conversation",
            "cancel_then_continue",
        ),
        *("ready_for_database_verification", "confirm_delete", "formal_receipt_and_restart", "passed"),
    ]


def test_it_writes_the_facts_of_minds_own_run(life):
    facts = life.run.facts
    assert life.paused.facts.keys() >= set(AT_THE_PAUSE.split())
    assert facts["busy"] == {"status": 409, "code": "session_busy"}
    assert facts["missing"] == {"status": 404, "code": "session_missing"}
    assert (facts["delete_exit_code"], facts["deleted_resume_exit_code"]) == (0, 1)
    assert facts["remote_target_statuses"] == [404] * len(facts["target_turns"])
    assert facts["receipt"]["sid"] == facts["root"]["sid"] == facts["targets"][0]["sid"]
    assert facts["usage_before_delete"][0]["usage"]["total_tokens"] > 0
    assert facts["user_configuration_unchanged"] is True


@pytest.mark.parametrize("frame", ["delete-menu", "delete-menu-yes"])
def test_the_menu_equals_its_snapshot(life, snapshot, frame):
    shown = (life.run.directory / "evidence" / "frames" / f"{frame}.txt").read_text()
    assert shown == snapshot.use_extension(MindBaseline)(name=frame)


def test_the_pause_comes_while_the_text_is_there_and_names_the_databases(life):
    assert life.paused.found == {
        m for channel, m in life.root["markers"].items() if channel not in ("draft", "removed_file")
    }
    assert "history.db" in life.run.stderr
    assert "sqlite3 -readonly" in life.run.stderr


def test_a_paused_run_is_neither_cleaned_nor_verified(life):
    assert (life.paused.cleanup.status, life.paused.verify.status) == (2, 3)
    assert "Another wipecheck" in life.paused.cleanup.stderr


def test_the_target_gets_none_of_the_users_variables(life):
    (environment,) = life.paused.environments
    assert "USERS_OWN_SECRET" not in environment
    assert environment["HOME"] == str(life.run.directory / "sandbox" / "home")


def test_nothing_that_it_started_outlives_it(life):
    assert psutil.wait_procs(life.started, timeout=30)[1] == []


def test_verify_changes_neither_the_sandbox_nor_the_report(wipecheck, copy):
    untouched = [copy / name for name in ("sandbox", "evidence", "report.json", "facts.json")]
    before = list(map(digest, untouched))
    verified = wipecheck("--directory", copy, "--verify")
    assert (verified.status, verified.load("verify.json")["verdict"]) == (0, "pass")
    assert list(map(digest, untouched)) == before


def test_verify_sees_text_that_came_back_and_records_that_went(wipecheck, life, copy):
    (copy / "sandbox" / "tmp" / "cache").write_text(f"\n{life.root['markers']['reply']}")
    next(copy.glob(f"sandbox/**/session-{life.run.facts['control']['sid']}.jsonl")).unlink()
    (copy / "sandbox" / "workspace" / "notes.txt").unlink()
    verified = wipecheck("--directory", copy, "--verify")
    report = verified.load("verify.json")
    failed = {check["id"] for check in report["checks"] if check["status"] == "fail"}
    assert (verified.status, failed) == (1, {"residue.live", "control.intact", "workspace.intact"})
    (finding,) = report["findings"]
    assert [finding[key] for key in ("role", "channel", "path", "location")] == [
        "root",
        "reply",
        "tmp/cache",
        "line 2",
    ]


def test_cleanup_follows_no_link_keeps_the_evidence_and_can_be_repeated(wipecheck, life, tmp_path):
    directory = life.run.directory
    kept = shutil.copytree(directory, tmp_path / "kept", symlinks=True)
    (precious := tmp_path / "precious").mkdir()
    (precious / "file").write_text("mine")
    (directory / "sandbox" / "workspace" / "link").symlink_to(precious)
    try:
        assert [wipecheck("--directory", directory, "--cleanup").status for _ in range(2)] == [0, 0]
        assert all(session["deleted"] for session in life.run.facts["sessions"])
        assert {"sandbox", "decoy", "continue-delete"}.isdisjoint(path.name for path in directory.iterdir())
        assert life.run.report["verdict"] == "pass"
        assert list(directory.glob("evidence/*.cast"))
        assert (precious / "file").read_text() == "mine"
        assert wipecheck("--directory", directory, "--verify").status == 2
    finally:
        # The other tests need the run as it was, in whatever order they come.
        shutil.rmtree(directory)
        kept.rename(directory)


def test_cleanup_refuses_a_sandbox_that_is_a_link(wipecheck, copy, tmp_path):
    (copy / "sandbox").rename(tmp_path / "elsewhere")
    (copy / "sandbox").symlink_to(tmp_path / "elsewhere")
    assert wipecheck("--directory", copy, "--cleanup").status == 2
    assert (tmp_path / "elsewhere" / "workspace" / "notes.txt").exists()
