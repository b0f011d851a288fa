"""`wipecheck try`: goes through a target file a step at a time."""

import sys
from pathlib import Path

import click

from ..core.errors import UsageError
from ..runner.tryout.walk import DEFAULT_TIMEOUT, try_out
from .run import options_from


@click.command()
@click.argument("target")
@click.option("--only", multiple=True, metavar="STEP", help="After the first session, try just this step.")
@click.option("--interactive", is_flag=True, help="Instead, use the program yourself, in its sandbox.")
@click.option(
    "--entrypoint", metavar="COMMAND", help="What starts the product, in place of the file's command."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0.1, 86400),
    metavar="SECONDS",
    help=f"The longest single wait. Default: the file's, or {DEFAULT_TIMEOUT:g}.",
)
@click.option("--directory", type=click.Path(path_type=Path), metavar="DIR", help="Its directory: a new one.")
def command(
    target: str,
    only: tuple[str, ...],
    interactive: bool,
    entrypoint: str | None,
    timeout: float | None,
    directory: Path | None,
) -> int:
    """Try the target file TARGET on its program, step by step, and show the screen.

    It stops at the first step that fails, and names the key to change. It does not judge the delete.

    Exit status: 0 every step worked, 2 a mistake in the file or wrong usage, 3 a step failed.
    """
    if interactive and only:
        raise UsageError("--interactive takes no steps. Leave out --only.")
    if interactive and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("--interactive needs a terminal. Run it in one, with no pipe or redirection.")
    flags = {"target": target, "entrypoint": entrypoint, "upgrade_from": None, "timeout": timeout}
    return try_out(options_from(flags), directory, only, interactive=interactive)
