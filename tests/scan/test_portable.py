"""What the scanner may depend on. Hiding POSIX is a stand-in for Windows, not a trial of it."""

import gzip
import subprocess
import sys

import pexpect

WITHOUT_POSIX = """
import os, signal, sys

for module in "fcntl grp pty pwd resource termios tty hyperscan".split():
    sys.modules[module] = None
for name in '''O_NOFOLLOW O_NONBLOCK O_CLOEXEC O_DIRECTORY O_TMPFILE SEEK_DATA SEEK_HOLE pread pwrite fork
        forkpty register_at_fork sched_getaffinity getuid geteuid killpg setsid mkfifo statvfs uname
        SIGKILL SIGALRM SIGHUP SIGPIPE SIGQUIT SIGCHLD alarm setitimer ITIMER_REAL'''.split():
    vars(os).pop(name, None)
    vars(signal).pop(name, None)

from wipecheck.cli import main
main()
"""


def test_the_same_findings_without_posix(tmp_path, build, marker):
    for name, form in build.forms.items():
        (tmp_path / name).write_bytes(form(f"a\r\n\x1a{marker}".encode()))
    (tmp_path / "large").write_bytes(b" " * 600_000 + marker.encode())
    (tmp_path / "spooled").write_bytes(gzip.compress(b" " * 4_200_000 + marker.encode()))
    arguments = ["scan", tmp_path, "--marker", marker, "--json"]
    usual, bare = (
        subprocess.run([sys.executable, *program, *arguments], capture_output=True, text=True)
        for program in (["-m", "wipecheck"], ["-c", WITHOUT_POSIX])
    )
    assert (bare.returncode, bare.stdout, bare.stderr) == (1, usual.stdout, "")
    assert all(f'"path": "{file.name}"' in bare.stdout for file in tmp_path.iterdir())


def test_a_terminal_without_posix(tmp_path, marker):
    arguments = ["-c", WITHOUT_POSIX, "scan", str(tmp_path), "--marker", marker]
    with pexpect.spawn(sys.executable, arguments) as terminal:
        assert terminal.read() == b"Clean: no marker was found.\r\n"
    assert terminal.exitstatus == 0


def test_the_scanner_needs_nothing_of_the_harness_but_plain_helpers():
    program = """
import importlib, pkgutil, sys, wipecheck.scan
for module in pkgutil.walk_packages(wipecheck.scan.__path__, "wipecheck.scan."):
    importlib.import_module(module.name)
print(*(name for name in sys.modules if name.startswith("wipecheck.") and ".scan" not in name))
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    helpers = {f"wipecheck.core.{name}" for name in ("cores", "errors", "places", "text")}
    assert set(loaded.stdout.split()) == {"wipecheck.core", *helpers}
