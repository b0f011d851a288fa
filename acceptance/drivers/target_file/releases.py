"""A target file's `[[release]]` tables: what differs in older releases of the product."""

import re
from copy import deepcopy
from typing import Any

Table = dict[str, Any]


def for_release(file: Table, version: str) -> Table:
    """The file with every table that covers this version laid over it, that of the oldest releases last."""
    file, number = deepcopy(file), _numbers(version)
    for changes in sorted(file.pop("release"), key=lambda table: _numbers(table["up_to"]), reverse=True):
        if number and number <= _numbers(changes.pop("up_to")):
            for key in changes.pop("without", []):
                table, name = holder(file, key)
                table.pop(name, None)
            _lay_over(file, changes)
    return file


def holder(file: Table, dotted: str) -> tuple[Table, str]:
    """The table that has a key such as `model.subagent`, or an empty one; and the key's name in it."""
    *parents, name = dotted.split(".")
    for parent in parents:
        file = inner if isinstance(inner := file.get(parent), dict) else {}
    return file, name


def _lay_over(file: Table, changes: Table) -> None:
    """A table such as `[screen]` or `[delete.NAME]` changes key by key. An inline one is replaced whole."""
    for key, value in changes.items():
        if not (isinstance(value, dict) and isinstance(file.get(key), dict)):
            file[key] = value
        elif key == "delete":
            _lay_over(file[key], value)
        else:
            file[key] |= value


def _numbers(version: str) -> tuple[int, ...]:
    """A preview counts as the release that it is named after, and 1.2 as 1.2.0."""
    leading = re.match(r"\d+(?:\.\d+)*", version)
    return (*map(int, leading[0].split(".")), 0, 0, 0)[:4] if leading else ()
