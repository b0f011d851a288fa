"""The ACP driver, on its stand-in."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.core.options import Options
from wipecheck.drivers.acp.conformance import CONFORMANCE, AcpDeleted, AcpGarbage, AcpInitialized, AcpListed
from wipecheck.runner.registry import load_target

STANDIN = Path(__file__).parents[2] / "fixtures/acp_agent"
FILE = (STANDIN / "acp.toml").read_text()
ACP = [check.id for check in CONFORMANCE.checks]


@pytest.fixture
def run(wipecheck, tmp_path):
    def with_modes(modes, *flags, more=""):
        (file := tmp_path / "agent.toml").write_text(FILE + more)
        agent = shlex.join([sys.executable, "-IS", str(STANDIN / "agent.py"), *modes.split()])
        return wipecheck("--target", file, "--entrypoint", agent, "--directory", "run", "--jobs=5", *flags)

    return with_modes


def having(outcome, *statuses):
    return {id for id, status in outcome.statuses.items() if status in statuses}


def told(outcome, id):
    return json.dumps(next(check for check in outcome.report["checks"] if check["id"] == id))


@pytest.mark.slow
def test_a_clean_agent_passes_every_way_with_the_files_capabilities(run, wipecheck):
    outcome = run("refuses-open", "--strict", more="[acp]\ncapabilities = { _meta = { editor = 7 } }\n")
    assert outcome.status == 0, outcome.stdout
    for_each_way = {
        f"{c}{way}" for c in ("residue.live", "delete.busy") for way in ("", ".closed", ".command")
    }
    assert having(outcome, "pass") >= {*ACP, *for_each_way, "fork.intact", "screen.forgotten"}
    assert {"attachment", "approval"} <= {row["name"] for row in outcome.report["coverage"] if row["tested"]}
    assert "advertised" not in outcome.report["command"]
    assert "editor" in told(outcome, "acp.capabilities")
    log = (outcome.directory / "evidence/acp-001.log").read_text()
    assert '"clientCapabilities": {"_meta": {"editor": 7}}' in log
    assert wipecheck("--verify", "--directory", outcome.directory).status == 0


@pytest.mark.slow
def test_a_soft_delete_conforms_and_still_fails(run):
    outcome = run("plain soft")
    assert having(outcome, "fail") >= {"residue.live", "residue.live.command"}
    assert not having(outcome, "unknown")
    assert having(outcome, "pass") >= {*ACP, "resume.refused"}
    assert having(outcome, "skip") >= {"fork.intact", "residue.live.closed"}


@pytest.mark.slow
def test_each_promise_of_the_protocol_can_be_broken(run):
    outcome = run("stale-list stale-index needs-load strict-ids reads-files remembers keeps-resources")
    assert having(outcome, "fail") >= set(ACP) - {"acp.delete_unknown"}
    assert outcome.statuses["acp.delete_unknown"] == "warn"
    assert "the list of sessions after the delete: busy-closed prompt" in told(outcome, "screen.forgotten")
    assert "The deleted session was resumed" in told(outcome, "resume.refused")
    assert "messages about root" in told(outcome, "screen.forgotten")
    assert {finding["channel"] for finding in outcome.report["findings"]} == {"resource"}


@pytest.mark.slow
def test_what_a_process_remembers_is_asked_for_in_each_way(run):
    outcome = run("resumes-deleted quotes-deleted prompt-restores hides-forks copies-links")
    assert "The deleted session was resumed" in told(outcome, "resume.refused")
    assert "about busy-closed after the delete: busy-closed prompt" in told(outcome, "screen.forgotten")
    assert "The busy-command is still recorded" in told(outcome, "local.gone.command")
    assert "The fork session is no longer listed" in told(outcome, "fork.intact")
    assert "home/.acp-standin/linked" in {finding["path"] for finding in outcome.report["findings"]}


@pytest.mark.slow
def test_a_late_title_a_folders_list_and_a_forks_source_are_not_missed(run):
    outcome = run("late-title stale-folder-list fork-takes-source")
    assert "messages about late-open after the delete" in told(outcome, "screen.forgotten")
    assert outcome.statuses["acp.list.same_connection"] == "fail"
    assert "after the delete of a fork with a source" in told(outcome, "fork.intact")


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "cause"), [("garbage", "Deleting..."), ("dies", "status 7")])
def test_an_agent_that_breaks_off_is_unknown_with_its_errors(run, mode, cause):
    outcome = run(mode, "--only", "delete.lookalike")
    assert (outcome.status, outcome.statuses["delete.lookalike"]) == (3, "unknown")
    assert cause in told(outcome, "delete.lookalike")
    assert "The stand-in is out of order." in outcome.stderr


@pytest.mark.slow
def test_a_process_that_breaks_off_when_asked_again_leaves_its_memory_unknown(run):
    outcome = run("dies-on-revisit")
    assert having(outcome, "unknown") >= {"resume.refused", "screen.forgotten"}
    assert "status 7 before it answered session/resume" in told(outcome, "resume.refused")


@pytest.mark.slow
def test_an_agent_without_delete_is_refused(run):
    outcome = run("no-delete")
    assert (outcome.status, "does not advertise session/delete" in outcome.stderr) == (2, True)
    assert not outcome.directory.exists()


def test_another_product_of_the_same_name_is_told_its_own_target():
    advertised = {"protocolVersion": 1, "agentInfo": {"version": "1.19.5"}}
    with pytest.raises(UsageError, match=r"whose target is opencode\."):
        load_target(Options(target="opencode-acp", advertised=advertised))


def test_try_says_that_it_cannot(wipecheck):
    outcome = wipecheck("try", STANDIN / "acp.toml")
    assert (outcome.status, "no screen to try" in outcome.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (FILE + '[screen]\nready = ">"', "screen: With protocol"),
        (FILE + '[sessions]\nlist = { arguments = "ls" }', "sessions.list: With protocol"),
        (FILE + "[acp]\ncapabilities = { terminal = true }", "serves no"),
        (FILE + "[acp]\ncapabilities = { fs = { readTextFile = true } }", "serves no"),
        (FILE + "[acp]\ncapabilities = { since = 2026-01-01 }", "no dates"),
        (FILE + 'stores = ["title"]', 'Leave out "title"'),
        (FILE.replace('"acp"', '"apc"'), "Did you mean acp"),
        (FILE.replace("{model_url}", "x"), "Nothing points"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, problem):
    (file := tmp_path / "agent.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"line \d+: .*{problem}") as refusal:
        load_target(Options(target=str(file)))
    assert "\n" not in str(refusal.value)


def test_a_list_proves_nothing_of_a_session_that_it_never_showed(history_of, results_of):
    offered = {"agentCapabilities": {"sessionCapabilities": {"list": {}}}}
    start = AcpInitialized(process=1, sent={}, advertised=offered)
    shown, empty = (AcpListed(process=1, sessions=names, markers=[]) for names in (["root"], []))
    delete = AcpDeleted(process=1, session="root", state="open", code=None, error="")

    def status(*events):
        return results_of(history_of([], start, *events), *CONFORMANCE.checks)[
            "acp.list.same_connection"
        ].status

    assert status(shown, delete, empty) == "pass"
    assert status(empty, delete, empty) == "unknown"
    assert status(shown, delete) == "unknown"
    assert status(shown, delete, shown) == "fail"
    assert status(shown, delete, empty, shown.model_copy(update={"process": 2})) == "pass"
    assert status(shown, delete, empty, AcpGarbage(process=1, reason="Noise.")) == "unknown"
