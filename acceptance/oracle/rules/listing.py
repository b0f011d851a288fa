"""A delete leaves the other sessions' rows in the product's list as they were."""

from collections.abc import Iterator
from itertools import pairwise

from ...core.events import Archived, DeleteStarted, Forked, Listed
from ...core.history import History
from ...core.manifest import Session
from ...core.verdicts import Outcome, Violation
from ..sessions import Sessions
from .kept import check_of


def rows_stay(history: History) -> Iterator[Outcome]:
    """It compares two lists, since a product need not list every session that it can resume."""
    sessions = history.derived(Sessions)
    for session in [] if history.verifying else (s for s in history.manifest.sessions if not s.parent):
        for before, after in pairwise(history.all(Listed, sandbox=session.sandbox)):
            if not _only_others_changed(history, session, before, after):
                continue
            was, now = session.name in before.sessions, session.name in after.sessions
            if was and not now and sessions.state(session.name, after.line) == "kept":
                text = f"The {session.name} session is no longer listed after another's delete."
                yield Violation(text, [check_of(history, session)])
            if now and not was and sessions.is_archived(session.name, after.line):
                text = f"The archived {session.name} session is listed again after another's delete."
                yield Violation(text, [check_of(history, session)])


def _only_others_changed(history: History, session: Session, before: Listed, after: Listed) -> bool:
    deletes = history.all(DeleteStarted, before=after, sandbox=session.sandbox)
    # Once it has a fork, a row that shows its first prompt no longer tells the two apart.
    forks = (history.manifest.session(e.session) for e in history.all(Forked, after=before, before=after))
    return (
        any(delete.line > before.line for delete in deletes)
        and all(delete.session != session.name for delete in deletes)
        and all(fork.source != session.name for fork in forks)
        and not history.all(Archived, session=session.name, after=before, before=after)
    )
