import pytest

from wipecheck.core.capabilities import Capabilities
from wipecheck.core.events import Answer, DeleteAnswered, DeleteStarted, Match, Record, Scanned
from wipecheck.core.options import Options
from wipecheck.targets.openclaw.config import DATABASE, KEPT


@pytest.fixture
def scan_of():
    def scan(*markers, path=DATABASE, table="transcript_events", kind="live", rows_of=(), unreadable=()):
        location = f"table {table}, column text, row 1"
        matches = [Match(marker=marker, path=path, location=location, kind=kind) for marker in markers]
        records = [Record(session=name, path=DATABASE, location="table session_windows") for name in rows_of]
        return Scanned(when="then", matches=matches, records=records, unreadable=list(unreadable))

    return scan


@pytest.fixture
def delete_of():
    def events(name, kind="deleted"):
        answer = Answer(kind=kind, text=kind)
        return [DeleteStarted(session=name, way="rpc"), DeleteAnswered(session=name, answer=answer)]

    return events


@pytest.fixture
def judged(history_of, results_of):
    """The result of each check of a module's cases, by its id."""

    def results(module, sessions, *events, strict=False, verifying=False):
        facts = {"capabilities": Capabilities(kept=KEPT), "options": Options(strict=strict)}
        checks = {check.id: check for case in module.cases() for check in case.checks}
        return results_of(history_of(sessions, *events, verifying=verifying, **facts), *checks.values())

    return results
