"""Lines for scripts, and the pause in which an operator can inspect the databases."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import Stalled
from ...core.operations import Pause, Stage
from ...core.output import echo_json
from ...host.stores import is_database
from ...host.waiting import poll
from ..player import Player, perform

LONGEST_PAUSE = 1800


@perform.register
def _stage(operation: Stage, player: Player) -> None:
    echo_json({"stage": operation.name})


@perform.register
def _pause(operation: Pause, player: Player) -> None:
    run = player.host
    run.tell("Paused. Each command below queries a copy, since opening the original can change it.")
    for database in _databases(run.sandbox.path):
        run.tell(f"  {database}")
        run.tell(f"    {_query_command(database, player.target.inspection_query(database))}")
    proceed = run.directory.continue_file
    run.tell(f"The root's ids: {', '.join(player.session(operation.session).ids)}")
    run.tell(f"To go on: touch {shlex.quote(str(proceed))}")
    echo_json({"stage": "ready_for_database_verification", "continue_file": str(proceed)})
    if not poll(proceed.exists, LONGEST_PAUSE, interval=0.1):
        raise Stalled(f"{proceed} was not created within {LONGEST_PAUSE} s, so the root was not deleted.")


def _databases(sandbox: Path) -> Iterator[Path]:
    for parent, _, names in sorted(os.walk(sandbox)):
        yield from filter(is_database, sorted(Path(parent, name) for name in names))


def _query_command(database: Path, query: str) -> str:
    copy = f'd=$(mktemp -d) && cp {shlex.quote(str(database))}* "$d"'
    return f'{copy} && sqlite3 -readonly "$d"/{shlex.quote(database.name)} {shlex.quote(query)}'
