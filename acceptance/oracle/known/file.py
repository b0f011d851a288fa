"""Reads a known file. A mistake in it is named by key and line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...core.text import one_line
from ...core.user_files import parse_toml, read_text, suggestion

MAX_BYTES = 4 * 1024 * 1024

_REQUIRED = {
    "finding": ("check", "path", "location", "kind", "channels", "reason"),
    "failure": ("check", "problem", "reason"),
}
_CHANNEL = re.compile(r"\*|[^.]+\..+")
_HEADER = re.compile(r"""\s*\[\[?\s*["']?([^\]"'\s]+)["']?\s*\]\]?\s*(?:#.*)?""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*[=.]""")


@dataclass(frozen=True)
class Entry:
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


class _Mistake(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def read_known(path: Path | None) -> list[Entry]:
    if path is None:
        return []
    text = read_text(path, MAX_BYTES, "Name another file with --known.")
    try:
        return list(_entries(parse_toml(path, text), _lines(text)))
    except _Mistake as mistake:
        raise UsageError(f"{path}, {mistake}") from None


def _lines(text: str) -> dict[tuple[str, int], dict[str, int]]:
    """For the nth table of each name: the line of each key, and under "" that of its header."""
    keys: dict[str, int] = {}
    tables, counts = {("", 0): keys}, dict[str, int]()
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.fullmatch(line):
            name = header[1]
            counts[name] = counts.get(name, -1) + 1
            keys = tables[name, counts[name]] = {"": number}
            tables["", 0].setdefault(name.partition(".")[0], number)
        elif key := _KEY.match(line):
            keys.setdefault(key[1], number)
    return tables


def _entries(document: dict[str, Any], lines: dict[tuple[str, int], dict[str, int]]) -> Iterator[Entry]:
    for name, tables in document.items():
        first = lines["", 0].get(name, 1)
        if name not in _REQUIRED:
            raise _Mistake(first, f"{name} is no kind of entry. {suggestion(name, _REQUIRED)}")
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise _Mistake(first, f"Begin each entry with [[{name}]], in double brackets.")
        for index, table in enumerate(tables):
            yield _entry(name, table, lines.get((name, index), {"": first}))


def _entry(name: str, table: dict[str, Any], lines: dict[str, int]) -> Entry:
    allowed = (*_REQUIRED[name], "target")
    for key, value in table.items():
        if key not in allowed:
            raise _Mistake(
                lines.get(key, lines[""]), f"A {name} has no key {key}. {suggestion(key, allowed)}"
            )
        if fault := _fault(key, value):
            raise _Mistake(lines.get(key, lines[""]), f"{key} {fault}")
    for key in _REQUIRED[name]:
        if key not in table:
            advice = "Say why it is accepted." if key == "reason" else 'Add it; "*" matches anything.'
            raise _Mistake(lines[""], f"This {name} has no {key}. {advice}")
    texts = {key: one_line(value) for key, value in table.items() if key != "channels"}
    return Entry(lines[""], **texts, channels=tuple(map(one_line, table.get("channels", ()))))


def _fault(key: str, value: object) -> str:
    if key == "channels":
        texts = value if isinstance(value, list) else []
        if texts and all(isinstance(text, str) and _CHANNEL.fullmatch(text) for text in texts):
            return ""
        return 'must be a list such as ["root.prompt", "child.*"].'
    if not isinstance(value, str):
        return "must be text in quotes."
    if key == "kind" and value.strip() not in ("live", "recoverable", "*"):
        return 'must be "live", "recoverable" or "*".'
    return "" if value.strip() or key == "location" else "is empty. Fill it in."
