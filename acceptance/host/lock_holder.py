"""Run as a script: holds a database's write lock, or some files, until it is killed.

It has to be another process: closing any copy of a database would drop the harness's own locks on it.
"""

import fcntl
import os
import signal
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path


def hold(mode: str, *paths: str) -> None:
    if mode == "FILES":
        for path in paths:
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
            # The product may have the file locked for itself. Then it is only held open.
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    else:
        connection = sqlite3.connect(f"{Path(paths[0]).as_uri()}?mode=rw", uri=True, timeout=3600)
        connection.execute(f"BEGIN {mode}")
    print("held", flush=True)
    signal.pause()


if __name__ == "__main__":
    hold(*sys.argv[1:])
