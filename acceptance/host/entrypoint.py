"""Turns a command, as typed in one folder, into one that runs from the sandbox's workspace."""

import os
import shlex
import shutil
from pathlib import Path

from ..core.errors import UsageError


def parse_entrypoint(text: str, flag: str = "--entrypoint") -> list[str]:
    try:
        words = [os.path.expanduser(word) for word in shlex.split(text)]  # noqa: PTH111
    except ValueError as error:
        raise UsageError(f"Cannot read {flag}: {error}. Quote it as you would in a shell.") from None
    if not words:
        raise UsageError(f"{flag} is empty. Give the command that starts the product.")
    program = find_program(words[0])
    if program is None:
        raise UsageError(
            f"The entrypoint {words[0]} is not an executable file here or on PATH. Check its name."
        )
    # A bare word is a subcommand, even where a folder happens to share its name.
    arguments = [
        str(Path(word).absolute()) if os.path.isfile(word) or ("/" in word and os.path.isdir(word)) else word  # noqa: PTH112, PTH113
        for word in words[1:]
    ]
    return [program, *arguments]


def find_program(name: str) -> str | None:
    """Links are not resolved, since a virtual environment's Python is one."""
    found = shutil.which(name)
    return str(Path(found).absolute()) if found else None


def search_path() -> str:
    """PATH, as it reads from any folder."""
    return os.pathsep.join(str(Path(folder).absolute()) for folder in os.get_exec_path())
