"""The results as the terminal shows them: a short table, the coverage, and then the causes."""

import shlex
import textwrap

import click

from ..core.output import echo
from ..core.report import Report
from ..core.text import counted, log_line, log_lines
from .causes import causes
from .explain import MOST_CAUSES, cause_lines, coverage_lines

_COLOURS = {"pass": "green", "fail": "red", "skip": "bright_black"}
_LINE = 110


def show(report: Report, written: str, entries: str = "known-entries.toml") -> None:
    """`written` and `entries` name the run's files that have the report and its known entries."""
    width = max(len(check.id) for check in report.checks)
    room = max(_LINE - width - 10, 30)
    click.echo()
    for check in report.checks:
        summary = textwrap.shorten(log_line(check.summary), room, placeholder=" …", break_on_hyphens=False)
        click.echo(f"{coloured(check.status, 8)}{log_line(check.id):<{width}}  {summary}")
    echo(*["", "Coverage"] * bool(report.coverage), *coverage_lines(report), "", *report.remarks)
    _show_causes(report)
    if told := report.counterexample:
        click.echo(f"\n{click.style('Counterexample', bold=True)}")
        echo(
            *(f"  {line}" for line in told.lines), f"  Evidence: {report.directory}/{told.folder}/report.html"
        )
    if stop := report.stopped:
        echo("", *log_lines(f"The run stopped. {stop.reason}"))
        echo(*log_lines(f"Last screen:\n{stop.screen.rstrip()}") if stop.screen else ())
    click.echo()
    if report.accepting_entries:
        echo(f"Entries for --known that would accept these failures: {report.directory}/{entries}")
    standin = " on a stand-in" if report.target.standin else ""
    click.echo(f"Verdict: {coloured(report.outcome)}{standin} ({report.tally}) in {report.seconds:.1f} s")
    echo(f"Report: {report.directory}/{written}")
    echo(f"Clean up with: wipecheck --directory {shlex.quote(report.directory)} --cleanup")


def _show_causes(report: Report) -> None:
    found = causes(report)
    for cause in found[:MOST_CAUSES]:
        click.echo(f"\n{coloured(cause.status)} {click.style(log_line(cause.title), bold=True)}")
        echo(*(f"  {line}" for line in cause_lines(cause)))
    if rest := found[MOST_CAUSES:]:
        echo("", f"And {counted(len(rest), 'more cause')}, in the report.")


def coloured(status: str, width: int = 0) -> str:
    return click.style(status.ljust(width), fg=_COLOURS.get(status, "yellow"), bold=status == "fail")
