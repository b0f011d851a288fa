"""Looks at the sandbox without touching it."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ..drive.waiting import poll, wait_until, waiting
from ..errors import Stalled
from ..evidence.observations import Look, Record, Sighting, Unread
from ..scan import scan_tree
from .context import Run
from .manifest import Session

SHORTEST_ID = 8
QUIET_SECONDS = 0.3
LONGEST_SETTLING = 5.0


def look(run: Run, when: str, *, awaiting: Collection[str] = ()) -> Look:
    """Record what is on disk. Markers in `awaiting` get a moment to arrive, as products write late."""
    seen, deadline = _observe(run, when), time.monotonic() + min(run.timeout, LONGEST_SETTLING)
    while set(awaiting) - {sighting.marker for sighting in seen.sightings} and time.monotonic() < deadline:
        with waiting():
            time.sleep(0.2)
        seen = _observe(run, when)
    return run.record(seen)


def watch(run: Run, seconds: float) -> None:
    """The one timed wait: give late writes their time, then wait for the sandbox to fall quiet."""
    end = time.monotonic() + seconds - QUIET_SECONDS
    run.target.flush()
    with waiting():
        time.sleep(max(end - time.monotonic(), 0))
    states = [_state(run.sandbox.path)]

    def quiet() -> bool:
        time.sleep(QUIET_SECONDS)
        states.append(_state(run.sandbox.path))
        return states.pop(0) == states[0]

    poll(quiet, LONGEST_SETTLING, interval=0)


def read_records(run: Run, sessions: Sequence[Session]) -> list[Record]:
    try:
        return run.target.records([session for session in sessions if session.ids])
    except (OSError, sqlite3.Error) as error:
        raise Stalled(f"Cannot read the product's stores: {error}.") from None


def require_in_sandbox(run: Run, session: Session) -> None:
    """Comes before every delete: a product that stores elsewhere may be working on the user's own data."""
    what = f"the {session.name} session to be stored inside the sandbox; until it is, no delete is sent"
    wait_until(lambda: read_records(run, [session]), what, run.timeout, interval=0.1)


def digest(path: Path) -> str:
    """Of a file's bytes or a folder's files; `absent` where there is neither."""
    if path.is_dir():
        listing = [f"{child.name!r} {digest(child)}" for child in sorted(path.iterdir())]
        return hashlib.sha256("\n".join(listing).encode()).hexdigest()
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "absent"


def _observe(run: Run, when: str) -> Look:
    manifest, sandbox = run.manifest, run.sandbox.path
    ids = [id for session in manifest.sessions for id in session.ids if len(id) >= SHORTEST_ID]
    scanned = scan_tree(sandbox, [*manifest.markers(), *ids])
    unreadable = [Unread(path=item.path, reason=item.reason) for item in scanned.unreadable]
    try:
        records = read_records(run, manifest.sessions)
    except Stalled as stall:
        records = []
        unreadable.append(Unread(path=".", reason=stall.reason))
    return Look(
        when=when,
        sightings=[Sighting.model_validate(finding, from_attributes=True) for finding in scanned.findings],
        records=records,
        unreadable=unreadable,
        harmed_user_files=[
            path for path, was in manifest.user_files.items() if digest(sandbox / path) != was
        ],
    )


def _state(folder: Path) -> set[tuple[str, int, int]]:
    state = set()
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = Path(parent, name).lstat()
                state.add((f"{parent}/{name}", status.st_size, status.st_mtime_ns))
    return state
