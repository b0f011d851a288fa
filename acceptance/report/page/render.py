"""Fills the pages' templates."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from ...core.events import Frame
from ...core.history import History
from ...core.normalize import Normalizer
from ...core.report import Report
from ...core.text import counted, printable
from ...core.verdicts import RUN_STOPPED
from ..causes import causes
from ..markdown import as_markdown
from .crashes import traces
from .grid import grids
from .links import Links
from .screens import add_screens
from .timeline import timeline

# A page with more rows than this in one table says so, and leaves the rest to report.json.
MOST_ROWS = 200


def as_html(report: Report, history: History, directory: Path, redact: Callable[[str], str]) -> str:
    steps = timeline(history, redact)
    add_screens(steps, history, directory, redact)
    found, links = causes(report), Links(history, steps)
    check_links = {check.id: links.of_check(check) for check in report.checks}
    return _rendered(
        "report.html",
        redact,
        report=report,
        began=datetime.fromtimestamp(steps[0].began, UTC) if steps else datetime.now(UTC),
        causes=found,
        cause_links=[links.of_cause(cause) for cause in found[:MOST_ROWS]],
        check_links=check_links,
        anchors={link.anchor for its in check_links.values() for link in its},
        summary=as_markdown(report),
        undecided=[check for check in report.checks if check.detail == RUN_STOPPED],
        grids=grids(report, history, Normalizer(history.manifest, directory)),
        traces=traces(report, history),
        steps=steps,
        frames={(frame.name, frame.text): frame for frame in history.all(Frame)}.values(),
    )


def as_overview(runs: Mapping[str, Report | None]) -> str:
    """One page over many runs, each by the name of its folder beside the page. None has no result."""
    return _rendered("overview.html", str, runs=dict(sorted(runs.items())), causes=causes)


def load_templates() -> None:
    """Compiling them takes a noticeable part of a short run, which can do it while it waits."""
    for name in _templates().list_templates():
        _templates().get_template(name)


def _rendered(template: str, redact: Callable[[str], str], **values: object) -> str:
    return (
        _templates().get_template(template).render(redact=redact, counted=counted, most=MOST_ROWS, **values)
    )


@pass_context
def _as_text(context: Context, value: object) -> object:
    return value if isinstance(value, Markup) else printable(context["redact"](str(value)))


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("wipecheck.report.page"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
