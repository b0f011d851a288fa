"""Finds the product's version before the plan is made, where what a target can do depends on it."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from ..core.errors import UsageError
from ..core.options import Options
from ..drivers.base import Target, installed_version
from ..host.linux.namespaces import seal_network
from .registry import load_target


def for_its_release(target: Target) -> Target:
    """The version goes into the run's options, so every sandbox and `--verify` have the same target."""
    if not target.varies_by_release:
        return target
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as other:
        target.options.release = other.submit(_offline_version, target.options).result()
    return load_target(target.options)


def _offline_version(options: Options) -> str:
    seal_network()
    try:
        return installed_version(load_target(options))
    except UsageError:
        # It is not installed, which the run itself will say.
        return "unknown"
