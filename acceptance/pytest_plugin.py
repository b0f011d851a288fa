"""The runs as pytest items. Every pytest loads this file, so it imports nothing of the harness."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest

SNAPSHOT_UPDATE = "--snapshot-update"
# The key in an xdist worker's input under which it finds its channel to the controller.
CHANNEL = "wipecheck_channel"


@dataclass(frozen=True)
class Runs:
    """Assigned to a name in a test module, it becomes one item for each target, run and check.

    `runs` maps a run's name to its flags. Relative paths start at the test module's folder.
    """

    targets: Sequence[str]
    runs: Mapping[str, str] = field(default_factory=lambda: {"deletion": ""})


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Generator[None, None, None]:
    """syrupy has the same flag, so ours is added last, and only where nothing else understands it."""
    yield
    if SNAPSHOT_UPDATE in args and SNAPSHOT_UPDATE in parser.parse_known_and_unknown_args(args)[1]:
        parser.addoption(SNAPSHOT_UPDATE, action="store_true", help="Accept wipecheck's menu frames.")


def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> list[pytest.Collector] | None:
    # Unlike isinstance, this does not wake a lazy proxy object in somebody's test module.
    if type(obj) is not Runs:
        return None
    from .pytest_runs.items import collect

    return collect(collector, name, obj)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Workers may share no disk, so they agree through the controller on who makes which run."""
    channel, spoke = node.gateway.newchannel(), False

    def hear(message: Sequence[Any] | None) -> None:
        nonlocal spoke
        if spoke := spoke or message is not None:
            from .pytest_runs.broker import broker_of

            broker_of(node.config).hear(node.gateway.id, message, channel.send)

    channel.setcallback(hear, endmarker=None)
    node.workerinput[CHANNEL] = channel
