"""The results as the terminal shows them: a short table, then each problem in full."""

import shlex
import textwrap
from collections.abc import Iterator

import click

from ..core.output import echo
from ..core.report import Report
from ..core.text import log_line, log_lines
from .explain import explanation

_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow", "warn": "yellow", "skip": "bright_black"}
_LINE = 110


def show(report: Report, written: str) -> None:
    width = max(len(check.id) for check in report.checks)
    click.echo()
    for check in report.checks:
        first = log_line(check.detail.partition("\n")[0])
        summary = textwrap.shorten(
            first, max(_LINE - width - 10, 30), placeholder=" …", break_on_hyphens=False
        )
        click.echo(f"{coloured(check.status, 8)}{log_line(check.id):<{width}}  {summary}")
    for check in report.troubles:
        click.echo(f"\n{coloured(check.status)} {click.style(log_line(check.id), bold=True)}")
        echo(*(f"  {line}" for line in explanation(report, check)))
    if report.accepting_entries:
        echo("", "# To accept these failures, put these entries in a file for --known, with your reasons.")
        echo(*report.accepting_entries.rstrip().split("\n"))
    echo("", *_closing(report))
    standin = " on a stand-in" if report.target.standin else ""
    click.echo(f"Verdict: {coloured(report.verdict)}{standin} ({report.tally}) in {report.seconds:.1f} s")
    echo(f"Report: {report.directory}/{written}")
    echo(f"Clean up with: wipecheck --directory {shlex.quote(report.directory)} --cleanup")


def coloured(status: str, width: int = 0) -> str:
    return click.style(status.ljust(width), fg=_COLOURS[status], bold=status == "fail")


def _closing(report: Report) -> Iterator[str]:
    if report.stopped:
        yield from log_lines(f"The run stopped. {report.stopped.reason}")
        if report.stopped.screen:
            yield from log_lines(f"Last screen:\n{report.stopped.screen.rstrip()}")
    yield from report.remarks
