"""`[ephemeral]`, `[expiry]` and `[[release]]`, on the line stand-in with a past."""

import json
import shlex
import sqlite3
import sys
from pathlib import Path

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.core.options import Options
from wipecheck.drivers.target_file.ageing import age_file, age_rows
from wipecheck.drivers.target_file.schema import ExpiryTable
from wipecheck.runner.planning import plan_of
from wipecheck.runner.registry import load_target

PAST = Path(__file__).parents[3] / "fixtures/line_agent/past"
FILE = (PAST / "line-past.toml").read_text().replace("{here}", str(PAST))
OLDER = shlex.join([sys.executable, "-IS", str(PAST / "start_older.py")])


def written(folder, text):
    (folder / "past.toml").write_text(text)
    return str(folder / "past.toml")


@pytest.mark.parametrize(
    ("release", "first_way", "depth"),
    [
        ("0.32.1", "command", 0),
        ("0.4.0", "command", 0),
        ("0.39.1-preview.2", "command", 1),
        ("0.39.10", "quit", 1),
        ("0.100.0", "quit", 1),
        ("unknown", "quit", 1),
    ],
)
def test_a_release_gets_every_table_that_covers_it(release, first_way, depth):
    target = load_target(Options(target="gemini", release=release))
    assert (target.delete_ways[0], target.subagent_depth) == (first_way, depth)


def test_a_release_changes_single_keys_and_the_oldest_table_wins(tmp_path):
    tables = """
[[release]]
up_to = "0.2"
delete.command.deleted = "Oldest"
sessions.resume = { keys = ["enter /open {id}"] }
[[release]]
up_to = "0.5"
delete.command.deleted = "Older"
"""
    declared = load_target(Options(target=written(tmp_path, FILE + tables), release="0.2.0")).declared
    way, sessions = declared.delete["command"], declared.sessions
    assert (way.deleted.source, way.arguments) == ("Oldest", "delete {id}")
    assert (sessions.resume.arguments, sessions.listing.arguments) == (None, "list")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('up_to = "0.9.0"', 'up_to = "old"', "It has to be a version"),
        ('without = ["', 'without = ["delete.slahs", "', 'no key "delete.slahs"'),
        ('without = ["', 'without = ["screen.ready", "', "That is with [[release]], for 0.9.0."),
        ("without =", "screen.redy = 'x'\nwithout =", "Did you mean ready?"),
        ("without =", "command = 'x'\nwithout =", "the same for every release"),
        ('dates = ["mtime"]', "", "Say how a session is aged"),
        ('dates = ["mtime"]', 'sql = { "home/a" = "UPDATE t SET at = 0" }', "with :id in it"),
        ('clean_up = { arguments = "list" }', 'clean_up = { arguments = "delete {id}" }', "name none"),
        ("resume {id} {text}", "resume {text}", "has to name the session"),
        ('"--ephemeral" }', '"{text}", keys = ["press a"] }', "gets no keys"),
    ],
)
def test_a_mistake_is_named_whichever_release_is_run(tmp_path, old, new, said):
    with pytest.raises(UsageError) as refusal:
        load_target(Options(target=written(tmp_path, FILE.replace(old, new))))
    assert said in str(refusal.value)


def test_the_older_release_writes_before_the_newer_has_started():
    options = Options(target=str(PAST / "line-past.toml"), upgrade_from=["older"])
    names = [case.name for case in plan_of(load_target(options), options).sandboxes["upgrade-command"]]
    assert names[:2] == ["talk in the older release", "start the target"]


@pytest.mark.parametrize("place", ["name", "text", "mtime"])
def test_a_file_is_aged_only_where_the_target_says(tmp_path, place):
    (file := tmp_path / "s-2030-03-01T10.json").write_text("2030-03-01T10:00 2030-99-99")
    was = file.stat().st_mtime
    age_file(file, ExpiryTable(days=1, dates=[place]))
    (file,) = tmp_path.iterdir()
    aged = {
        "name": file.name == "s-2030-02-28T10.json",
        "text": file.read_text() == "2030-02-28T10:00 2030-99-99",
        "mtime": round(was - file.stat().st_mtime) == 86400,
    }
    assert [name for name in aged if aged[name]] == [place]


def test_a_statement_ages_one_sessions_rows(tmp_path):
    database = sqlite3.connect(tmp_path / "a b?.db")
    database.executescript("CREATE TABLE s (id, day); INSERT INTO s VALUES ('a', 9), ('b', 9)")
    age_rows(tmp_path / "a b?.db", "UPDATE s SET day = day - :days WHERE id = :id", "a", 7)
    assert database.execute("SELECT day FROM s").fetchall() == [(2,), (9,)]
    database.close()


@pytest.mark.slow
def test_a_way_that_the_release_lacks_is_skipped(wipecheck, tmp_path):
    file = written(tmp_path, FILE.replace('without = ["', 'without = ["delete.slash", "'))
    only = ["--only", "delete.confirmed.slash", "--only", "expiry.gone"]
    run = wipecheck("--target", file, "--entrypoint", OLDER, *only, "--directory", "run")
    assert {check["skip"] for check in run.report["checks"]} == {"product_lacks"}, run.stdout
    assert {"delete.confirmed.slash", "residue.live.slash", "expiry.gone"} <= run.statuses.keys()
    assert (run.report["target"]["version"], "--release" in run.report["command"]) == ("0.9.0", False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "check", "said"),
    [
        ('["mtime"]', '["name"]', "expiry.bystanders", "left as it was"),
        ("--id {id}", "--id x{id}", "expiry.bystanders", "did not get the similar id"),
    ],
)
def test_what_did_not_happen_is_no_pass(wipecheck, tmp_path, old, new, check, said):
    text = FILE.replace(old, new).replace("[sessions]", "[sessions]\nid = 'sessions/(.+)[.]jsonl'")
    run = wipecheck("--target", written(tmp_path, text), "--only", check, "--directory", "run")
    assert (run.status, run.statuses[check], said in run.stdout) == (3, "unknown", True), run.stdout


@pytest.mark.slow
def test_each_kind_catches_a_defect_and_passes_the_clean_stand_in(wipecheck, tmp_path):
    defects = ["ephemeral-resume-stored", "expiry-by-prefix", "old-file-left"]
    only = [f"--only={name}" for name in defects]
    run = wipecheck("selftest", "--target", "line", *only, "--json", env={"TMPDIR": tmp_path})
    results = json.loads(run.stdout)
    assert (run.status, results["clean"]) == (0, "pass"), run.stdout
    assert [each["name"] for each in results["defects"] if each["caught"]] == defects
