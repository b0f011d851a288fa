"""Keeps a run away from the rest of the machine, and gathers the evidence that it stayed away."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core.events import SecretsSought, Unread
from ..core.manifest import Isolation
from ..scan import scan_tree
from .guardian import guarded
from .linux import namespaces
from .run import Run
from .servers import stop_servers

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BEGINNING = 32


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal to end that arrives inside takes effect on the way out."""
    arrived: list[int] = []
    handlers = {each: signal.signal(each, lambda number, _: arrived.append(number)) for each in _ENDINGS}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
    for number in arrived:
        signal.raise_signal(number)


@contextmanager
def isolated(run: Run, *, offline: bool) -> Iterator[None]:
    """Everything started inside has ended on the way out. Enter it before any thread starts."""
    run.manifest.isolation = Isolation(network_sealed=offline and namespaces.seal_network())
    run.isolating = True
    namespaces.adopt_orphans()
    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with guarded(run.manifest.run_token):
        try:
            yield
        finally:
            ignore_signals()
            stop_servers()


def ignore_signals() -> None:
    """A second Ctrl-C must not cut the teardown short."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)


def seek_secrets(run: Run, skip: Sequence[Path]) -> None:
    labels = run.secrets.labels()
    sought = SecretsSought(count=len(labels), places=[], unreadable=[])
    if labels:
        # Hundreds of tokens are slow to compile, and all begin alike. None is there without its beginning.
        scanned = scan_tree(run.directory.path, {value[:_BEGINNING] for value in labels}, skip=skip)
        if scanned.findings:
            scanned = scan_tree(run.directory.path, labels, skip=skip)
        sought.places = sorted({f"{labels[found.marker]} in {found.path}" for found in scanned.findings})
        sought.unreadable = [Unread(path=item.path, reason=item.reason) for item in scanned.unreadable]
    run.recorder.record(sought)
