"""`wipecheck compare RUN_A RUN_B`: what was fixed between two runs, and what is new."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path

import click

from ..core.errors import ExitStatus, UsageError
from ..core.output import echo
from ..core.report import FORMAT, Report
from ..core.text import counted, one_line
from ..report.changes import KINDS, Change, changes

_COLOURS = {"new": "red", "undecided": "yellow", "fixed": "green", "unchanged": None}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("run_a", type=click.Path(path_type=Path))
@click.argument("run_b", type=click.Path(path_type=Path))
def command(run_a: Path, run_b: Path) -> int:
    """Show what was fixed and what is new between the run directories RUN_A and RUN_B.

    Exit status: 0 nothing is new, 1 something is new, 2 a refusal, 3 RUN_B left something undecided.
    """
    old, new = _read(run_a), _read(run_b)
    if (old.target.name, old.target.standin) != (new.target.name, new.target.standin):
        raise UsageError(
            f"These runs are of different targets: {_named(old)} and {_named(new)}. Name two runs of one."
        )
    echo(one_line(f"wipecheck compare: {_named(old)} → {_named(new)}"))
    found = list(changes(old, new))
    groups = {kind: [change for change in found if change.kind == kind] for kind in KINDS}
    for kind, group in groups.items():
        if group:
            click.secho(f"\n{kind.capitalize()}", fg=_COLOURS[kind], bold=True)
            _show(group)
    if new.stopped:
        echo("", f"RUN_B stopped. {one_line(new.stopped.reason)}")
    echo("", f"Checks: {', '.join(f'{len(group)} {kind}' for kind, group in groups.items())}")
    if groups["new"]:
        return ExitStatus.FAILED
    return ExitStatus.UNKNOWN if groups["undecided"] or new.verdict == "unknown" else ExitStatus.PASSED


def _show(group: list[Change]) -> None:
    quiet = [c for c in group if c.kind == "unchanged" and not c.parts and c.before == c.after]
    for change in (change for change in group if change not in quiet):
        echo(f"  {one_line(change.check)}: {change.before} → {change.after}")
        for what, parts in groupby(change.parts, key=lambda part: part.what):
            whose = ", ".join(part.whose for part in parts)
            echo(f"    {one_line(f'{what}: {whose}' if whose else what)}")
    for status, count in sorted(Counter(change.after for change in quiet).items()):
        echo(f"  {counted(count, 'check')}: {status} → {status}")


def _named(report: Report) -> str:
    return f"{report.target.name} {report.target.version}{' (a stand-in)' * report.target.standin}"


def _read(directory: Path) -> Report:
    advice = "Name the directory of a finished run."
    try:
        fields = json.loads((directory / "report.json").read_bytes())
        if fields["format"] > FORMAT:
            raise UsageError(f"{directory} was made by a newer wipecheck. Upgrade to open it.")
        return Report.model_validate(fields)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}. {advice}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UsageError(f"{directory / 'report.json'} is not a wipecheck report. {advice}") from None
