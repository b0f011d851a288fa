import gzip
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pexpect
import pytest


@pytest.fixture
def scan(tmp_path):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "wipecheck", "scan", *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run(command, cwd=tmp_path, text=True, **options)

    return run


def test_a_clean_tree(tmp_path, scan, marker):
    (tmp_path / "file").write_text("nothing of note")
    done = scan(".", "--marker", marker)
    assert (done.returncode, done.stdout, done.stderr) == (0, "Clean: no marker was found.\n", "")


def test_json_from_many_files(tmp_path, scan, marker):
    for number in range(300):
        (tmp_path / f"{number:03}").write_text(marker if number % 100 == 7 else "nothing")
    done = scan(".", "--marker", marker, "--marker", "absent text", "--json")
    findings = [{"marker": marker, "path": f"{n}07", "location": "line 1", "kind": "live"} for n in range(3)]
    assert (done.returncode, json.loads(done.stdout)) == (1, {"findings": findings, "unreadable": []})


def test_unreadable_is_unknown_unless_something_is_found(tmp_path, scan, marker):
    (tmp_path / "torn").write_bytes(gzip.compress(b"nothing of note")[:-9])
    done = scan(".", "--marker", marker)
    assert done.returncode == 3
    assert done.stdout.splitlines() == [
        "unreadable  torn: the gzip data is cut short",
        "Unknown: no marker was found, but 1 path could not be read in full.",
    ]
    (tmp_path / "file").write_text(marker)
    assert scan(".", "--marker", marker).returncode == 1


def test_repeats_are_one_line_and_names_stay_text(tmp_path, scan, marker):
    # Only Linux takes a name that is not UTF-8.
    odd, shown = (os.fsdecode(b"\xff"), "\\udcff") if sys.platform == "linux" else ("", "")
    (tmp_path / f"a\x1b[2J\nb{odd}").write_text(f"{marker}\n" * 3)
    assert scan(".", "--marker", marker).stdout.splitlines() == [
        f"live        {marker}  a\\x1b[2J\\nb{shown} › line 1 (and 2 more)",
        "Found 1 leak: 1 live, 0 recoverable.",
    ]
    assert json.loads(scan(".", "--marker", marker, "--json").stdout)["findings"][0]["path"].endswith(odd)


@pytest.mark.parametrize("line_end", ["\n", "\r", "\x0b", "\x85", "\u2028"], ids=ascii)
def test_no_name_starts_a_line(tmp_path, scan, build, marker, line_end):
    name = f"a{line_end}::error::b"
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute(f"CREATE TABLE [{name}] AS SELECT '{marker}' AS [{name}]")
    (tmp_path / "archive").write_bytes(build.tarred(marker.encode(), name))
    (tmp_path / name).write_bytes(gzip.compress(b"nothing of note")[:-9])
    lines = scan(".", "--marker", marker).stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"live", "unreadable", "Found"}
    assert all("::error::" in line for line in lines[:-1])


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize(("content", "status"), [(b"nothing", 0), (b"the marker", 1), (b"\x1f\x8b\x08\0", 3)])
def test_a_closed_pipe_does_not_change_the_status(tmp_path, scan, content, status, flags):
    (tmp_path / "file").write_bytes(content)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        done = scan(".", "--marker", "the marker", *flags, stdout=pipe)
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_a_narrow_encoding_does_not_change_the_status(tmp_path, scan, marker, encoding):
    (tmp_path / "会话").write_text(marker)
    done = scan(".", "--marker", marker, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith(f"live        {marker}  ")


def test_several_paths_and_a_file(tmp_path, scan, marker):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text(marker)
    findings = json.loads(scan("one", "two/file", "./one/", "--marker", marker, "--json").stdout)["findings"]
    assert [(finding["root"], finding["path"]) for finding in findings] == [
        ("one", "file"),
        ("two/file", "file"),
    ]
    assert " two/file › line 1" in scan("one", "two/file", "--marker", marker).stdout


@pytest.mark.parametrize(
    ("path", "marker", "cause"),
    [
        (".", "", "too short"),
        (".", "  abc   ", "too short"),
        (".", "x" * 1001, "longer than"),
        (".", os.fsdecode(b"not \xff text"), "not valid UTF-8"),
        ("missing", "long enough", "does not exist"),
        ("", "long enough", "does not exist"),
        ("pipe", "long enough", "is a pipe"),
    ],
    ids=range(7),
)
def test_wrong_usage(tmp_path, scan, path, marker, cause):
    os.mkfifo(tmp_path / "pipe")
    done = scan(path, "--marker", marker)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_long_scan_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "other").touch()
    program = """
import pathlib, sys
from wipecheck.scan.progress import progress_bar
with progress_bar([pathlib.Path()]) as advance:
    advance(1)
    input()
"""
    environment = os.environ | {"TERM": "xterm"}
    with pexpect.spawn(sys.executable, ["-c", program], cwd=tmp_path, env=environment) as terminal:
        terminal.expect("Scanning.*1/2")
        terminal.sendline()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
