"""Checks a TOML file against its schema, and names each mistake by key and line."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from .errors import UsageError
from .user_files import parse_toml, suggestion

KeyPath = tuple[str | int, ...]
# Where it is, and what to do about it.
Mistake = tuple[KeyPath, str]

_MOST_MISTAKES = 10
_TAG = re.compile(r"--line-(\d+)")
_PROBLEMS = {
    "string_type": "It has to be text. Put it in quotes.",
    "list_type": 'It has to be a list, such as ["..."].',
    "bool_type": "It has to be true or false, without quotes.",
    "int_type": "It has to be a whole number, without quotes.",
    "float_type": "It has to be a number, without quotes.",
    "dict_type": "It has to be a table, such as [name] or { key = ... }.",
    "too_short": "It is empty. Fill it in.",
}


class TomlTable(BaseModel):
    """The description of a required field is the advice for when it is missing."""

    model_config = ConfigDict(extra="forbid", strict=True)

    def contradictions(self) -> Iterator[Mistake]:
        """Of a whole file: the mistakes that lie between keys rather than in one."""
        yield from ()


Schema = TypeVar("Schema", bound=TomlTable)


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"It has to be {expected}." if value.strip() else _PROBLEMS["too_short"])
        return value

    return AfterValidator(check)


NOT_BLANK = shaped(r"(?s)\s*\S.*", "some text")


def validated(schema: type[Schema], path: Path, text: str, if_missing: str) -> Schema:
    try:
        document = schema.model_validate(parse_toml(path, text))
        if not (mistakes := list(document.contradictions())[:_MOST_MISTAKES]):
            return document
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, so the misspelling comes first.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        mistakes = [_explain(error, dict(_tables(schema)), if_missing) for error in errors[:_MOST_MISTAKES]]
    lines, messages = line_numbers(text, {key for where, _ in mistakes for key in _keys(where)}), []
    for where, problem in mistakes:
        line = next(filter(None, (lines.get(where[:depth]) for depth in range(len(where), 0, -1))), None)
        messages.append(f"{path}{f', line {line}' if line else ''}: {'.'.join(_keys(where))}: {problem}")
    raise UsageError("\n".join(messages))


def line_numbers(text: str, keys: Collection[str]) -> dict[KeyPath, int]:
    """The parser keeps no positions, so each use of these keys is tagged with its line and parsed again."""
    use = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, keys))})(?=[\"']?\s*[=.\]])")
    rows = [use.sub(rf"\g<0>--line-{number}", row) for number, row in enumerate(text.split("\n"), 1)]
    lines, items = dict[KeyPath, int](), Counter[KeyPath]()

    def visit(value: Any, where: KeyPath, line: int) -> None:
        lines.setdefault(where, line)
        for key, inner in value.items() if isinstance(value, dict) else ():
            visit(inner, (*where, _TAG.sub("", key)), int([line, *_TAG.findall(key)][-1]))
        for item in value if isinstance(value, list) else ():
            nearby = enumerate(rows[line - 1 : line + 50] if isinstance(item, str) else (), line)
            own = next((n for n, row in nearby if f'"{item}"' in row or f"'{item}'" in row), line)
            visit(item, (*where, items[where]), own)
            items[where] += 1

    with suppress(tomllib.TOMLDecodeError, RecursionError):
        visit(tomllib.loads("\n".join(rows)), (), 0)
    return lines


def _keys(where: KeyPath) -> list[str]:
    return [key for key in where if isinstance(key, str)]


def _tables(table: type[TomlTable], name: str = "") -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    """Each table's dotted name with its keys. A star stands for a name that the user chooses."""
    yield name, (fields := {field.alias or key: field for key, field in table.model_fields.items()})
    for key, field in fields.items():
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, TomlTable):
                chosen = ".*" if get_origin(field.annotation) is dict else ""
                yield from _tables(inner, f"{name}.{key}{chosen}".lstrip("."))


def _explain(error: ErrorDetails, tables: dict[str, dict[str, FieldInfo]], if_missing: str) -> Mistake:
    where, kind = tuple(key for key in error["loc"] if key != "[key]"), error["type"]
    *parents, key = _keys(where)
    here, own = (
        next((fields for name, fields in tables.items() if fnmatchcase(".".join(keys), name)), {})
        for keys in (parents, _keys(where))
    )
    if kind == "extra_forbidden":
        for home in (name.replace("*", "NAME") for name, fields in tables.items() if key in fields):
            place = f"under [{home}]" if home else "above the first [table]"
            return where, f"There is no such key. It belongs {place}. The keys here are: {', '.join(here)}."
        return where, f"There is no such key. {suggestion(key, here)}"
    if kind == "missing":
        return where, f"It is missing. {here[key].description or if_missing}"
    if kind == "model_type":
        return where, f"It has to be a table, such as {{ {next(iter(own))} = ... }}."
    if kind == "list_type" and own and not parents:
        return where, f"Begin each entry with [[{key}]], in double brackets."
    return where, _PROBLEMS.get(kind, error["msg"].removeprefix("Value error, ").rstrip(".") + ".")
