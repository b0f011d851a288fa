"""What Mind promises under its own faults."""

from collections.abc import Iterator

from ....cases import (
    Doubt,
    Exchange,
    Experiment,
    ModelRequest,
    Outcome,
    Phase,
    TurnTried,
    Violation,
    stays_undecided,
)
from ....tools import squeezed
from ..protocol import DELETE_ROUTE

_CAUSES = {"not_saved": "the request could not be saved", "local": "only the local cleanup had failed"}


def deletes_nothing(experiment: Experiment) -> Iterator[Outcome]:
    if experiment.answer("fault").kind == "deleted":
        yield Violation("It signalled success.")
    if lost := experiment.lost("fault"):
        yield Violation(f"The session lost {lost}.")
    if experiment.at("fault").pending:
        yield Violation("The request is still pending.")


def sends_nothing(experiment: Experiment) -> Iterator[Outcome]:
    if experiment.at("fault").requests:
        yield Violation("It sent a delete request.")


def shows_rejection(code: str, experiment: Experiment) -> Iterator[Outcome]:
    if (answer := experiment.answer("fault")).kind != "refused" or code not in squeezed(answer.text):
        yield Violation(f"It did not show a rejection with {code}: {answer.text}")
    if len(experiment.at("fault").requests) > 1:
        yield Violation("It sent the delete again by itself.")
    if not experiment.history.one(TurnTried, session=experiment.name).taken:
        yield Violation("The session takes no further turn.")


def names_cause(cause: str, experiment: Experiment) -> Iterator[Outcome]:
    if (answer := experiment.answer("fault")).cause != cause:
        yield Violation(f"It did not say that {_CAUSES[cause]}: {answer.text}")


def recovers(experiment: Experiment, phase: Phase = "recovery") -> Iterator[Outcome]:
    if (answer := experiment.answer(phase)).kind != "deleted":
        yield Violation(f"The {'second ' * (phase == 'repeat')}recovery did not succeed: {answer.text}")
    yield from _only_looks_up(experiment, phase)


def keeps_current_session(experiment: Experiment) -> Iterator[Outcome]:
    if not experiment.history.one(TurnTried, session=f"{experiment.name}-bystander").taken:
        yield Violation("The session that was open did not go on.")


def outlasts_not_found(experiment: Experiment) -> Iterator[Outcome]:
    for look_up in (e for e in _look_ups(experiment, "recovery")[:1] if e.status != 404):
        yield Doubt(f"The fault did not fire. The request was lost, and its look-up got {look_up.status}.")
    yield from _only_looks_up(experiment, "recovery")
    yield from stays_undecided(experiment, "recovery")
    if experiment.history.one(TurnTried, session=experiment.name).taken:
        yield Violation("The session took a turn, although its delete could still arrive.")


def succeeds_once(experiment: Experiment) -> Iterator[Outcome]:
    if (answer := experiment.answer("fault")).kind != "deleted":
        yield Violation(f"The delete did not succeed: {answer.text}")
    if (count := len(experiment.at("fault").requests)) > 1:
        yield Violation(f"It sent {count} delete requests.")


def holds_input_back(experiment: Experiment) -> Iterator[Outcome]:
    history, typed = experiment.history, experiment.session.markers["typed"]
    sent = [exchange.request_markers for exchange in history.all(Exchange, after=experiment.at("before"))]
    sent += [request.markers for request in history.all(ModelRequest, after=experiment.at("before"))]
    if any(typed in markers for markers in sent):
        yield Violation("A prompt that was typed during the wait was sent.")


def orphans_no_child(experiment: Experiment) -> Iterator[Outcome]:
    if experiment.answer("fault").kind == "deleted":
        yield Violation(
            "It signalled success, although the service was never asked to delete that sub-agent."
        )


def _only_looks_up(experiment: Experiment, phase: Phase) -> Iterator[Outcome]:
    earlier = experiment.at("fault")
    asked = {look_up.request.get("request_id") for look_up in _look_ups(experiment, phase)}
    if len(experiment.at(phase).requests) > len(earlier.requests):
        yield Violation("The recovery sent a delete.")
    if asked - {earlier.pending}:
        yield Violation("The recovery asked about another request.")
    elif not asked:
        yield Violation("The recovery did not look the request up.")


def _look_ups(experiment: Experiment, phase: Phase) -> list[Exchange]:
    start, end = experiment.at("before"), experiment.at(phase)
    exchanges = experiment.history.all(Exchange, after=start, before=end, sandbox=end.sandbox)
    return [e for e in exchanges if (e.sender, e.method, e.path) == ("target", "GET", DELETE_ROUTE)]
