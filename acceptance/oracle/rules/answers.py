"""What the product says to a delete, and whether that is true."""

from collections.abc import Iterator

from ...core.events import AskedForUnknown, AtAnswer, Repeated, Scanned
from ...core.history import History
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions
from ..stored import baselines, on_record, records_of
from .presence import unreadable_in


def success_is_signalled(history: History) -> Iterator[Outcome]:
    for deletion in history.derived(Sessions).deletions:
        if not (deletion.plain and deletion.answered):
            continue
        answer, checks = deletion.answered.answer, deletion.checks("delete.confirmed")
        if answer.kind != "deleted":
            did = "refused" if answer.kind == "refused" else "did not confirm"
            yield Violation(f"The product {did}: {answer.text}", checks)
            continue
        if answer.flaw:
            yield Violation(answer.flaw, checks)
        for then in history.all(AtAnswer, session=deletion.session.name, after=deletion.answered)[:1]:
            if then.records:
                places = listed(then.records, 3)
                yield Violation(
                    f"It signalled success while the session was still recorded in {places}.", checks
                )
            if then.calls is not None and not any(200 <= (c.receipt.status or 0) < 300 for c in then.calls):
                yield Violation("It signalled success before the service had confirmed a delete.", checks)
            if not deletion.session.source:
                yield Passed(answer.text, checks)


def unknown_id_is_refused(history: History) -> Iterator[Outcome]:
    answer = history.one(AskedForUnknown, resembles="").answer
    if answer.kind == "deleted":
        yield Violation(f"It claimed to delete a session that never existed: {answer.text}")
    elif answer.kind == "refused":
        yield Passed(f"Refused: {answer.text}")
    else:
        yield Doubt(f"No clear answer: {answer.text}")


def lookalikes_delete_nothing(history: History) -> Iterator[Outcome]:
    """The general rules report a session that was lost. Success is no failure here if nothing went."""
    history.some(AskedForUnknown)
    asked = [event for event in history.all(AskedForUnknown) if event.resembles]
    sessions = [session for session in history.manifest.sessions if session.check == "delete.lookalike"]
    for event in asked:
        after = history.some(Scanned, after=event, sandbox=event.sandbox)[0]
        before = history.one(Scanned, before=event, sandbox=event.sandbox)
        yield from unreadable_in([after])
        if any(records_of(before, [s.name]) and not records_of(after, [s.name]) for s in sessions):
            yield Violation(
                f"An unknown id that resembles {event.resembles} deleted a session: {event.answer.text}"
            )
    for session in sessions:
        if not any(on_record(history, scan, session) for scan in baselines(history, session)):
            yield Doubt(f"The {session.name} session's text had not been found in its records.")
    # One id may be turned down for its form, in words that no target knows. Not so both.
    if asked and all(event.answer.kind == "undecided" for event in asked):
        yield Doubt(f"No clear answer, so the delete may never have been tried: {asked[-1].answer.text}")
    if asked:
        yield Passed(f"{counted(len(sessions), 'session')} came through {counted(len(asked), 'made-up id')}.")


def repeat_changes_nothing(history: History) -> Iterator[Outcome]:
    repeated = history.one(Repeated)
    if not history.derived(Sessions).deleted_by(repeated.session, repeated.line):
        yield Doubt(f"The product never said that it had deleted the {repeated.session}.")
        return
    for record in repeated.before + repeated.after:
        if (record in repeated.before) != (record in repeated.after):
            yield Violation(f"It changed the {record.session} in {record}.")
    if repeated.answer.kind == "undecided":
        yield Doubt(f"No clear answer: {repeated.answer.text}")
    yield Passed(f"No record changed. It answered: {repeated.answer.text}")
