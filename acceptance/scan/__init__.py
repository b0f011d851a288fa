"""The residue scanner: finds markers in a tree of files, whatever they are wrapped in."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from .results import Finding, ScanResult, Unreadable
from .snapshot import open_copy

__all__ = ["Finding", "ScanResult", "Unreadable", "markers_in", "open_copy", "scan_tree"]


def markers_in(data: bytes, markers: Iterable[str]) -> set[str]:
    folded = data.lower()
    return {marker for marker in markers if marker.encode().lower() in folded}


def scan_tree(root: Path, markers: Iterable[str], *, skip: Iterable[Path] = ()) -> ScanResult:
    wanted, skipped, result = sorted(set(markers)), list(skip), ScanResult()
    for file in sorted(root.rglob("*")):
        if any(file.is_relative_to(path) for path in skipped):
            continue
        path = str(file.relative_to(root))
        result.findings += [Finding(m, path, "name", "live") for m in wanted if m in file.name]
        if file.is_symlink() or not file.is_file():
            continue
        try:
            data = file.read_bytes()
            found = sorted(markers_in(data, wanted))
            database = file.with_name(file.name.removesuffix("-wal").removesuffix("-journal"))
            if data.startswith(b"SQLite format 3\0") or (found and database != file):
                rows = list(_rows(database, wanted))
                if database == file:
                    result.findings += [Finding(m, path, place, "live") for m, place in rows]
                live = {marker for marker, _ in rows}
                result.findings += [
                    Finding(m, path, "free space", "recoverable") for m in found if m not in live
                ]
                continue
            for marker in found:
                line = data.count(b"\n", 0, data.lower().find(marker.encode().lower())) + 1
                result.findings.append(Finding(marker, path, f"line {line}", "live"))
        except FileNotFoundError:
            continue
        except (OSError, sqlite3.Error) as error:
            result.unreadable.append(Unreadable(path, str(error)))
    return result


def _rows(database: Path, markers: list[str]) -> Iterable[tuple[str, str]]:
    with open_copy(database) as connection:
        connection.text_factory = bytes
        for (name,) in connection.execute("select name from sqlite_master where type='table' and rootpage>0"):
            table = name.decode()
            cursor = connection.execute('select * from "{}"'.format(table.replace('"', '""')))
            for number, row in enumerate(cursor, 1):
                for column, value in zip(cursor.description, row, strict=True):
                    if isinstance(value, bytes):
                        for marker in sorted(markers_in(value, markers)):
                            yield marker, f"table {table}, column {column[0]}, row {number}"
