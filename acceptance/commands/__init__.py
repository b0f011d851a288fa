"""One module for each subcommand, loaded only when it is called."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import UsageError


@contextmanager
def loading() -> Iterator[None]:
    """Speeds up the imports inside it: modules are never garbage, so none is collected."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def refuse_windows() -> None:
    """Call it before importing the harness, which needs ptys, file locks and `fork`."""
    if sys.platform == "win32":
        raise UsageError("A run needs Linux or macOS. On Windows, use WSL, or `wipecheck scan` on its own.")
