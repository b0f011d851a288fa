import gzip
import json
import os
import subprocess
import sys
import time

import pexpect
import psutil
import pytest


@pytest.fixture
def scan(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "wipecheck", "scan", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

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


def is_reading(process, folder):
    files = [file for each in (process, *process.children()) for file in each.open_files()]
    return any(file.path.startswith(str(folder)) for file in files)


def test_workers_end_with_the_scan(tmp_path, marker):
    for name in ("one", "two"):
        # Sparse, and far too large to be finished meanwhile.
        with (tmp_path / name).open("wb") as file:
            file.truncate(1 << 36)
    command = [sys.executable, "-m", "wipecheck", "scan", tmp_path, "--marker", marker]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not is_reading(process, tmp_path):
            time.sleep(0.01)
        process.terminate()
        # The pipe closes only when every worker has ended too.
        assert process.communicate(timeout=30)[1].strip() == "wipecheck: Interrupted, so there is no result."
    assert process.returncode == 3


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
