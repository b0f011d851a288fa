"""Room on disk, outside the scanned tree, that a killed scan does not leave behind."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

SHELL = "/bin/sh"
# Each waits for its input to end, and then removes all whose path begins so. A shell starts far sooner.
_IN_SHELL = 'read -r line; command -p rm -rf -- "$0"*'
_IN_PYTHON = (
    "import glob, shutil, sys; sys.stdin.read(); "
    "[shutil.rmtree(path, ignore_errors=True) for path in glob.glob(glob.escape(sys.argv[1]) + '*')]"
)

# For each process and temporary folder: how the paths of its private folders begin, and their remover.
_removers: dict[tuple[int, str], tuple[str, "Popen[bytes]"]] = {}
_lock = threading.Lock()


def temp_folder(outside: Sequence[Path]) -> str:
    # Not tempfile.gettempdir(): it writes a file to try each folder, even one inside the tree.
    named = map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))
    for folder in filter(None, (*named, "/tmp", "/var/tmp", "/dev/shm")):
        if _is_outside(folder, *outside) and os.access(f"{folder}/.", os.W_OK):
            return folder
    raise OSError("there is no temporary folder outside the scanned tree; set TMPDIR to one")


@lru_cache(maxsize=64)
def _is_outside(folder: str, *roots: Path) -> bool:
    return not any(Path(folder).resolve().is_relative_to(root.resolve()) for root in roots)


@contextmanager
def private_folder(outside: Sequence[Path]) -> Iterator[Path]:
    """A folder for files that need a name. If this process is killed, another one removes it."""
    import shutil

    folder = Path(_guarded_prefix(temp_folder(outside)) + os.urandom(8).hex())
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def _guarded_prefix(temp: str) -> str:
    """A remover for each folder would cost more than most databases' whole search."""
    import subprocess

    key = os.getpid(), temp
    with _lock:
        if key not in _removers or _removers[key][1].poll() is not None:
            has_shell = Path(SHELL).exists()
            command = [SHELL, "-c", _IN_SHELL] if has_shell else [sys.executable, "-ISc", _IN_PYTHON]
            prefix = str(Path(temp, f"wipecheck-{os.urandom(8).hex()}-").absolute())
            # In a session of its own, it outlives a signal to the whole process group.
            remover = subprocess.Popen([*command, prefix], stdin=subprocess.PIPE, start_new_session=True)
            _removers[key] = prefix, remover
        return _removers[key][0]
