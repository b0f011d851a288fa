"""The delete on the wire: what it names, and what the service answers."""

from collections.abc import Iterator

from ...core.capabilities import Skip
from ...core.events import DeleteCall, DeleteCalls, Replayed
from ...core.history import History
from ...core.text import counted
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Deletion, Sessions


def has_a_service(history: History) -> Iterator[Outcome]:
    if not history.capabilities.has_service:
        yield history.capabilities.without("service")


def gives_receipts(history: History) -> Iterator[Outcome]:
    yield from has_a_service(history)
    if not history.capabilities.gives_receipts:
        yield Skip("The target does not say how the delete's request and reply read.", "not_described")


def has_its_own_client(history: History) -> Iterator[Outcome]:
    if any(call.by_harness for _, calls, prefix in _calls(history) if not prefix for call in calls):
        yield Skip("wipecheck sent the delete request itself, so the product chose no scope.")


def receipts_are_right(history: History) -> Iterator[Outcome]:
    check = ["delete.receipt"]
    for deletion, calls, prefix in _calls(history):
        if not deletion.plain:
            continue
        if not calls and deletion.outcome == "deleted":
            yield Violation(f"{prefix}The product signalled success, but sent no delete request.", check)
        elif not calls:
            yield Doubt(f"The product never said that it had deleted the {deletion.session.name}.", check)
        elif len(calls) > 1:
            yield Violation(f"{prefix}One confirmation made {len(calls)} delete requests.", check)
        elif calls[0].receipt.status is None:
            yield Doubt(f"{prefix}The delete request got no reply.", check)
        else:
            yield from (Violation(prefix + fault, check) for fault in _receipt_faults(calls[0]))
            if not prefix:
                yield Passed(
                    f"{calls[0].receipt.status}, for {counted(len(calls[0].named), 'session')}.", check
                )


def _receipt_faults(call: DeleteCall) -> Iterator[str]:
    """Each way in which the service's reply is not a receipt for this request."""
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


def scope_is_right(history: History) -> Iterator[Outcome]:
    check = ["delete.scope"]
    names = {session.id: f"the {session.name}" for session in history.manifest.identified()}
    for deletion, calls, prefix in _calls(history):
        if not calls:
            yield from [Doubt(f"{prefix}No delete request was sent.", check)] * deletion.plain
            continue
        if all(call.by_harness for call in calls):
            continue
        named, wanted = {id for call in calls for id in call.named}, {s.id for s in deletion.family if s.ids}
        if not named and deletion.outcome != "deleted":
            # A service that chooses the descendants itself names them only when it has deleted them.
            yield from [Doubt(f"{prefix}The delete named no session.", check)] * deletion.plain
            continue
        problems = [f"It left out {names[id]}." for id in sorted(wanted - named)]
        problems += [f"It also named {names.get(id, id)}." for id in sorted(named - wanted)]
        problems += [
            f"Its root was {names.get(c.root, c.root)}." for c in calls if c.root != deletion.session.id
        ]
        yield from (Violation(prefix + problem, check) for problem in problems)
        if len(wanted) < len(deletion.family):
            yield Doubt("The sub-agent was never started, so the delete had no descendant to name.", check)
        if not prefix:
            yield Passed(f"It named the root and {counted(len(wanted) - 1, 'descendant')}.", check)


def replay_gives_the_same_receipt(history: History) -> Iterator[Outcome]:
    replayed = history.one(Replayed)
    for how, receipt in replayed.repeats.items():
        if receipt.status is None:
            yield Doubt(f"No reply to {how}.")
        elif (receipt.status, receipt.digest) != (replayed.original.status, replayed.original.digest):
            yield Violation(
                f"{how.capitalize()} gave {'another receipt' if receipt.status == 200 else receipt.status}."
            )
    yield Passed(f"The same receipt for {' and '.join(replayed.repeats)}.")


def _calls(history: History) -> Iterator[tuple[Deletion, list[DeleteCall], str]]:
    """Each delete with its requests, and what to put before a sentence about it."""
    for deletion in history.derived(Sessions).deletions:
        name = deletion.session.name
        for sent in history.all(DeleteCalls, session=name, after=deletion.started)[:1]:
            if sent.line < deletion.until:
                yield deletion, sent.calls, "" if name == "root" else f"Deleting the {name}: "
