"""Times runs of this wipecheck beside those of another, in turns.

python benchmarks/run.py OTHER_WIPECHECK [--runs 5] [-- FLAGS OF THE RUN]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click


def seconds_of(program: Path, flags: tuple[str, ...]) -> float:
    # As after an ordinary install, both have their bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:
        command, started = [program, "--directory", Path(folder, "run"), *flags], time.monotonic()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise click.ClickException(f"{program} reached no verdict:\n{done.stdout}{done.stderr}")
        return time.monotonic() - started


@click.command()
@click.argument("other", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("flags", nargs=-1)
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
def main(other: Path, flags: tuple[str, ...], runs: int) -> None:
    programs = [Path(sys.executable).with_name("wipecheck"), other.absolute()]
    for program in programs:
        seconds_of(program, ())
    rounds = [[seconds_of(program, flags) for program in programs] for _ in range(runs)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    click.echo(
        f"this one {ours:.1f} s, the other {theirs:.1f} s, ratio {ours / theirs:.2f}; medians of {runs}"
    )


if __name__ == "__main__":
    main()
