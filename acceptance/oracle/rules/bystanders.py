"""What it takes for the control, the fork and the user's files to count as whole."""

from collections.abc import Iterator

from ...core.events import DeleteStarted, Resumed, Scanned
from ...core.history import History
from ...core.manifest import Session, control_name
from ...core.text import counted
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions
from ..stored import baselines, left_with_source, on_record
from .presence import unreadable_in


def controls_were_checked(history: History) -> Iterator[Outcome]:
    yield from was_checked(history, history.manifest.session("control"))
    for session in history.manifest.sessions:
        if session.role != "control" and session.name == control_name(session.sandbox):
            yield from (outcome for outcome in was_checked(history, session) if isinstance(outcome, Doubt))


def fork_was_checked(history: History) -> Iterator[Outcome]:
    if history.capabilities.forks == "no":
        yield history.capabilities.without("fork")
        return
    fork = history.manifest.session("fork")
    yield from was_checked(history, fork)
    answered = next((d.answered for d in history.derived(Sessions).of(fork.source or "")), None)
    if answered and answered.answer.kind == "refused" and history.capabilities.forks == "blocking":
        text = f"The fork is whole, but it blocks the delete of its source: {answered.answer.text}"
        yield Violation(text, severity="warn")
    elif not answered or answered.answer.kind != "deleted":
        yield Doubt("The fork is whole, but its source was not deleted.")


def user_files_were_checked(history: History) -> Iterator[Outcome]:
    history.some(Scanned, after=history.one(DeleteStarted, session="root"))
    yield Passed(f"{counted(len(history.manifest.user_files), 'file')} unchanged.")


def was_checked(history: History, session: Session) -> Iterator[Outcome]:
    if not (held := baselines(history, session)):
        yield Doubt(f"The {session.name} session was never seen whole.")
        return
    remote = left_with_source(history, session)
    stored = [channel for channel in on_record(history, held[0], session) if channel not in remote]
    if never := [channel for channel in ("prompt", "reply") if channel not in stored]:
        yield Doubt(f"Its {' and '.join(never)} had never been found in its local record.")
    yield from unreadable_in(history.some(Scanned, after=held[0], sandbox=session.sandbox)[-1:])
    if history.verifying:
        yield Passed(f"Its {len(stored)} stored markers are all there.")
        return
    resumed = history.one(Resumed, session=session.name)
    if resumed.opened and resumed.shown is None and resumed.sent is None:
        yield Doubt("It resumed, but neither its screen nor its request to the model could be seen.")
    elif remote and resumed.sent is None:
        yield Passed("Its own turns are whole. Its inherited text is not stored here, and could not be seen.")
    else:
        yield Passed(f"It resumed whole, and its {len(stored)} stored markers are all there.")
