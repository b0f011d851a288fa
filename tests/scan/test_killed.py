"""A scan that is ended while it holds copies of databases and a spool."""

import gzip
import os
import signal
import subprocess
import sys

import pytest

# The real command, held at the point where it has the most on disk.
PROGRAM = """
import os, signal, threading
from wipecheck.cli import main
from wipecheck.scan import spellings, temp

def hold(*_):
    os.write(1, b"held\\n")
    threading.Event().wait()

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
spellings.Spelling.span_at = hold
temp.SHELL = os.environ["SHELL"]
main()
"""


@pytest.mark.parametrize(
    ("send", "number", "shell"),
    [
        (os.kill, signal.SIGKILL, "/bin/sh"),
        (os.killpg, signal.SIGKILL, "/bin/sh"),
        (os.killpg, signal.SIGKILL, "/no/shell"),
        (os.kill, signal.SIGTERM, "/bin/sh"),
        (os.killpg, signal.SIGINT, "/bin/sh"),
    ],
)
@pytest.mark.parametrize("databases", [1, 2])
def test_no_file_and_no_process_is_left(tmp_path, build, marker, databases, send, number, shell):
    tree, temp = tmp_path / "tree", tmp_path / "temp; $HOME"
    tree.mkdir()
    temp.mkdir()
    database = build.forms["sqlite"](gzip.compress(bytes(5_000_000) + marker.encode()))
    for name in range(databases):
        (tree / str(name)).write_bytes(database)
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, "scan", tree, "--marker", marker],
        env=os.environ | {"TMPDIR": str(temp), "SHELL": shell},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        assert process.stdout.readline() == "held\n"
        copies = list(temp.glob("*/copy"))
        send(process.pid, number)
        # The pipes close only when every process of the scan has ended.
        said = process.communicate(timeout=60)[1].strip()
    assert copies
    assert list(temp.iterdir()) == []
    if number != signal.SIGKILL:
        assert (process.returncode, said) == (3, "wipecheck: Interrupted, so there is no result.")
