"""Names for the places in a sandbox: those of what was written outside it, and those within a file."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

OUTSIDE_FOLDER = "outside"
# Between a path and each step of a location in that file.
SEPARATOR = " › "
# Target files and known files may also name the system's temp folders as `system-tmp/NAME`.
TEMP_FOLDER = "system-tmp"
SYSTEM_TEMP = {"tmp": "/tmp", "var-tmp": "/var/tmp", "dev-shm": "/dev/shm"}


def spellings(text: str) -> list[str]:
    """A path in a sandbox, or a sentence with one: as it is, and with the temp folders' other names."""
    other = text
    for name, folder in SYSTEM_TEMP.items():
        other = other.replace(f"{OUTSIDE_FOLDER}{folder}/", f"{TEMP_FOLDER}/{name}/")
    return [text, other]


@lru_cache(maxsize=4096)
def fits(path: str, glob: str) -> bool:
    """Whether a path in a sandbox matches a glob, under either of its names."""
    return any(fnmatchcase(spelling, glob) for spelling in spellings(path))


def place_in(path: str, location: str) -> str:
    return f"{path}{SEPARATOR}{location}" if location else path


def store_of(path: str, location: str) -> str:
    """The file, or the table or the search index in it."""
    return place_in(path, location.partition(",")[0] * location.startswith(("table ", "search ")))


def database_of(path: str) -> str:
    """The database that a WAL or a journal belongs to. Any other path stays as it is."""
    return re.sub(r"-(?:wal|journal)$", "", path)
