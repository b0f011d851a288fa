"""Flags in, one call, exit status out."""

import gc
import sys
from importlib import import_module

import click

from .errors import ExitStatus, WipecheckError
from .report.text import printable

SUBCOMMANDS = ("compare", "init", "scan", "selftest", "targets")


def _load(name: str) -> click.Command:
    """Late, so that `scan` starts without the harness. Modules are never garbage, so none is collected."""
    gc.disable()
    command: click.Command = import_module(f".commands.{name}", __package__).command
    gc.freeze()
    gc.enable()
    return command


def main() -> None:
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else ""
    command = _load(name or "run")
    try:
        status = command.main(arguments, f"wipecheck {name}".strip(), standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = ExitStatus.REFUSED
    except click.Abort:
        click.echo("wipecheck: Interrupted, so there is no result.", err=True)
        status = ExitStatus.UNKNOWN
    except WipecheckError as error:
        click.echo(f"wipecheck: {printable(str(error))}", err=True)
        status = error.exit_status
    except Exception as error:
        # Left alone, Python would exit 1, which means that the product failed a check.
        click.echo(f"wipecheck: Stopped by {type(error).__name__}: {printable(str(error))}", err=True)
        status = ExitStatus.UNKNOWN
    sys.exit(int(status or 0))
