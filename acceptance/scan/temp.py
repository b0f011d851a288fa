"""Room on disk, outside the scanned tree, that a killed scan does not leave behind."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

SHELL = "/bin/sh"
# Each waits for a line, and removes the folder if its input ends without one. A shell starts far sooner.
_IN_SHELL = 'read -r line || command -p rm -rf -- "$0"'
_IN_PYTHON = "import shutil, sys; sys.stdin.readline() or shutil.rmtree(sys.argv[1], ignore_errors=True)"


def temp_folder(outside: Sequence[Path]) -> str:
    # Not tempfile.gettempdir(): it writes a file to try each folder, even one inside the tree.
    named = map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))
    for folder in filter(None, (*named, "/tmp", "/var/tmp", "/dev/shm")):
        real = Path(folder).resolve()
        is_outside = not any(real.is_relative_to(root.resolve()) for root in outside)
        if is_outside and real.is_dir() and os.access(real, os.W_OK):
            return folder
    raise OSError("there is no temporary folder outside the scanned tree; set TMPDIR to one")


@contextmanager
def private_folder(outside: Sequence[Path]) -> Iterator[Path]:
    """A folder for files that need a name. If this process is killed, another one removes it."""
    import shutil
    import subprocess

    folder = Path(temp_folder(outside), f"wipecheck-{os.urandom(8).hex()}").absolute()
    command = [SHELL, "-c", _IN_SHELL] if Path(SHELL).exists() else [sys.executable, "-ISc", _IN_PYTHON]
    # In a session of its own, it outlives a signal to the whole process group.
    with subprocess.Popen([*command, folder], stdin=subprocess.PIPE, start_new_session=True) as remover:
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)
            remover.communicate(b"\n")
