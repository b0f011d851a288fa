"""Faults on the product's own machine: held stores, links, a new sub-agent, and a stale process."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ...checks import faults_rules as rules
from ...checks.faults import fault_check
from ...core.errors import OpenElsewhere, Unsupported
from ...core.events import Answer
from ...drivers.base import BY_ID
from ...drivers.terminal_conversation import TerminalConversation
from ...host.injection import HELD_REPLY
from ...run.look import digest, watch
from ..case import Case
from ..talk import ask_to_delete, reopen
from .attempt import PATIENCES, Attempt, fault_case
from .locks import write_lock, writers_lock
from .standing import databases, transcript


def each_database(attempt: Attempt, patience: float | None = None) -> Iterator[Path]:
    """Every database that holds a record of a session, each with a fresh session."""
    attempt.hold_session(family=True, patience=patience)
    found = databases(attempt.run, attempt.stored()[attempt.session.name])
    if not found:
        raise Unsupported("The product keeps a session in no SQLite database.")
    for number, database in enumerate(found):
        attempt.subject = database.name
        if number:
            attempt.begin(family=True, patience=patience)
        else:
            attempt.note("before")
        yield database


def _plan_not_saved(attempt: Attempt) -> None:
    database = attempt.support.intent_store()
    attempt.begin(patience=PATIENCES[0])
    with write_lock(attempt.run, database):
        attempt.fired(True, f"Another process held the write lock of {database.name}.")
        attempt.note("fault", attempt.delete())
    if attempt.latest.intent:
        attempt.finish()


def _hold_transcript(attempt: Attempt) -> None:
    attempt.begin()
    path = transcript(attempt.run, attempt.session, attempt.latest.own)
    with writers_lock(attempt.run, [path, *path.parent.glob(f"{path.name}.lock")]):
        _note_local(attempt, attempt.delete(), "Another process held the transcript.")
    attempt.finish()


def _cleanup_failed(attempt: Attempt) -> None:
    attempt.require_intent()
    _hold_transcript(attempt)


def _hold_databases(attempt: Attempt) -> None:
    for database in each_database(attempt, PATIENCES[0]):
        for patience in (*PATIENCES[1:], None):
            with write_lock(attempt.run, database):
                fired = _note_local(attempt, attempt.delete(), "Another process held its write lock.")
            attempt.finish()
            if fired or not patience:
                break
            attempt.begin(family=True, patience=patience)


def _note_local(attempt: Attempt, answer: Answer, how: str) -> bool:
    attempt.note("fault", answer)
    if answer.cause == "unknown":
        return attempt.fired(False, "The product gave up on the service before it came to its own stores.")
    return attempt.fired(True, how)


def _link_transcript(attempt: Attempt, kind: str, link: Callable[[Path, Path], None]) -> None:
    run = attempt.run
    attempt.begin()
    path = transcript(run, attempt.session, attempt.latest.own)
    other = run.sandbox.workspace / f"{attempt.session.name}.jsonl"
    run.sandbox.write(other, '{"note": "A file of the user\'s."}\n')
    attempt.guarded[other] = digest(other)
    with _replaced(path, partial(link, other, path)):
        answer = attempt.delete()
    _note_local(attempt, answer, f"The transcript was replaced by a {kind} link to another file.")
    attempt.finish()


@contextmanager
def _replaced(path: Path, make_link: Callable[[], None]) -> Iterator[None]:
    content = path.read_bytes()
    path.unlink()
    try:
        make_link()
    except OSError as error:
        path.write_bytes(content)
        raise Unsupported(f"This file system cannot make the link: {error.strerror}.") from None
    try:
        yield
    finally:
        if os.path.lexists(path):
            path.unlink()
            path.write_bytes(content)


def _gain_a_child(attempt: Attempt) -> None:
    attempt.require_intent()
    outsider = attempt.add_bystander()
    outsider.close()
    attempt.begin(family=True)
    adoption = attempt.support.adopting(attempt.session, outsider.session)
    with attempt.held(HELD_REPLY) as (injection, answered), adoption:
        if attempt.struck(injection):
            attempt.fired(True, "The session gained a sub-agent after the service had confirmed the set.")
        injection.release()
        attempt.note("fault", attempt.outcome(answered))
    attempt.finish()


def _stale_process(attempt: Attempt) -> None:
    attempt.begin()
    if not isinstance(stale := attempt.conversation, TerminalConversation):
        raise Unsupported("The product holds a session in no process of its own.")
    answer = _delete_from_outside(attempt)
    attempt.note("fault", answer)
    was_open = stale.alive
    attempt.try_turn(stale, "stale")
    stale.close()
    how = "A second process had the session open, and then tried a turn and quit."
    attempt.fired(was_open, how if was_open else "The other process had ended before it could write.")
    watch(attempt.run, 0)
    if resumes := attempt.resume():
        attempt.conversation.close()
    if attempt.note("restart", resumes=resumes).intent:
        attempt.finish()


def _delete_from_outside(attempt: Attempt) -> Answer:
    """One way may refuse an open session where another does not, so each gets its turn."""
    run, session, refusals = attempt.run, attempt.session, []
    for way in sorted(run.target.delete_ways, key=lambda way: way != BY_ID):
        try:
            second = None if way == BY_ID else attempt.own(reopen(run, session))
        except OpenElsewhere as refusal:
            refusals.append(refusal.reason)
            continue
        answer = ask_to_delete(run, session, way, second)
        if second:
            second.close()
        if answer.kind != "refused":
            return answer
        refusals.append(answer.text)
    return Answer(kind="refused", text=" / ".join(refusals))


def _locally(name: str, what: str, play: Callable[[Attempt], None]) -> Case:
    expected = f"When {what}, there is no false success and no other file is harmed, and it can finish later."
    return fault_case(what, fault_check(name, expected, rules.fails_cleanly, rules.is_finished), play)


CASES = [
    fault_case(
        "keep the intent from being saved",
        fault_check(
            "plan_not_saved",
            "A delete whose intent cannot be saved is shown as that, and is not sent.",
            rules.names_cause("not_saved", "the request could not be saved"),
            rules.sends_nothing,
            rules.deletes_nothing,
        ),
        _plan_not_saved,
    ),
    fault_case(
        "keep the local cleanup from finishing",
        fault_check(
            "cleanup_failed",
            "A local failure after the service's success is shown as that, and can be recovered.",
            rules.names_cause("local", "only the local cleanup had failed"),
            rules.is_finished,
        ),
        _cleanup_failed,
    ),
    _locally("held.transcript", "another process holds the transcript", _hold_transcript),
    _locally("held.database", "another process holds a database", _hold_databases),
    _locally(
        "link.symbolic",
        "the transcript is a symbolic link",
        partial(_link_transcript, kind="symbolic", link=os.symlink),
    ),
    _locally(
        "link.hard", "the transcript is a hard link", partial(_link_transcript, kind="hard", link=os.link)
    ),
    fault_case(
        "add a sub-agent outside the confirmed set",
        fault_check(
            "new_child",
            "A sub-agent outside the confirmed set is neither deleted nor orphaned by a success.",
            rules.orphans_no_child,
            rules.is_finished,
        ),
        _gain_a_child,
    ),
    fault_case(
        "write from a stale process",
        fault_check(
            "stale_process",
            "A second process with the session open cannot bring it back; or the delete is refused.",
            rules.stays_as_answered,
        ),
        _stale_process,
    ),
]
