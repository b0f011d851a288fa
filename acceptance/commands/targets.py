"""`wipecheck targets`: the products that it can drive, and which of them are installed."""

from concurrent.futures import ThreadPoolExecutor

import click

from ..core.errors import ExitStatus, UsageError
from ..core.options import Options
from ..core.output import echo
from ..core.text import one_line
from ..drivers.base import Target, installed_version
from ..drivers.target_file.program import namesake
from ..drivers.target_file.target import TargetFile
from ..host.linux.namespaces import seal_network
from ..runner.registry import load_target, target_names

_HEADINGS = ("Target", "Installed", "Version", "Tested", "To install")


@click.command()
def command() -> int:
    """List each target: whether it is installed, its version, the tested one, and how to install it."""
    # Some programs look for an update even when asked only for their version.
    seal_network()
    targets, problems = {}, []
    for name in target_names():
        try:
            targets[name] = load_target(Options(target=name))
        except UsageError as error:
            problems.append(str(error))
    with ThreadPoolExecutor() as pool:
        rows = [_HEADINGS, *pool.map(_row, targets, targets.values())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  ".join(map(str.ljust, row, widths)).rstrip())
    for problem in problems:
        echo(f"wipecheck: {one_line(problem)}", err=True)
    return ExitStatus.PASSED


def _row(name: str, target: Target) -> tuple[str, ...]:
    try:
        version, installed = installed_version(target), "stand-in" if target.standin else "yes"
    except UsageError:
        version, installed = "", "no"
    if isinstance(target, TargetFile) and namesake(target, version):
        installed = "namesake"
    cells = (name, installed, version, target.tested_version, target.install)
    return tuple(one_line(cell) or "-" for cell in cells)
