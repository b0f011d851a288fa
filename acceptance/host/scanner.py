"""Asks the run's scanner, which has a process of its own."""

import os
import pickle
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import Stalled
from ..scan import ScanResult
from .servers import connect


def search_tree(
    root: Path, markers: frozenset[str], planted: frozenset[str], skip: Sequence[Path] = ()
) -> ScanResult:
    """As `scan_tree`. Raises `Stalled` if the scanner ends without an answer."""
    asking, answering = connect("wipecheck.host.scan_server")
    with os.fdopen(answering, "rb") as answer:
        try:
            with os.fdopen(asking, "wb") as request:
                pickle.dump({"root": root, "markers": markers, "planted": planted, "skip": skip}, request)
            result: ScanResult | Exception = pickle.load(answer)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise Stalled("The scanner ended during a search. Did the machine run out of memory?") from None
    if isinstance(result, Exception):
        raise result
    return result


def prepare_matcher(markers: frozenset[str], planted: frozenset[str]) -> None:
    """Have it compiled meanwhile, by a search of nothing. A later search reports any trouble."""

    def search_nothing() -> None:
        with suppress(Exception):
            search_tree(Path(os.devnull), markers, planted)

    threading.Thread(target=search_nothing, daemon=True).start()
