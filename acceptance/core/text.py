"""Keeps text from users and targets as text on its way to a terminal or a file."""

import re
from collections.abc import Iterable
from functools import lru_cache

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# GitHub Actions obeys `::name::` after any indent. It, Azure and TeamCity obey `##name[` anywhere in a line.
_CI_COMMAND = re.compile(r"(?<=#)#(?=\w*\[)")


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes. Tabs and line feeds stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def log_line(text: str) -> str:
    """One line that neither a terminal nor a CI system obeys. A line of JSON or TOML keeps its meaning."""
    line = _CI_COMMAND.sub(r"\\u0023", printable(text).replace("\n", "\\n").replace("\t", "\\t"))
    return line.replace(":", "\\x3a", 1) if line.lstrip().startswith("::") else line


def log_lines(text: str) -> list[str]:
    """For text that may have several lines, such as a screen. Each further one is set behind a bar."""
    first, *further = text.split("\n")
    return [log_line(first), *(log_line(f"  | {line}") for line in further)]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], limit: int = 6) -> str:
    distinct = list(dict.fromkeys(map(str, items)))
    rest = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + rest


def squeezed(text: str) -> str:
    """Without white space, so that a text matches wherever its lines were wrapped."""
    return "".join(text.split())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]} …"


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


@lru_cache(maxsize=4096)
def natural_order(text: str) -> str:
    """A key that sorts line 9 before line 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), text)
