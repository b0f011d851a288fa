"""Keeps a run away from the rest of the machine, and gathers the evidence that it stayed away."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from ..evidence.observations import SecretsSought, Unread, UserConfig
from ..scan import scan_tree
from . import namespaces
from .context import Run
from .guardian import guarded
from .look import digest
from .manifest import Isolation

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
def isolated(run: Run) -> Iterator[None]:
    """Everything started inside has ended on the way out. Enter it before any thread starts."""
    run.manifest.isolation = Isolation(
        network_sealed=run.target.offline and namespaces.seal_network(),
        private_temp=namespaces.private_mounts_allowed(),
    )
    namespaces.adopt_orphans()
    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with guarded(run.manifest.run_token), run.resources:
        try:
            yield
        finally:
            # A second Ctrl-C must not cut the teardown short.
            for ending in _ENDINGS:
                signal.signal(ending, signal.SIG_IGN)


def record_user_config(run: Run, when: Literal["before", "after"]) -> UserConfig:
    return run.record(
        UserConfig(when=when, digests={str(path): digest(path) for path in run.target.user_config()})
    )


def seek_secrets(run: Run) -> None:
    labels = run.secrets.labels()
    sought = SecretsSought(count=len(labels), places=[], unreadable=[])
    if labels:
        scanned = scan_tree(run.directory.path, labels, skip=[run.directory.decoy])
        sought.places = sorted({f"{labels[found.marker]} in {found.path}" for found in scanned.findings})
        sought.unreadable = [Unread(path=item.path, reason=item.reason) for item in scanned.unreadable]
    run.record(sought)
