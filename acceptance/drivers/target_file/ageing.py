"""Makes a stored session look old, in the places that `[expiry]` names."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from datetime import date, timedelta
from pathlib import Path

from .schema import ExpiryTable

_DATE = re.compile(rb"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


def age_file(path: Path, expiry: ExpiryTable) -> None:
    back, was = timedelta(days=expiry.days), path.stat()

    def earlier(found: re.Match[bytes]) -> bytes:
        with suppress(ValueError, OverflowError):
            return (date.fromisoformat(found[0].decode()) - back).isoformat().encode()
        return found[0]

    if "text" in expiry.dates:
        path.write_bytes(_DATE.sub(earlier, path.read_bytes()))
    seconds = back.total_seconds() * ("mtime" in expiry.dates)
    os.utime(path, (was.st_atime - seconds, was.st_mtime - seconds))
    if "name" in expiry.dates:
        path.rename(path.with_name(os.fsdecode(_DATE.sub(earlier, os.fsencode(path.name)))))


def age_rows(database: Path, statement: str, session_id: str, days: int) -> None:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as connection, connection:
        connection.execute(statement, {"id": session_id, "days": days})
