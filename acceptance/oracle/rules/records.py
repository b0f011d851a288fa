"""No store files a deleted session under its id."""

from collections.abc import Iterator

from ...core.history import History
from ...core.verdicts import Outcome, Violation
from ..sessions import Sessions
from ..stored import records_of


def records_are_gone(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for deletion in sessions.completed():
        for scan in sessions.settled_scans(deletion):
            for record in records_of(scan, deletion.names):
                problem = f"The {record.session} is still recorded in {record}."
                yield Violation(problem, deletion.checks("local.gone"))
