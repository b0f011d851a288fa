"""What a report says was tested, and what it says was left out."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from wipecheck.core.capabilities import Capabilities, Skip
from wipecheck.core.events import Answer, DeleteAnswered, DeleteStarted, Match, Scanned, Unread, Watched
from wipecheck.core.manifest import Session
from wipecheck.core.options import Options
from wipecheck.core.verdicts import Check
from wipecheck.oracle.coverage import coverage

SESSIONS = [
    Session(role="root", name="root", markers={"prompt": "p", "reply": "r", "tool": "t"}),
    Session(role="child", name="child", parent="root", markers={"prompt": "c"}),
    Session(role="fork", name="fork", source="root", markers={"inherited": "i"}),
]
CLAIMS = Capabilities(
    channels=frozenset({"tool", "title"}), subagent_depth=1, forks="independent", lacks=frozenset({"draft"})
)


def scan(markers="", **fields):
    matches = [Match(marker=marker, path="home/a", location="", kind="live") for marker in markers]
    return Scanned(when="", matches=matches, records=[], **fields)


def delete(answer="deleted"):
    answered = DeleteAnswered(session="root", answer=Answer(kind=answer, text=""))
    return DeleteStarted(session="root", way="menu"), answered, Watched(quiet=True)


@pytest.mark.parametrize(
    ("events", "tested", "why_not_tool"),
    [
        ((scan("prtci"), *delete(), scan()), "prompt reply tool subagent fork menu", ""),
        ((scan("pr"), *delete(), scan("tci")), "prompt reply menu", "never seen"),
        ((scan("prtci"), *delete("refused"), scan()), "", "confirmation"),
        ((scan("prtci"), *delete("undecided"), scan()), "", "confirmation"),
        ((scan("prtci"), *delete()), "", "not searched"),
        ((scan("prtci"), *delete(), scan(unreadable=[Unread(path="a", reason="")])), "", "not searched"),
    ],
)
def test_only_the_history_makes_something_tested(history_of, events, tested, why_not_tool):
    rows = {row.name: row for row in coverage(history_of(SESSIONS, *events, capabilities=CLAIMS))}
    assert [name for name, row in rows.items() if row.tested] == tested.split()
    assert why_not_tool in rows["tool"].reason
    skips = [rows[name].skip for name in ("title", "draft", "reasoning", "command")]
    assert skips == [None, "product_lacks", "not_described", "not_described"]


def test_a_turn_that_is_labelled_tool_is_no_tool_output(history_of):
    busy = Session(role="root", name="root", markers={"tool": "t", "tool_reply": "r"})
    rows = coverage(history_of([busy], scan("tr"), *delete(), scan(), capabilities=CLAIMS))
    assert [row.name for row in rows if row.tested] == ["prompt", "reply", "menu"]


@pytest.mark.parametrize("name", ["summary.md", "junit.xml", "report.html"])
def test_each_file_of_a_passing_run_shows_the_gaps_and_the_kind_of_each_skip(toy_run, name):
    report = toy_run(checks=[Check("toy.check", "", [lambda _: [Skip("It has none.")]])])
    text = Path(report.directory, name).read_text()
    assert (report.verdict, "partial" in text) == ("pass", False)
    assert "product lacks it" in text
    assert "The target describes no tool calls." in text


@pytest.mark.parametrize(
    ("require", "status", "skip"), [([], "skip", "not_described"), (["a"], "unknown", None)]
)
def test_a_required_skip_is_unknown(history_of, results_of, require, status, skip):
    check = Check("a", "", [lambda _: [Skip("Not said.", "not_described")]])
    result = results_of(history_of([], options=Options(require=require)), check)["a"]
    assert (result.status, result.skip) == (status, skip)


@pytest.mark.slow
def test_a_partial_run_says_so_everywhere_and_require_changes_its_status(wipecheck, tmp_path):
    for name in ("toy", "toy.py", "toy.toml"):
        shutil.copy(Path(__file__).parents[1] / "released/format-1" / name, tmp_path)
    flags = ("--target", "toy.toml", "--only", "delete.busy")
    run = wipecheck(*flags, "--directory", "run", cwd=tmp_path)
    assert (run.status, run.report["verdict"], run.report["partial"]) == (0, "pass", True), run.stdout
    assert json.dumps({"stage": "passed"}) in run.stdout
    assert "Verdict: partial pass" in run.stdout
    assert "channels and ways not tested" in run.stdout
    assert "Verdict: partial pass" in (run.directory / "summary.md").read_text()
    assert "<strong>partial pass</strong>" in (run.directory / "report.html").read_text()
    assert "partial" in ElementTree.parse(run.directory / "junit.xml").getroot().get("name")

    required = wipecheck(*flags, "--require", "delete.busy.menu", "--directory", "required", cwd=tmp_path)
    assert (required.status, required.statuses["delete.busy.menu"]) == (3, "unknown")
