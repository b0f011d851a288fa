"""A deleted session can be neither resumed nor listed."""

from collections.abc import Iterator

from ...core.events import Listed, Resumed
from ...core.history import History
from ...core.manifest import control_name
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions


def cannot_be_reopened(history: History) -> Iterator[Outcome]:
    for deletion in history.derived(Sessions).completed():
        session, checks = deletion.session, deletion.checks("resume.refused")
        listings = [e for e in history.all(Listed, sandbox=session.sandbox) if e.line > deletion.gone_from]
        resumes = [e for e in history.all(Resumed, session=session.name) if e.line > deletion.gone_from]
        for name in (name for listing in listings for name in listing.sessions if name in deletion.names):
            yield Violation(f"The {name} session is still listed.", checks)
        if any(resumed.opened for resumed in resumes):
            whose = "" if deletion.plain else f" {session.name}"
            yield Violation(f"The deleted{whose} session was resumed.", checks)
        if not (deletion.plain and resumes):
            continue
        control = control_name(session.sandbox)
        if not any(resumed.opened for resumed in history.all(Resumed, session=control)):
            yield Doubt("The control could not be resumed either, so the refusal proves nothing.", checks)
        if any(control not in listing.sessions for listing in listings):
            yield Doubt("The control was not listed either, so the list proves nothing.", checks)
        yield Passed(f"{'Not listed, and refused' if listings else 'Refused'}: {resumes[-1].refusal}", checks)
