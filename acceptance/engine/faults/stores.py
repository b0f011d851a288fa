"""Faults in the product's stores: another process holds one, or a link takes a transcript's place."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...core.errors import Unsupported
from ...core.faults import (
    Crash,
    Fault,
    ForEachDatabase,
    HoldTranscript,
    LinkTranscript,
    LockDatabase,
    Prepare,
)
from ...core.manifest import SHORTEST_ID
from ...core.operations import OnSession
from ...core.places import OUTSIDE_FOLDER, fits
from ...host import lock_holder
from ...host.process import Process
from ...host.stores import is_database
from ..operations.plant import leave_to_user
from ..player import Player, perform
from .steps import record_fired


@perform.register
def _for_each_database(operation: ForEachDatabase, player: Player) -> None:
    prepare = Prepare(operation.session, operation.check, operation.with_family, operation.impatient)
    player.play([prepare])
    paths = _record_paths(player, operation.session)
    if not (databases := [path for path in paths if is_database(player.host.sandbox.path / path)]):
        raise Unsupported("The product keeps a session in no SQLite database.")
    player.play(_aimed(step, operation.session, databases[0]) for step in operation.operations)
    for number, database in enumerate(databases[1:], 2):
        name = f"{operation.session}-{number}"
        player.play(_aimed(step, name, database) for step in (prepare, *operation.operations))


def _aimed(operation: OnSession, session: str, database: str) -> OnSession:
    if isinstance(operation, LockDatabase | Crash):
        operation = replace(operation, database=database)
    if isinstance(operation, Fault):
        operation = replace(operation, around=[_aimed(step, session, database) for step in operation.around])
    return replace(operation, session=session)


@perform.register
def _lock_database(operation: LockDatabase, player: Player) -> None:
    database = player.host.sandbox.path / operation.database
    with locked(player, operation.mode, database):
        record_fired(player, operation.session, f"Another process held the write lock of {database.name}.")
        player.play(operation.around)


@perform.register
def _hold_transcript(operation: HoldTranscript, player: Player) -> None:
    path = _transcript(player, operation.session)
    with locked(player, "FILES", path, *path.parent.glob(f"{path.name}.lock")):
        record_fired(player, operation.session, "Another process held the transcript.")
        player.play(operation.around)


@perform.register
def _link_transcript(operation: LinkTranscript, player: Player) -> None:
    sandbox, path = player.host.sandbox, _transcript(player, operation.session)
    content, users_file = path.read_bytes(), sandbox.workspace / f"{operation.session}.jsonl"
    sandbox.write(users_file, '{"note": "A file of the user\'s."}\n')
    leave_to_user(player, users_file)
    link = path.with_name("wipecheck-link")
    try:
        (os.symlink if operation.kind == "symbolic" else os.link)(users_file, link)
    except OSError as error:
        raise Unsupported(f"This file system cannot make the link: {error.strerror}.") from None
    link.replace(path)
    how = f"The transcript was replaced by a {operation.kind} link to another file."
    record_fired(player, operation.session, how)
    try:
        player.play(operation.around)
    finally:
        if os.path.lexists(path):
            path.unlink()
            path.write_bytes(content)


@contextmanager
def locked(player: Player, mode: str, *paths: Path) -> Iterator[Process]:
    sandbox = player.host.sandbox
    # A lock on a file in outside/ holds only if it is taken where the product sees that file.
    inside = [str(sandbox.inside(path)).replace(f"{sandbox.path / OUTSIDE_FOLDER}/", "/") for path in paths]
    holder = sandbox.spawn([sys.executable, "-I", "-S", lock_holder.__file__, mode, *inside], {})
    try:
        holder.wait_for("held\n", f"another process to hold {paths[0].name}")
        yield holder
    finally:
        # Closing a database in good order could checkpoint it, and so change what is left in it.
        holder.kill()


def _record_paths(player: Player, name: str) -> list[str]:
    return list(dict.fromkeys(record.path for record in player.records(player.host.manifest.family(name))))


def _transcript(player: Player, name: str) -> Path:
    """The file, or the largest file in the folder, that the session is resumed from."""
    # Some products shorten the id in a file's name.
    sandbox, id = player.host.sandbox, player.session(name).id[:SHORTEST_ID]
    for path in _record_paths(player, name):
        if id in path and any(fits(path, glob) for glob in player.target.record_globs):
            inside = (sandbox.path / path, *(sandbox.path / path).rglob("*"))
            if files := [file for file in inside if file.is_file() and not is_database(file)]:
                return sandbox.inside(max(files, key=lambda file: file.stat().st_size))
    raise Unsupported("The product keeps a session in no file of its own.")
