"""The results as the terminal shows them: a short table, then each problem in full."""

import shlex
import textwrap

import click

from ..core.output import echo
from ..core.report import Report
from ..core.text import log_line, log_lines
from .explain import coverage_lines, explanation

_COLOURS = {"pass": "green", "fail": "red", "skip": "bright_black"}
_LINE = 110


def show(report: Report, written: str) -> None:
    width = max(len(check.id) for check in report.checks)
    room = max(_LINE - width - 10, 30)
    click.echo()
    for check in report.checks:
        summary = textwrap.shorten(log_line(check.summary), room, placeholder=" …", break_on_hyphens=False)
        click.echo(f"{coloured(check.status, 8)}{log_line(check.id):<{width}}  {summary}")
    for check in report.troubles:
        click.echo(f"\n{coloured(check.status)} {click.style(log_line(check.id), bold=True)}")
        echo(*(f"  {line}" for line in explanation(report, check)))
    if report.accepting_entries:
        echo("", "# To accept these failures, put these entries in a file for --known, with your reasons.")
        echo(*report.accepting_entries.rstrip().split("\n"))
    echo("", "Coverage", *coverage_lines(report), "")
    if stop := report.stopped:
        echo(*log_lines(f"The run stopped. {stop.reason}"))
        echo(*log_lines(f"Last screen:\n{stop.screen.rstrip()}") if stop.screen else ())
    echo(*report.remarks)
    standin = " on a stand-in" if report.target.standin else ""
    click.echo(f"Verdict: {coloured(report.outcome)}{standin} ({report.tally}) in {report.seconds:.1f} s")
    echo(f"Report: {report.directory}/{written}")
    echo(f"Clean up with: wipecheck --directory {shlex.quote(report.directory)} --cleanup")


def coloured(status: str, width: int = 0) -> str:
    return click.style(status.ljust(width), fg=_COLOURS.get(status, "yellow"), bold=status == "fail")
