"""Reads the files that users write, and turns what is wrong with one into a sentence."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .errors import UsageError


def read_text(path: Path, limit: int, advice: str) -> str:
    """`advice` is the way out where this is not the file that was meant."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a regular file. {advice}")
        if path.stat().st_size > limit:
            size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
            raise UsageError(f"{path} is larger than {size}, the limit for such a file. {advice}")
        # UTF-16 without a byte order mark can decode as UTF-8, with a NUL after each letter.
        if "\0" not in (text := path.read_text(encoding="utf-8-sig")):
            return text
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    except UnicodeDecodeError:
        pass
    raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.")


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_syntax_hint(text, str(error))}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply. Check its brackets.") from None


def suggestion(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def _syntax_hint(text: str, complaint: str) -> str:
    """It never quotes the line, which may hold a key."""
    if "\\" in complaint:
        return " Put text that holds a backslash in 'single quotes'."
    if not (place := re.search(r"line (\d+), column (\d+)", complaint)):
        return ""
    # Text pasted from a page often has curly quotes or no-break spaces, which look right.
    odd = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if odd == "`":
        return " Remove the backticks."
    return "" if odd.isascii() else f" Replace the {unicodedata.name(odd, 'odd character').lower()}."
