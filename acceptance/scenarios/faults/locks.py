"""Holds a product's file or database from another process.

It has to be another: closing any copy of a database would drop this process's own locks on it.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal

from ...host.host import Host
from . import holder


def write_lock(
    run: Host, database: Path, mode: Literal["IMMEDIATE", "EXCLUSIVE"] = "IMMEDIATE"
) -> AbstractContextManager[None]:
    return _holding(run, mode, [database])


def writers_lock(run: Host, files: Sequence[Path]) -> AbstractContextManager[None]:
    """Open the files for appending, with the shared lock that a writer takes."""
    return _holding(run, "FILES", files)


@contextmanager
def _holding(run: Host, mode: str, paths: Sequence[Path]) -> Iterator[None]:
    inside = [str(run.sandbox.inside(path)) for path in paths]
    process = run.sandbox.spawn([sys.executable, "-I", "-S", holder.__file__, mode, *inside], {})
    try:
        process.wait_for("held\n", f"another process to hold {paths[0].name}")
        yield
    finally:
        # Closing a database in good order could checkpoint it, and so change what is left in it.
        process.kill()
