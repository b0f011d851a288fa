"""Fills the page's templates."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...core.events import Frame
from ...core.history import History
from ...core.leaks import leaks
from ...core.normalize import Normalizer
from ...core.report import Report
from ...core.text import counted, printable
from ...core.verdicts import RUN_STOPPED
from .grid import grids
from .screens import add_screens
from .timeline import timeline

# A page with more rows than this in one table says so, and leaves the rest to report.json.
MOST_ROWS = 200


def as_html(report: Report, history: History, directory: Path, redact: Callable[[str], str]) -> str:
    def as_text(value: object) -> object:
        return value if isinstance(value, Markup) else printable(redact(str(value)))

    templates = Environment(
        loader=PackageLoader("wipecheck.report.page"),
        autoescape=True,
        finalize=as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    steps = timeline(history, redact)
    add_screens(steps, history, directory, redact)
    frames = {(frame.name, frame.text): frame for frame in history.all(Frame)}.values()
    return templates.get_template("report.html").render(
        report=report,
        troubles=report.troubles,
        undecided=[check for check in report.checks if check.detail == RUN_STOPPED],
        grids=grids(report, history, Normalizer(history.manifest, directory)),
        steps=steps,
        frames=frames,
        leaks=leaks,
        counted=counted,
        most=MOST_ROWS,
    )
