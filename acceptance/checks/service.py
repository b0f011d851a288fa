"""The delete on the wire, and in the service behind it."""

from collections.abc import Callable, Iterator

from ..evidence.log import Evidence
from ..evidence.observations import DeleteCall, DeleteCalls, Replayed, TurnStates
from ..report.text import counted
from .check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown
from .delete import not_deleted


def service_checks(*, has_service: bool) -> list[Check]:
    def check(id: str, expected: str, judge: Callable[[Evidence], Result]) -> Check:
        return Check(id, expected, judge if has_service else lambda _: skipped("The product has no service."))

    return [
        check(
            "delete.receipt", "One request, answered 200 with its id, its root and its whole set.", _receipt
        ),
        check("delete.scope", "The delete names the root and its descendants, and nothing else.", _scope),
        check(
            "delete.replay", "The same request again, and a look-up of it, give the same receipt.", _replay
        ),
        check(
            "remote.gone",
            "The service has forgotten the deleted turns, and still knows the control's.",
            _gone,
        ),
    ]


def receipt_faults(call: DeleteCall) -> Iterator[str]:
    receipt = call.receipt
    if receipt.status != receipt.success:
        yield f"The service answered {receipt.status}."
        return
    yield from receipt.malformed
    wanted = (("request id", receipt.request_id, call.request_id), ("root", receipt.root, call.root))
    for field, found, sent in (*wanted, ("status", receipt.state, "deleted")):
        if found not in (None, sent):
            yield f"The receipt's {field} is {found or 'empty'}, not {sent}."
    if receipt.targets is not None and sorted(receipt.targets) != sorted(set(call.named)):
        yield f"The receipt lists {', '.join(receipt.targets) or 'nothing'}, not {', '.join(call.named)}."


def _receipt(evidence: Evidence) -> Result:
    calls = evidence.one(DeleteCalls, session="root").calls
    if not calls:
        return not_deleted(evidence, "root") or failed(
            "The product signalled success, but sent no delete request."
        )
    if len(calls) > 1:
        return failed(f"One confirmation made {len(calls)} delete requests.")
    if calls[0].receipt.status is None:
        return unknown("The delete request got no reply.")
    answered = f"{calls[0].receipt.status}, for {counted(len(calls[0].named), 'session')}."
    return failed_if_any(receipt_faults(calls[0]), answered)


def _scope(evidence: Evidence) -> Result:
    calls, family = evidence.one(DeleteCalls, session="root").calls, evidence.manifest.family("root")
    if not calls:
        return unknown("No delete request was sent.")
    names = {session.id: f"the {session.name}" for session in evidence.manifest.identified()}
    named, wanted = (
        {id for call in calls for id in call.named},
        {session.id for session in family if session.ids},
    )
    problems = [f"It left out {names[id]}." for id in sorted(wanted - named)]
    problems += [f"It also named {names.get(id, id)}." for id in sorted(named - wanted)]
    problems += [
        f"Its root was {names.get(call.root, call.root)}." for call in calls if call.root != family[0].id
    ]
    if not problems and len(wanted) < len(family):
        return unknown("The sub-agent was never started, so the delete had no descendant to name.")
    return failed_if_any(problems, f"It named the root and {counted(len(wanted) - 1, 'descendant')}.")


def _replay(evidence: Evidence) -> Result:
    replayed = evidence.one(Replayed)
    answered = {how: receipt for how, receipt in replayed.repeats.items() if receipt.status is not None}
    problems = [
        f"{how.capitalize()} gave {'another receipt' if receipt.status == 200 else receipt.status}."
        for how, receipt in answered.items()
        if (receipt.status, receipt.digest) != (replayed.original.status, replayed.original.digest)
    ]
    if not problems and (lost := replayed.repeats.keys() - answered.keys()):
        return unknown(f"No reply to {listed(sorted(lost))}.")
    return failed_if_any(problems, f"The same receipt for {' and '.join(answered)}.")


def _gone(evidence: Evidence) -> Result:
    family = {session.name for session in evidence.manifest.family("root")}
    before, after = (evidence.one(TurnStates, when=when).turns for when in ("before", "after"))
    known = {turn.turn for turn in before if turn.state in ("active", "ended")}
    if lost := [
        t.session for t in after if t.session not in family and t.state == "absent" and t.turn in known
    ]:
        return failed(f"The service has also forgotten the {listed(lost)} session.")
    if left := [t.session for t in after if t.session in family and t.state in ("active", "ended")]:
        return not_deleted(evidence, "root") or failed(
            f"The service still knows turns of the {listed(left)}."
        )
    if unclear := [
        f"{turn.status or 'nothing'} for the {turn.session}" for turn in after if turn.state == "unclear"
    ]:
        return unknown(f"The status route answered {listed(unclear)}.")
    if never := sorted((family | {"control"}) - {turn.session for turn in before if turn.turn in known}):
        return unknown(f"The service knew no turn of the {listed(never)} before the delete.")
    deleted = sum(turn.session in family and turn.turn in known for turn in after)
    return passed(
        f"{counted(deleted, 'turn')} known before and unknown after; the control's are still known."
    )
