"""Walks a tree without following links, and hands its files out in batches."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..core.text import natural_order
from .files import FileSearcher
from .matcher import Matcher
from .notes import Note, refusal
from .results import ScanResult

LARGEST_BATCH = 512

# Searches files in batches, and yields for each batch its size and its result.
Runner = Callable[[FileSearcher, Iterable[str]], Iterable[tuple[int, ScanResult]]]


def in_this_process(searcher: FileSearcher, files: Iterable[str]) -> Iterator[tuple[int, ScanResult]]:
    for batch in batches(files):
        yield len(batch), searcher.search_files(batch)


def scan(
    root: Path,
    matcher: Matcher,
    *,
    skip: Iterable[Path] = (),
    other_roots: Sequence[Path] = (),
    remembers: bool = False,
    runner: Runner = in_this_process,
    advance: Callable[[int], None] = lambda _: None,
) -> ScanResult:
    """Search a folder or a single file.

    `other_roots` must get no temporary file either. `remembers` makes this scan slower and the next quicker.
    """
    root = root.resolve()
    skipped = frozenset(str(path.parent.resolve() / path.name) for path in _absolute(root, skip))
    prefix = str(root if root.is_dir() else root.parent).rstrip(os.sep) + os.sep
    searcher = FileSearcher(matcher, prefix, [root, *other_roots], skipped, remembers=remembers)
    result = ScanResult()
    if root.is_dir():
        files: Iterable[str] = _walk(str(root), skipped, searcher, result)
    elif root.is_file():
        files = [str(root)]
        searcher.record(result, str(root), searcher.search_text("name", root.name))
    else:
        files = []
        searcher.record(result, str(root), [Note("there is no such folder or regular file", "refused")])
    for count, part in runner(searcher, files):
        result.findings += part.findings
        result.unreadable += part.unreadable
        advance(count)
    result.findings.sort(
        key=lambda found: (found.path, natural_order(found.location), found.marker, found.kind)
    )
    result.unreadable.sort(key=lambda item: (item.path, natural_order(item.reason)))
    return result


def _absolute(root: Path, paths: Iterable[Path]) -> Iterator[Path]:
    """A relative path counts from the working folder if that puts it in the tree, or else from the root."""
    for path in paths:
        yield path.absolute() if path.resolve().is_relative_to(root) else root / path


def _walk(root: str, skip: frozenset[str], searcher: FileSearcher, result: ScanResult) -> Iterator[str]:
    folders = [root]
    while folders:
        folder = folders.pop()
        searcher.search_attributes(result, folder)
        try:
            with os.scandir(folder) as listing:
                while entries := list(islice(listing, LARGEST_BATCH)):
                    entries = [entry for entry in entries if entry.path not in skip]
                    _search_names(entries, searcher, result)
                    for entry in entries:
                        if entry.is_file(follow_symlinks=False):
                            yield entry.path
                        elif entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
                        elif entry.is_symlink():
                            _search_link(entry.path, searcher, result)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            searcher.record(result, folder, [refusal(error)])


def _search_names(entries: list[os.DirEntry[str]], searcher: FileSearcher, result: ScanResult) -> None:
    if searcher.search_text("", " | ".join([entry.name for entry in entries])):
        for entry in entries:
            searcher.record(result, entry.path, searcher.search_text("name", entry.name))


def _search_link(path: str, searcher: FileSearcher, result: ScanResult) -> None:
    searcher.search_attributes(result, path)
    with suppress(FileNotFoundError):
        # Not Path.readlink, which would tidy the text.
        searcher.record(result, path, searcher.search_text("link target", os.readlink(path)))  # noqa: PTH115


def batches(files: Iterable[str], goes_alone: Callable[[str], bool] = lambda _: False) -> Iterator[list[str]]:
    """Small at first, so that a few files still spread over the cores and move the progress bar."""
    remaining, handed_out = iter(files), 0
    for first in remaining:
        more = 0 if goes_alone(first) else min(handed_out // 16, LARGEST_BATCH - 1)
        batch = [first, *islice(remaining, more)]
        handed_out += len(batch)
        yield batch
