"""Puts the system's temp folders inside the sandbox, for products that ignore `TMPDIR`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import namespaces

SYSTEM_TEMP = (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"))


def with_private_temp(command: list[str], folder: Path, needed: Iterable[str]) -> list[str]:
    """The command, wrapped so that `folder` backs the temp folders and `needed` paths stay reachable."""
    reachable = set(_spellings([*command, *needed, *_own_paths(), *_interpreter(command[0])]))
    private, kept = {}, {}
    for system in SYSTEM_TEMP:
        if system.is_symlink() or not system.is_dir():
            continue
        backing = folder / "-".join(system.parts[1:])
        backing.mkdir(parents=True, exist_ok=True)
        private[str(system)] = str(backing)
        # A program's libraries lie around it, so its whole top-level entry is kept.
        for name in {path.relative_to(system).parts[0] for path in reachable if system in path.parents}:
            if _make_mount_point(system / name, backing / name):
                kept[str(system / name)] = str(system / name)
    return [sys.executable, "-I", "-S", namespaces.__file__, json.dumps(private | kept), *command]


def _make_mount_point(original: Path, point: Path) -> bool:
    """False where a copy of the link serves instead of a mount."""
    if original.is_symlink():
        if not point.is_symlink():
            point.symlink_to(original.readlink())
        return False
    if original.is_dir():
        point.mkdir(exist_ok=True)
    elif not os.path.lexists(point):
        point.touch()
    return True


def _own_paths() -> list[str]:
    return [sys.executable, sys.prefix, sys.base_prefix, __file__, str(Path.cwd()), *sys.path]


def _interpreter(program: str) -> list[str]:
    if not (os.access(program, os.R_OK) and Path(program).is_file()):
        return []
    with Path(program).open("rb") as script:
        first_line = script.readline(4096)
    return os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []


def _spellings(texts: Iterable[str]) -> Iterator[Path]:
    """Every existing absolute path among these words and path lists, as written and as resolved."""
    for text in texts:
        for word in {text, text.partition("=")[2], *text.split(os.pathsep)}:
            if word.startswith("/") and os.access(word, os.F_OK):
                yield Path(os.path.normpath(word))
                yield Path(word).resolve()
