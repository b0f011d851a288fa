"""Draws the README's picture from a finished run: python docs/draw_console.py RUN_DIRECTORY"""

import io
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from wipecheck.core.normalize import any_spelling
from wipecheck.core.report import Report
from wipecheck.report.console import show

PICTURE = Path(__file__).with_name("console.svg")
COLUMNS = 112
# rich's own template loads its font from the network.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
text {{ font: {char_height}px Menlo, "DejaVu Sans Mono", Consolas, monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{matrix}</g>
</svg>
"""


def excerpt(report: Report) -> str:
    """The command, the table, the first cause and the verdict, as the console prints them."""
    directory, report.directory = Path(report.directory), "run"
    with redirect_stdout(io.StringIO()) as output, click.Context(click.Command(None), color=True):
        show(report, "report.html")
    table, _coverage, _remarks, *rest = (
        any_spelling(directory).sub("run", output.getvalue()).strip().split("\n\n")
    )
    # The folder that a program was installed in is this machine's.
    rest = [re.sub(r"(?<=Written by: )/\S*/", "", part) for part in rest]
    verdict = rest[-1].splitlines()[-3:-1]
    cause = [rest[0], "…"] if report.troubles else []
    return "\n\n".join([f"$ {report.command}\n{report.title}", table, *cause, "\n".join(verdict)])


def main(directory: str) -> None:
    text = excerpt(Report.model_validate_json(Path(directory, "report.json").read_bytes()))
    if str(Path.home()) in text or " /" in text.partition("\n")[0]:
        sys.exit("The picture would show a path of this machine. Draw a run whose command has none.")
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(text), no_wrap=True, overflow="ellipsis")
    console.save_svg(str(PICTURE), title="", theme=MONOKAI, code_format=TEMPLATE, unique_id="console")


if __name__ == "__main__":
    main(*sys.argv[1:])
