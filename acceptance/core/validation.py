"""Checks a TOML file against its schema, and names each mistake by key and line."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from .errors import UsageError
from .user_files import parse_toml, suggestion

KeyPath = tuple[str | int, ...]
# Where it is, and what to do about it.
Mistake = tuple[KeyPath, str]

_MOST_MISTAKES = 50
# The context of a second reading, which leaves out what is wrong so that the rest can still be compared.
_SOUND_PART = "sound part"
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

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any, info: ValidationInfo) -> Any:
        if info.context != _SOUND_PART:
            return table
        given, fields = table if isinstance(table, dict) else {}, _fields(cls)
        return {key: given.get(key) for key, field in fields.items() if key in given or field.is_required()}

    @field_validator("*", mode="wrap")
    @classmethod
    def _sound_value(cls, value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return validate(value)
        except ValidationError:
            if info.context != _SOUND_PART:
                raise
            field = cls.model_fields[info.field_name or ""]
            return field.get_default() if not field.is_required() else "" if field.annotation is str else {}


Schema = TypeVar("Schema", bound=TomlTable)


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"It has to be {expected}." if value.strip() else _PROBLEMS["too_short"])
        return value

    return AfterValidator(check)


NOT_BLANK = shaped(r"(?s)\s*\S.*", "some text")


def validated(schema: type[Schema], path: Path, text: str, if_missing: str) -> Schema:
    content = parse_toml(path, text)
    try:
        document = schema.model_validate(content)
        if not (mistakes := list(document.contradictions())):
            return document
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, so the misspelling comes first.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        tables = dict(_tables(schema))
        mistakes = [_explain(error, tables, if_missing) for error in errors[: _MOST_MISTAKES + 1]]
        further = schema.model_validate(content, context=_SOUND_PART).contradictions()
        mistakes += [each for each in further if not any(_may_cause(where, each) for where, _ in mistakes)]
    mistakes, more = mistakes[:_MOST_MISTAKES], ["There are more."] * (len(mistakes) > _MOST_MISTAKES)
    lines, messages = line_numbers(text, {key for where, _ in mistakes for key in _keys(where)}), []
    for where, problem in mistakes:
        line = _nearest(lines, where)
        messages.append(f"{path}{f', line {line}' if line else ''}: {'.'.join(_keys(where))}: {problem}")
    raise UsageError("\n".join([*messages, *more]))


def line_of(text: str, where: KeyPath) -> int | None:
    """The line of this key or, where it is left out, of its table."""
    return _nearest(line_numbers(text, _keys(where)), where)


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


def _nearest(lines: dict[KeyPath, int], where: KeyPath) -> int | None:
    return next(filter(None, (lines.get(where[:depth]) for depth in range(len(where), 0, -1))), None)


def _may_cause(wrong: KeyPath, contradiction: Mistake) -> bool:
    """A key that was left out may be missed in its own table, and by a rule that speaks of its section."""
    where, problem = contradiction
    table = wrong[: max(n for n, key in enumerate(wrong) if isinstance(key, str))]
    scope = table or wrong[:1]
    if where[: len(scope)] == scope or wrong[: len(where)] == where:
        return True
    # The section's own name may be what is misspelt.
    return bool(
        get_close_matches(str(wrong[0]).lower(), re.findall(r"\w+", problem), cutoff=1 if table else 0.6)
    )


def _fields(table: type[TomlTable]) -> dict[str, FieldInfo]:
    return {field.alias or key: field for key, field in table.model_fields.items()}


def _keys(where: KeyPath) -> list[str]:
    return [key for key in where if isinstance(key, str)]


def _tables(table: type[TomlTable], name: str = "") -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    """Each table's dotted name with its keys. A star stands for a name that the user chooses."""
    yield name, (fields := _fields(table))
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
