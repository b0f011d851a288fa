"""`wipecheck init`: writes a commented target file to start from."""

import shlex
from importlib.resources import files
from pathlib import Path

import click

from ..core.errors import ExitStatus, UsageError
from ..core.output import echo


@click.command()
@click.argument("file", default="my-agent.toml", type=click.Path(path_type=Path))
def command(file: Path) -> int:
    """Write a starter target file for your own agent. FILE is my-agent.toml unless you name another."""
    if file.is_dir():
        raise UsageError(f"{file} is a folder. Name a file, such as {file / 'my-agent.toml'}.")
    if file.suffix.lower() != ".toml":
        file = file.with_name(f"{file.name}.toml")
    starter = (files("wipecheck.drivers.target_file") / "starter.toml").read_bytes()
    try:
        with file.open("xb") as new:
            new.write(starter)
    except FileExistsError:
        raise UsageError(f"{file} exists already, and was left as it is. Name another file.") from None
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Name another place.") from None
    echo(f"Wrote {file}. Edit it, then try it: wipecheck try {shlex.quote(str(file))}")
    return ExitStatus.PASSED
