"""Reads a target file, and names each mistake in it by key and line."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ...core.errors import UsageError
from ...core.user_files import parse_toml, read_text, suggestion
from .schema import Declaration, Mistake, Table, contradictions

MAX_BYTES = 256 * 1024
MOST_MISTAKES = 10
_TABLE = "It has to be a table, such as [name] or { key = ... }."
_PROBLEMS = {
    "string_type": "It has to be text. Put it in quotes.",
    "list_type": 'It has to be a list, such as ["..."].',
    "bool_type": "It has to be true or false, without quotes.",
    "int_type": "It has to be a whole number, without quotes.",
    "float_type": "It has to be a number, without quotes.",
    "dict_type": _TABLE,
    "model_type": _TABLE,
    "too_short": "It is empty. Fill it in.",
    "missing": "It is missing. Add it; the file that `wipecheck init` writes has an example.",
}


def read_declaration(path: Path) -> Declaration:
    text = read_text(path, MAX_BYTES, "Name a target file; `wipecheck init` writes a starter.")
    try:
        declared = Declaration.model_validate(parse_toml(path, text))
        mistakes = list(contradictions(declared))
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, so the misspelling comes first.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        mistakes = [_explain(error) for error in errors[:MOST_MISTAKES]]
    if mistakes:
        raise UsageError("\n".join(_located(path, text, *mistake) for mistake in mistakes[:MOST_MISTAKES]))
    return declared


def _explain(error: ErrorDetails) -> Mistake:
    where = tuple(key for key in error["loc"] if key != "[key]")
    if error["type"] == "extra_forbidden":
        return where, f"There is no such key. {_instead(where)}"
    if error["type"] == "model_type" and where[0] == "sessions" and len(where) == 2:
        return where, 'It has to be a table: { arguments = "..." } or { keys = ["..."] }.'
    return where, _PROBLEMS.get(error["type"], error["msg"].removeprefix("Value error, ").rstrip(".") + ".")


def _tables(table: type[Table] = Declaration, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each table's dotted name with its keys. NAME stands for one that the user chooses."""
    fields = {field.alias or name: field.annotation for name, field in table.model_fields.items()}
    yield path, list(fields)
    for key, annotation in fields.items():
        for inner in (annotation, *get_args(annotation)):
            if isinstance(inner, type) and issubclass(inner, Table):
                yield from _tables(inner, f"{path}.{key}".lstrip(".") + ".NAME" * (inner.__name__ == "Way"))


def _instead(where: Sequence[str | int]) -> str:
    *parents, key = (part for part in where if isinstance(part, str))
    tables = dict(_tables())
    here = "delete.NAME" if parents[:1] == ["delete"] else ".".join(parents)
    if home := next((name or "top" for name, keys in tables.items() if key in keys), None):
        place = "above the first [table]" if home == "top" else f"under [{home}]"
        return f"It belongs {place}. The keys here are: {', '.join(tables[here])}."
    return suggestion(key, tables[here])


def _located(path: Path, text: str, where: Sequence[str | int], problem: str) -> str:
    line = next(filter(None, (_line_of(text, where[:depth]) for depth in range(len(where), 0, -1))), None)
    key = ".".join(part for part in where if isinstance(part, str))
    return f"{path}{f', line {line}' if line else ''}: {key}: {problem}"


def _line_of(text: str, where: Sequence[str | int]) -> int | None:
    """The parser keeps no positions, so each use of the key is tagged with its line and parsed again."""
    *parents, key = where
    if isinstance(key, int):
        return _line_of_item(text, parents, key)
    use = re.compile(rf"(?<![\w-]){re.escape(key)}(?=[\"']?\s*[=.\]])")
    tagged = [use.sub(rf"\g<0>--line-{n}", line) for n, line in enumerate(text.split("\n"), 1)]
    try:
        found: list[Any] = [tomllib.loads("\n".join(tagged))]
    except tomllib.TOMLDecodeError:
        return None
    for parent in parents:
        if isinstance(parent, int):
            found = [item for items in found for item in items][parent : parent + 1]
        else:
            found = [table[name] for table in found for name in table if name.split("--line-")[0] == parent]
    names = (name for table in found if isinstance(table, dict) for name in table)
    return min((int(n.rpartition("-")[2]) for n in names if n.startswith(f"{key}--line-")), default=None)


def _line_of_item(text: str, parents: Sequence[str | int], index: int) -> int | None:
    value: Any = tomllib.loads(text)
    for parent in [*parents, index]:
        value = value[parent]
    lines = list(enumerate(text.split("\n"), 1))[(_line_of(text, parents) or 1) - 1 :]
    if isinstance(value, dict):
        headers = [number for number, line in lines if line.strip().startswith(f"[[{parents[-1]}]]")]
        return headers[index] if index < len(headers) else None
    return next((n for n, line in lines if f'"{value}"' in line or f"'{value}'" in line), None)
