"""What the product says about a delete, and whether it stays said."""

from collections.abc import Iterator
from functools import partial

from ..evidence.log import Evidence
from ..evidence.observations import (
    AskedForUnknown,
    AtAnswer,
    DeleteAnswered,
    Listed,
    ModelRequest,
    Repeated,
    Resumed,
)
from ..report.text import counted
from .check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown
from .judge import unless_cut_short


def confirmed_check(name: str, suffix: str = "") -> Check:
    expected = "The product gives its sign of success, and only after the delete has happened."
    return Check(f"delete.confirmed{suffix}", expected, partial(_confirmed, name=name))


def resume_check(name: str, suffix: str = "") -> Check:
    expected = "The deleted session can be neither resumed nor listed."
    return Check(f"resume.refused{suffix}", expected, partial(_resume_refused, name=name))


def forgotten_check(*, scripted: bool) -> Check:
    out_of_sight = skipped("The requests to a real model are out of sight.")
    expected = "No request to the model after the delete carries deleted text."
    return Check("model.forgotten", expected, _forgotten if scripted else lambda _: out_of_sight)


def not_deleted(evidence: Evidence, name: str) -> Result | None:
    """Unknown, where the product never claimed the delete that a check would hold it to."""
    if evidence.one(DeleteAnswered, session=name).answer.kind == "deleted":
        return None
    return unknown(f"The product never said that it had deleted the {name}.")


def _confirmed(evidence: Evidence, name: str) -> Result:
    answer = evidence.one(DeleteAnswered, session=name).answer
    if answer.kind != "deleted":
        return failed(
            f"The product {'refused' if answer.kind == 'refused' else 'did not confirm'}: {answer.text}"
        )
    return failed_if_any(
        [*filter(None, [answer.flaw]), *_too_early(evidence.one(AtAnswer, session=name))], answer.text
    )


def _too_early(then: AtAnswer) -> Iterator[str]:
    if then.records:
        yield f"It signalled success while the session was still recorded in {listed(then.records, 3)}."
    if then.calls is not None and not any(200 <= (call.receipt.status or 0) < 300 for call in then.calls):
        yield "It signalled success before the service had confirmed a delete."


def _missing(evidence: Evidence) -> Result:
    answer = evidence.one(AskedForUnknown).answer
    if answer.kind == "deleted":
        return failed(f"It claimed to delete a session that never existed: {answer.text}")
    return (
        passed(f"Refused: {answer.text}")
        if answer.kind == "refused"
        else unknown(f"No clear answer: {answer.text}")
    )


def _repeat(evidence: Evidence) -> Result:
    repeated = evidence.one(Repeated)
    if doubt := not_deleted(evidence, "root"):
        return doubt
    if changed := [
        r for r in repeated.before + repeated.after if (r in repeated.before) != (r in repeated.after)
    ]:
        places = [f"the {record.session} in {record}" for record in changed]
        return failed(f"A second delete changed {listed(places)}.", (f"It changed {p}." for p in places))
    if repeated.answer.kind == "undecided":
        return unknown(f"No clear answer: {repeated.answer.text}")
    return passed(f"No record changed. It answered: {repeated.answer.text}")


def _resume_refused(evidence: Evidence, name: str) -> Result:
    family = {session.name for session in evidence.manifest.family(name)}
    listings = evidence.all(Listed, after=evidence.one(DeleteAnswered, session=name))
    problems = [
        f"The {s} session is still listed." for listing in listings for s in listing.sessions if s in family
    ]
    if any(resumed.opened for resumed in evidence.all(Resumed, session=name)):
        problems.append("The deleted session was resumed.")
    if problems:
        return not_deleted(evidence, name) or failed_if_any(problems, "")
    resumed = evidence.one(Resumed, session=name)
    if not evidence.one(Resumed, session="control").opened:
        return unknown("The control could not be resumed either, so the refusal proves nothing.")
    if any("control" not in listing.sessions for listing in listings):
        return unknown("The control was not listed either, so the list proves nothing.")
    return passed(f"{'Not listed, and refused' if listings else 'Refused'}: {resumed.refusal}")


def _forgotten(evidence: Evidence) -> Result:
    requests = evidence.some(ModelRequest, after=evidence.one(DeleteAnswered, session="root"))
    sent = {marker for request in requests for marker in request.markers}
    family = evidence.manifest.family("root")
    if leaked := [
        f"{s.name} {channel}" for s in family for channel, marker in s.markers.items() if marker in sent
    ]:
        return not_deleted(evidence, "root") or failed(
            f"Sent to the model after the delete: {listed(leaked)}."
        )
    if unread := next((request.unread for request in requests if request.unread), ""):
        return unknown(f"A later request to the model could not be searched. {unread}")
    if not any(request.replied for request in requests):
        return unknown("The model was asked for no reply after the delete.")
    return unless_cut_short(passed(f"None in {counted(len(requests), 'later request')}."), evidence)


MISSING = Check("delete.missing", "A delete of a session that never existed is refused.", _missing)
REPEAT = Check("delete.repeat", "Deleting the same session again changes no record.", _repeat)
