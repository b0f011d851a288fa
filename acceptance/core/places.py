"""Where a sandbox keeps what a product wrote outside it."""

from fnmatch import fnmatchcase

OUTSIDE_FOLDER = "outside"
# Target files and known files may also name the system's temp folders as `system-tmp/NAME`.
TEMP_FOLDER = "system-tmp"
SYSTEM_TEMP = {"tmp": "/tmp", "var-tmp": "/var/tmp", "dev-shm": "/dev/shm"}


def spellings(text: str) -> list[str]:
    """A path in a sandbox, or a sentence with one: as it is, and with the temp folders' other names."""
    other = text
    for name, folder in SYSTEM_TEMP.items():
        other = other.replace(f"{OUTSIDE_FOLDER}{folder}/", f"{TEMP_FOLDER}/{name}/")
    return [text, other]


def fits(path: str, glob: str) -> bool:
    """Whether a path in a sandbox matches a glob, under either of its names."""
    return any(fnmatchcase(spelling, glob) for spelling in spellings(path))
