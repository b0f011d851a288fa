import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from wipecheck.targets.openclaw.trace import accesses, tracing

READER = """
import ctypes, os, threading
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # Lets a sibling trace it under Yama.
print(flush=True)
input()
thread = threading.Thread(target=lambda: (open("own.jsonl").close(), os.path.exists('é "x/own.absent')))
thread.start()
thread.join()
print(flush=True)
input()
"""


@pytest.fixture
def run(tmp_path):
    return SimpleNamespace(timeout=60, sandbox=SimpleNamespace(workspace=tmp_path, environment=dict))


def test_calls_are_read_also_when_interleaved_and_with_two_paths():
    output = (
        '[pid  12] openat(AT_FDCWD, "/\\303\\251 \\"a/own.jsonl", O_RDONLY <unfinished ...>\n'
        "[pid  12] <... openat resumed>) = 3\n"
        'rename("/a/own.tmp", "/a/own.zst") = 0\n'
        'statx(AT_FDCWD, "/own/other", 0) = 0\n'
    )
    found = accesses(output, ("own",))
    assert found == [("openat", "own.jsonl"), ("rename", "own.tmp"), ("rename", "own.zst")]


@pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")
def test_a_real_trace_sees_a_thread_open_one_file_and_seek_another(need, run, tmp_path):
    need("strace")
    (tmp_path / "own.jsonl").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", READER], cwd=tmp_path, **pipes) as reader:
        reader.stdout.readline()
        with tracing(run, reader.pid, ("own",)) as trace:
            reader.stdin.write(b"\n")
            reader.stdout.readline()
        reader.stdin.write(b"\n")
    assert [name for _, name in trace.accesses] == ["own.jsonl", "own.absent"]
    assert reader.returncode == 0


def test_without_strace_the_trace_says_so(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with tracing(run, os.getpid(), ("own",)) as trace:
        assert trace.lacking == "strace is not on PATH"
