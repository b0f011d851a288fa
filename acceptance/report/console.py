"""The results as the terminal shows them: a short table, then each problem in full."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from ..checks.judge import RUN_STOPPED
from .leaks import leaks
from .model import CheckResult, Report
from .text import counted, printable

_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow", "warn": "yellow", "skip": "bright_black"}
_LINE = 110
_MOST_LEAKS = 20


def show(report: Report, written: str) -> None:
    width = max(len(check.id) for check in report.checks)
    click.echo()
    for check in report.checks:
        summary = textwrap.shorten(
            printable(check.detail.partition("\n")[0]), _LINE - width - 10, placeholder=" …"
        )
        click.echo(f"{_status(check.status, 8)}{check.id:<{width}}  {summary}")
    for check in report.checks:
        if check.status in ("fail", "unknown", "warn") and check.detail != RUN_STOPPED:
            click.echo(f"\n{_status(check.status, 0)} {click.style(check.id, bold=True)}")
            click.echo(textwrap.indent(printable("\n".join(_explanation(report, check))), "  "))
    click.echo()
    for line in _closing(report):
        click.echo(printable(line))
    counts = ", ".join(
        f"{count} {status}" for status, count in Counter(c.status for c in report.checks).items()
    )
    standin = " on a stand-in" if report.target.standin else ""
    click.echo(f"Verdict: {_status(report.verdict, 0)}{standin} ({counts}) in {report.seconds:.1f} s")
    click.echo(printable(f"Report: {report.directory}/{written}"))
    click.echo(printable(f"Clean up with: wipecheck --directory {shlex.quote(report.directory)} --cleanup"))


def _status(status: str, width: int) -> str:
    return click.style(status.ljust(width), fg=_COLOURS[status], bold=status == "fail")


def _explanation(report: Report, check: CheckResult) -> Iterator[str]:
    yield f"Expected: {check.expected}"
    yield f"Seen:     {check.detail}"
    found = leaks(finding for finding in report.findings if finding.check == check.id)
    for leak in found[:_MOST_LEAKS]:
        yield f"  {leak.place}{' [tolerated]' if leak.findings[0].tolerated else ''}"
        yield f"    {leak.whose} ({leak.when})"
    if len(found) > _MOST_LEAKS:
        yield f"  and {len(found) - _MOST_LEAKS} more in the report"
    if lines := check.evidence:
        shown = ", ".join(map(str, lines)) if len(lines) <= 6 else f"{lines[0]} to {lines[-1]}"
        yield f"Evidence: evidence/events.jsonl, line{'s' * (len(lines) > 1)} {shown}"


def _closing(report: Report) -> Iterator[str]:
    if report.stopped:
        yield f"The run stopped. {report.stopped.reason}"
        if report.stopped.screen:
            yield f"Last screen:\n{textwrap.indent(report.stopped.screen.rstrip(), '  | ', lambda _: True)}"
    if paths := {leftover.path for leftover in report.leftover_ids}:
        yield f"Ids of the deleted sessions remain in {counted(len(paths), 'file')}. That is no failure."
    network = "sealed to loopback" if report.isolation.network_sealed else "not sealed"
    temp = "private and scanned" if report.isolation.private_temp else "shared and not scanned"
    yield f"The network was {network}; the system's temp folders were {temp}."
    yield from report.notes
