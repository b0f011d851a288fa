"""No reader, encoding or text changes a command's exit status, or gives orders to a CI system."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wipecheck.core.text import log_line

WIPECHECK = [sys.executable, "-m", "wipecheck"]
MARKER = "kqzvwmarker7"
HOSTILE = "a\n::error::one\r::error::two\u2028::error::three ##[error]four\x1b[2J"
ORDER = re.compile(r"^\s*::|##\w*\[|[\x00-\x08\x0b-\x1f]")


def orders_in(text):
    return [line for line in text.splitlines() if ORDER.search(line)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "leak-会话.txt").write_text(MARKER)
    return tmp_path


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["scan", ".", "--marker", MARKER], 1),
        (["scan", ".", "--marker", "somethingelse", "--json"], 0),
        (["scan", "nowhere", "--marker", MARKER], 2),
        (["--help"], 0),
        (["--no-such-flag"], 2),
        (["--directory", "run", "--only", "delete.busy"], 0),
    ],
)
def test_a_closed_pipe_leaves_the_status_as_it_is(folder, closed_pipe, arguments, status):
    ended = subprocess.run([*WIPECHECK, *arguments], cwd=folder, stdout=closed_pipe, stderr=closed_pipe)
    assert ended.returncode == status


def test_closed_streams_leave_the_status_as_it_is(folder):
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", *WIPECHECK, "scan", folder, "--marker", MARKER]
    assert subprocess.run(command).returncode == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(("marker", "status"), [(MARKER, 1), ("somethingelse", 3)])
def test_output_that_cannot_be_saved_is_a_sentence_and_no_pass(folder, marker, status):
    command = ["sh", "-c", '"$@" >/dev/full', "sh", *WIPECHECK, "scan", folder, "--marker", marker]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == status
    assert ended.stderr.startswith("wipecheck: Cannot write to standard output: No space left")


@pytest.mark.parametrize("encoding", ["latin-1", "ascii", "cp1252:strict"])
def test_a_finding_is_one_in_any_encoding(folder, encoding):
    ended = subprocess.run(
        [*WIPECHECK, "scan", folder, "--marker", MARKER],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
    )
    assert (ended.returncode, ended.stderr) == (1, b"")
    assert b"leak-\\u4f1a\\u8bdd.txt" in ended.stdout or "leak-会话.txt".encode() in ended.stdout


def test_file_and_table_names_stay_on_their_line(wipecheck, tmp_path):
    with closing(sqlite3.connect(tmp_path / HOSTILE)) as database:
        database.executescript(f"""CREATE TABLE "{HOSTILE}" AS SELECT '{MARKER}' AS body""")
    plain, as_json = (wipecheck("scan", tmp_path, "--marker", MARKER, *flag) for flag in ([], ["--json"]))
    assert [line.split()[0] for line in plain.stdout.splitlines()] == ["live", "Found"]
    assert orders_in(plain.stdout + as_json.stdout) == []
    assert json.loads(as_json.stdout)["findings"][0]["path"] == HOSTILE


@pytest.mark.parametrize(
    "arguments", [["--target", HOSTILE], ["compare", HOSTILE, "b"], ["init", HOSTILE], ["init", "a", HOSTILE]]
)
def test_an_argument_gives_no_orders(wipecheck, arguments):
    ended = wipecheck(*arguments)
    assert "::error::one" in ended.stdout + ended.stderr
    assert orders_in(ended.stdout + ended.stderr) == []


def test_a_screen_and_a_run_directory_give_no_orders(wipecheck, tmp_path):
    agent = tmp_path / "agent"
    agent.write_text("#!/bin/sh\nprintf '9.9.9\\n::error::screen\\n##[error]screen\\n'\n")
    agent.chmod(0o755)
    run = wipecheck("--target", "codex", "--entrypoint", agent, "--directory", tmp_path / HOSTILE)
    assert (run.status, orders_in(run.stdout + run.stderr)) == (3, [])
    assert "  | ::error::screen" in run.stdout


@given(st.lists(st.sampled_from([*'#[:\n\r\t\x85\u2028\xa0 \\"é', "vso", "::", "##"])).map("".join))
def test_any_text_becomes_one_harmless_line_and_json_and_toml_keep_their_meaning(text):
    line = log_line(text)
    assert (len(f"{line}.".splitlines()), orders_in(line), log_line(line)) == (1, [], line)
    assert json.loads(log_line(json.dumps(text))) == text
    assert tomllib.loads(log_line(f"key = {json.dumps(text)}")) == {"key": text}
