"""`wipecheck compare RUN_A RUN_B`: what was fixed between two runs, and what is new."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path

import click

from ..core.errors import ExitStatus, UsageError
from ..core.manifest import Manifest
from ..core.output import echo
from ..core.report import FORMAT, Report
from ..core.text import counted, one_line
from ..report.changes import KINDS, Change, Side, changes

_COLOURS = {"new": "red", "undecided": "yellow", "fixed": "green"}
_ALWAYS_COUNTED = ("new", "undecided", "fixed", "unchanged")


@click.command()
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
    found = list(changes(Side(old, _channels(run_a)), Side(new, _channels(run_b))))
    groups = {kind: [change for change in found if change.kind == kind] for kind in KINDS}
    for kind, group in groups.items():
        if group:
            click.secho(f"\n{kind.capitalize()}", fg=_COLOURS.get(kind), bold=True)
            _show(group)
    if new.stopped:
        echo("", f"RUN_B stopped. {one_line(new.stopped.reason)}")
    counts = (f"{len(group)} {kind}" for kind, group in groups.items() if group or kind in _ALWAYS_COUNTED)
    echo("", f"Checks: {', '.join(counts)}")
    if groups["new"]:
        return ExitStatus.FAILED
    nothing_shared = all(change.kind == "not compared" or change.after.startswith("skip") for change in found)
    undecided = groups["undecided"] or new.verdict == "unknown" or new.stopped or nothing_shared
    return ExitStatus.UNKNOWN if undecided else ExitStatus.PASSED


def _show(group: list[Change]) -> None:
    quiet = [c for c in group if c.kind in ("unchanged", "not compared") and not c.parts]
    for change in (change for change in group if change not in quiet):
        echo(f"  {one_line(change.check)}: {change.before} → {change.after}")
        for (fate, what), parts in groupby(change.parts, key=lambda pair: (pair[0], pair[1].what)):
            whose = ", ".join(part.whose for _, part in parts)
            echo(f"    {fate}: {one_line(f'{what}: {whose}' if whose else what)}")
    for (before, after), count in sorted(Counter((c.before, c.after) for c in quiet).items()):
        echo(f"  {counted(count, 'check')}: {before} → {after}")


def _named(report: Report) -> str:
    return f"{report.target.name} {report.target.version}{' (a stand-in)' * report.target.standin}"


def _channels(directory: Path) -> dict[str, set[str]] | None:
    try:
        manifest = Manifest.model_validate_json((directory / "facts.json").read_bytes())
    except (OSError, ValueError):
        return None
    return {session.name: set(session.markers) for session in manifest.sessions}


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
