"""Searches files of the tree, and turns the notes into findings."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core.places import SEPARATOR
from .attributes import attribute_names, attributes_of
from .blob import CHUNK, READ_ONLY, Blob, open_regular
from .cache import search_unless_known
from .formats.sqlite.pages import DATABASE_MAGIC, JOURNAL, WAL, page_size_of
from .limits import KIB
from .matcher import Hit, Matcher
from .notes import Note, refusal, under
from .results import ScanFinding, ScanResult, Unreadable
from .search import Search
from .spool import Allowance

# A file that is being written may end in half a record for a moment.
READ_ATTEMPTS = 3
SMALL_FILE = 32 * KIB
READ_TOGETHER = 128

# The content of a small file, and the hits in it.
Matched = tuple[bytes, list[Hit]]


class FileSearcher:
    """Searches under one root. Paths are absolute, and `prefix` is the part that results leave out."""

    def __init__(
        self, matcher: Matcher, prefix: str, roots: Sequence[Path], skip: frozenset[str], *, remembers: bool
    ) -> None:
        self._matcher = matcher
        # Content that lacks a whole marker may still hold an end of it.
        sought = [*matcher.markers, *(f"\0planted {marker}" for marker in matcher.planted)]
        self._remembered = frozenset(sought) if remembers else None
        self._prefix = prefix
        self._roots = roots
        self._skip = skip
        self._memo: dict[str, Any] = {}

    def search_files(self, paths: Sequence[str]) -> ScanResult:
        result = ScanResult()
        for path, matched in self._worth_a_look(paths):
            if not matched:
                self.search_attributes(result, path)
            if path.endswith((WAL, JOURNAL)) and self._goes_with_database(path):
                continue
            try:
                notes = self._search_file(path, matched)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except Exception as error:
                # One file that trips a decoder must not cost the findings in all the others.
                notes = [refusal(error)]
            if notes and any(note.kind == "refused" and not note.steps for note in notes):
                notes += self._search_as_bytes(path, {note.subject for note in notes})
            if notes:
                self.record(result, path, notes)
        return result

    def search_text(self, step: str, text: str) -> list[Note]:
        """Search a name or the target of a link. A stream there is a coincidence, not damage."""
        try:
            notes = self._search(0).within_value(step, os.fsencode(text))
        except Exception as error:
            return under(step, [refusal(error)])
        return [note for note in notes if note.is_finding]

    def search_attributes(self, result: ScanResult, path: str) -> None:
        try:
            for name, value in attributes_of(path).items():
                step = f"extended attribute {name}"
                self.record(result, path, under(step, self.search_text("name", name)))
                self.record(result, path, self._search(len(value)).within_value(step, value))
        except Exception as error:
            self.record(result, path, under("extended attributes", [refusal(error)]))

    def record(self, result: ScanResult, path: str, notes: list[Note]) -> None:
        relative = path[len(self._prefix) :].replace(os.sep, "/") or "."
        for subject, kind, steps, side_file, excerpt in notes:
            location = SEPARATOR.join(steps)
            if kind == "live" or kind == "recoverable":
                result.findings.append(ScanFinding(subject, relative + side_file, location, kind, excerpt))
            else:
                reason = f"{location}: {subject}" if location else subject
                result.unreadable.append(Unreadable(relative + side_file, reason))

    def _search(self, size: int) -> Search:
        return Search(self._matcher, Allowance(size, self._roots), self._memo)

    def _worth_a_look(self, paths: Sequence[str]) -> Iterator[tuple[str, Matched | None]]:
        """Most files are small and hold nothing, which is quickest shown for many at once."""
        for first in range(0, len(paths), READ_TOGETHER):
            group = paths[first : first + READ_TOGETHER]
            contents = list(map(_read_if_small, group))
            try:
                hits = self._matcher.hits_in_each([data or b"" for data in contents])
            except Exception:
                # Each file's own search then shows which of them is the cause.
                hits, contents = {}, [None] * len(group)
            for index, data in enumerate(contents):
                if data is None:
                    yield group[index], None
                elif index in hits or self._matcher.planted:
                    yield group[index], (data, hits.get(index, []))

    def _search_file(self, path: str, matched: Matched | None) -> list[Note]:
        notes: list[Note] = []
        if matched:
            notes = self._search_content(Blob(matched[0], path=path), matched[1])
            if not _has_damage(notes):
                return notes
        descriptor = os.open(path, READ_ONLY)
        try:
            status = os.fstat(descriptor)
            for _ in range(READ_ATTEMPTS if stat.S_ISREG(status.st_mode) else 0):
                blob = Blob(descriptor, status.st_size, 0, path)
                if blob.size <= CHUNK:
                    blob = Blob(Blob(descriptor, CHUNK).read(0, CHUNK), path=path)
                notes = self._search_content(blob)
                if not _has_damage(notes):
                    break
                before, status = status, os.fstat(descriptor)
                if (status.st_size, status.st_mtime_ns) == (before.st_size, before.st_mtime_ns):
                    break
        finally:
            os.close(descriptor)
        return notes

    def _search_content(self, blob: Blob, hits: list[Hit] | None = None) -> list[Note]:
        search = partial(self._search(blob.data_size()).layer, hits=hits)
        return search_unless_known(blob, self._remembered, search) if self._remembered else search(blob)

    def _search_as_bytes(self, path: str, known: set[str]) -> list[Note]:
        try:
            with open_regular(Path(path)) as blob:
                return [note for note in self._search(0).plainly("", blob) if note.subject not in known]
        except Exception:
            # The file is already reported as unreadable.
            return []

    def _goes_with_database(self, path: str) -> bool:
        """A WAL or a journal is searched together with its database, if this scan covers that."""
        database = path.rpartition("-")[0]
        if database in self._skip or not any(Path(database).is_relative_to(root) for root in self._roots[:1]):
            return False
        try:
            with open_regular(Path(database)) as blob:
                header = blob.read(0, 100)
        except OSError:
            return False
        return header.startswith(DATABASE_MAGIC) and page_size_of(header) is not None


def _has_damage(notes: list[Note]) -> bool:
    return any(note.kind == "damaged" for note in notes)


def _read_if_small(path: str) -> bytes | None:
    """None also for a file that has extended attributes or cannot be read, which needs its own search."""
    try:
        descriptor = os.open(path, READ_ONLY)
        try:
            if attribute_names(descriptor):
                return None
            head = os.read(descriptor, SMALL_FILE)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return head if len(head) < SMALL_FILE else None
