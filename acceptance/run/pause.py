"""The pause before the root's delete, in which an operator can inspect the databases."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ..drive.waiting import poll
from ..errors import Stalled
from ..targets.stores import is_database
from .context import Run

LONGEST_PAUSE = 1800


def pause_before_delete(run: Run) -> None:
    run.tell("Paused. Each command below queries a copy, since opening the original can change it.")
    for database in _databases(run.sandbox.path):
        run.tell(f"  {database}")
        run.tell(f"    {_query_command(database, run.target.inspection_query(database))}")
    proceed = run.directory.continue_file
    run.tell(f"The root's ids: {', '.join(run.manifest.session('root').ids)}")
    run.tell(f"To go on: touch {shlex.quote(str(proceed))}")
    run.stage("ready_for_database_verification", continue_file=str(proceed))
    if not poll(proceed.exists, LONGEST_PAUSE, interval=0.1):
        raise Stalled(f"{proceed} was not created within {LONGEST_PAUSE} s, so the root was not deleted.")


def _databases(sandbox: Path) -> Iterator[Path]:
    for parent, _, names in sorted(os.walk(sandbox)):
        yield from filter(is_database, sorted(Path(parent, name) for name in names))


def _query_command(database: Path, query: str) -> str:
    copy = f'd=$(mktemp -d) && cp {shlex.quote(str(database))}* "$d"'
    return f'{copy} && sqlite3 -readonly "$d"/{shlex.quote(database.name)} {shlex.quote(query)}'
