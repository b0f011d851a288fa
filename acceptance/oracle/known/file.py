"""Reads a known file. A mistake in it is named by key and line."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from ...core.text import one_line
from ...core.user_files import read_text
from ...core.validation import NOT_BLANK, TomlTable, line_numbers, shaped, validated

MAX_BYTES = 4 * 1024 * 1024

_Line = Annotated[str, AfterValidator(one_line)]
_Filled = Annotated[_Line, NOT_BLANK]
_Channel = Annotated[_Line, shaped(r"\*|[^.]+\..+", 'a session and a channel, such as "root.prompt"')]


@dataclass(frozen=True)
class KnownEntry:
    """An accepted failure has a `problem`; an accepted finding has the fields after that."""

    line: int
    check: str
    reason: str
    target: str = "*"
    problem: str = ""
    path: str = ""
    location: str = ""
    kind: str = ""
    channels: tuple[str, ...] = ()


class _EntryTable(TomlTable):
    check: _Filled
    reason: _Filled = Field(description="Say why it is accepted.")
    target: _Filled = "*"


class _FailureTable(_EntryTable):
    problem: _Filled


class _FindingTable(_EntryTable):
    path: _Filled
    location: _Line
    kind: Annotated[_Line, shaped(r"live|recoverable|\*", '"live", "recoverable" or "*"')]
    channels: Annotated[list[_Channel], Field(min_length=1), AfterValidator(tuple)]


class _KnownFile(TomlTable):
    finding: list[_FindingTable] = []
    failure: list[_FailureTable] = []


def read_known(path: Path | None) -> list[KnownEntry]:
    if path is None:
        return []
    text = read_text(path, MAX_BYTES, "Name another file with --known.")
    known = dict(validated(_KnownFile, path, text, 'Add it; "*" matches anything.'))
    lines = line_numbers(text, known)
    entries = (
        KnownEntry(lines.get((name, index), 1), **dict(table))
        for name, tables in known.items()
        for index, table in enumerate(tables)
    )
    return sorted(entries, key=lambda entry: entry.line)
