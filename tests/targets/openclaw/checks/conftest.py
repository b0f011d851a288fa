import pytest

from wipecheck.checks.judge import judge
from wipecheck.core.events import Match, Scanned
from wipecheck.targets.openclaw.config import DATABASE


@pytest.fixture
def look_at():
    def look(*markers, path=DATABASE, table="transcript_events", kind="live", unreadable=()):
        location = f"table {table}, column text, row 1"
        matches = [Match(marker=marker, path=path, location=location, kind=kind) for marker in markers]
        return Scanned(when="then", matches=matches, records=[], unreadable=list(unreadable))

    return look


@pytest.fixture
def result_of(history_of):
    def result(checks, id, sessions, *observations, strict=False, verifying=False):
        (check,) = (check for check in checks if check.id == id)
        return judge(check, history_of(sessions, *observations, verifying=verifying), strict=strict)

    return result
