"""`wipecheck scan`: the residue scanner on its own."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from threading import Thread

import click

from ..core.errors import ExitStatus, UsageError
from ..core.output import echo, echo_json
from ..core.places import SEPARATOR
from ..core.text import counted
from ..scan.matcher import matcher_for
from ..scan.progress import progress_bar
from ..scan.results import ScanResult
from ..scan.tree import Runner, in_this_process, scan

# Not the excerpt: the text around a user's secret may be another.
_SHOWN = ("marker", "path", "location", "kind")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--marker", "markers", metavar="TEXT", multiple=True, required=True, help="Text to look for.")
@click.option("--json", "as_json", is_flag=True, help="Print every finding as JSON.")
def command(paths: tuple[str, ...], markers: tuple[str, ...], as_json: bool) -> ExitStatus:
    """Search files and folders for text, however it is encoded, compressed or stored.

    Exits 0 if nothing is found, 1 if a marker is, and 3 if none is but something could not be read.
    """
    roots = _roots(paths)
    # Hyperscan compiles on one core while multiprocessing loads on another.
    loader = Thread(target=_runner)
    loader.start()
    matcher = matcher_for(frozenset(markers))
    loader.join()
    runner = _runner()
    with progress_bar(roots) as advance:
        results = {
            root: scan(root, matcher, other_roots=roots, runner=runner, advance=advance) for root in roots
        }
    if as_json:
        echo_json(_as_json(results), indent=2)
    else:
        echo(*_as_lines(results))
    if any(result.findings for result in results.values()):
        return ExitStatus.FAILED
    return ExitStatus.UNKNOWN if any(result.unreadable for result in results.values()) else ExitStatus.PASSED


def _runner() -> Runner:
    if not hasattr(os, "fork"):
        return in_this_process
    from ..scan.workers import on_all_cores

    return on_all_cores


def _roots(paths: tuple[str, ...]) -> list[Path]:
    roots: dict[str, Path] = {}
    for path in paths:
        # os.path, because Path takes an empty text for the working folder.
        if not os.path.exists(path):  # noqa: PTH110
            raise UsageError(f"{path!r} does not exist or is out of reach. Give a file or folder to scan.")
        if not (Path(path).is_dir() or Path(path).is_file()):
            raise UsageError(f"{path!r} is a pipe, a socket or a device. Give a regular file or a folder.")
        roots.setdefault(os.path.realpath(path), Path(path))
    return list(roots.values())


def _as_json(results: dict[Path, ScanResult]) -> dict[str, object]:
    findings, unreadable = [], []
    for root, result in results.items():
        origin = {"root": str(root)} if len(results) > 1 else {}
        findings += [{key: getattr(each, key) for key in _SHOWN} | origin for each in result.findings]
        unreadable += [vars(item) | origin for item in result.unreadable]
    return {"findings": findings, "unreadable": unreadable}


def _as_lines(results: dict[Path, ScanResult]) -> Iterator[str]:
    places: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    reasons: dict[str, list[str]] = defaultdict(list)
    for root, result in results.items():
        folder = Path() if len(results) == 1 else root if root.is_dir() else root.parent
        for finding in result.findings:
            places[str(folder / finding.path), finding.kind, finding.marker].append(finding.location)
        for item in result.unreadable:
            reasons[str(folder / item.path)].append(item.reason)
    for (path, kind, marker), locations in places.items():
        yield f"{kind:<12}{marker}  {path}{SEPARATOR}{_first_of(locations)}"
    for path, causes in reasons.items():
        yield f"{'unreadable':<12}{path}: {_first_of(causes)}"
    yield _summary(Counter(kind for _, kind, _ in places), len(reasons))


def _first_of(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"{texts[0]} (and {len(texts) - 1} more)"


def _summary(leaks: Counter[str], unreadable: int) -> str:
    gaps = f"{counted(unreadable, 'path')} could not be read in full"
    if leaks:
        kinds = f"{leaks['live']} live, {leaks['recoverable']} recoverable"
        found = f"Found {counted(leaks.total(), 'leak')}: {kinds}."
        return f"{found} Also, {gaps}." if unreadable else found
    return f"Unknown: no marker was found, but {gaps}." if unreadable else "Clean: no marker was found."
