"""Finds out before the plan is made what the installed release can do, where a target depends on that."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from ..core.errors import UsageError
from ..core.options import Options
from ..drivers.base import Target, installed_version
from ..host.linux.namespaces import seal_network
from .registry import load_target

T = TypeVar("T")


def for_its_release(target: Target) -> Target:
    """The answer goes into the run's options, so every sandbox and `--verify` have the same target."""
    options = target.options
    if target.has_handshake:
        from .handshake import advertised

        options.advertised = _in_another_process(advertised, options)
    elif target.varies_by_release:
        options.release = _in_another_process(_offline_version, options)
    else:
        return target
    return load_target(options)


def _in_another_process(ask: Callable[[Options], T], options: Options) -> T:
    """Isolation cannot be undone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as other:
        return other.submit(ask, options).result()


def _offline_version(options: Options) -> str:
    seal_network()
    try:
        return installed_version(load_target(options))
    except UsageError:
        # It is not installed, which the run itself will say.
        return "unknown"
