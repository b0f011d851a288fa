"""Reads how much is left of some sessions. It scans only their records, since it runs many times."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ...checks.faults import Standing
from ...core.errors import Unsupported
from ...core.manifest import Session
from ...host.host import Host
from ...host.stores import is_database
from ...run.look import SHORTEST_ID, read_records
from ...scan import scan_tree


def standings(run: Host, sessions: Sequence[Session]) -> dict[str, Standing]:
    families = {s.name: [member for member in run.manifest.family(s.name) if member.ids] for s in sessions}
    records = read_records(run, [member for family in families.values() for member in family])
    found = {}
    for name, family in families.items():
        names = [member.name for member in family]
        found[name] = standing = Standing(records=[record for record in records if record.session in names])
        _read_text(run, family, standing)
        _ask_service(run, family, standing)
    return found


def databases(run: Host, standing: Standing) -> list[Path]:
    return [path for path in _files(run, standing) if is_database(path)]


def transcript(run: Host, session: Session, standing: Standing) -> Path:
    """The file, or the largest file in the folder, that the session is resumed from."""
    for path in _resumed_from(run, standing):
        files = [file for file in (path, *path.rglob("*")) if file.is_file() and not is_database(file)]
        # Some products shorten the id in a file's name.
        if files and session.id[:SHORTEST_ID] in run.sandbox.relative(path):
            return run.sandbox.inside(max(files, key=lambda file: file.stat().st_size))
    raise Unsupported("The product keeps a session in no file of its own.")


def _files(run: Host, standing: Standing) -> list[Path]:
    return [run.sandbox.path / path for path in dict.fromkeys(record.path for record in standing.records)]


def _resumed_from(run: Host, standing: Standing) -> list[Path]:
    globs = run.target.record_globs
    return [p for p in _files(run, standing) if any(fnmatchcase(run.sandbox.relative(p), g) for g in globs)]


def _read_text(run: Host, family: list[Session], standing: Standing) -> None:
    markers, seen = [marker for member in family for marker in member.markers.values()], set()
    for path in _resumed_from(run, standing):
        if not path.is_symlink():
            scanned = scan_tree(path, markers)
            seen |= {finding.marker for finding in scanned.findings if finding.kind == "live"}
            standing.unclear += [f"{item.path} ({item.reason})" for item in scanned.unreadable]
    standing.markers = sorted(seen)


def _ask_service(run: Host, family: list[Session], standing: Standing) -> None:
    with suppress(Unsupported):
        for turn in run.target.service.turn_states(family) if run.target.service else ():
            if turn.state == "unclear":
                standing.unclear.append(f"a turn of the {turn.session} session (status {turn.status})")
            elif turn.state != "absent":
                standing.turns.append(turn.turn)
