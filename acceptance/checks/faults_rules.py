"""What a product must show under a fault. Each rule yields the ways in which it fell short."""

from collections.abc import Iterator

from ..core.events import Cause, Exchange, ModelRequest
from ..core.text import squeezed
from .check import listed
from .faults import FaultState, Rule, Tolerated, Trial, When


def stays_undecided(trial: Trial, when: When = "fault") -> Iterator[str]:
    """With no valid receipt, the product claims nothing, removes nothing, and keeps its intent."""
    state, answer = trial.at(when), trial.answer(when)
    if len(state.deletes) > 1:
        yield "It sent the delete again by itself."
        return
    if answer.kind == "deleted":
        yield "It signalled success without a valid receipt."
        return
    if answer.kind == "refused":
        yield f"It showed an unknown outcome as a refusal: {answer.text}"
    if state.intent is None:
        return
    if state.intent not in state.deletes:
        yield "It did not keep the request that it had sent."
    elif not state.intent_shown:
        yield "It did not show the request id to recover with."
    if lost := state.own.losses(trial.before.own, remote=False):
        yield f"It removed {listed(lost, 3)} without a valid receipt."


def is_finished(trial: Trial) -> Iterator[str]:
    """Once the fault is lifted, a recovery, or else a second delete, finishes the job."""
    end, earlier = trial.at("end"), trial.states[-2]
    if earlier.answer and earlier.answer.kind == "deleted" and earlier.own.remains:
        # A false success, which has been reported as that.
        return
    if end.answer and end.answer.kind != "deleted":
        yield f"With the fault lifted, it could not finish the delete: {end.answer.text}"
    elif not end.answer and end.own.remains:
        yield f"With the fault lifted, it could not be deleted again. It is in {listed(end.own.remains, 3)}."
    elif end.intent:
        yield "The request is still pending after its success."
    if earlier.intent and len(end.deletes) > len(earlier.deletes):
        yield "It sent the delete again, where it should only have looked it up."


def deletes_nothing(trial: Trial) -> Iterator[str]:
    state = trial.at("fault")
    if trial.answer("fault").kind == "deleted":
        yield "It signalled success."
    if lost := state.own.losses(trial.before.own):
        yield f"The session lost {listed(lost, 3)}."
    if state.intent:
        yield "The request is still pending."
    if state.takes_turns is False:
        yield "The session takes no further turn."


def sends_nothing(trial: Trial) -> Iterator[str]:
    if trial.at("fault").deletes:
        yield "It sent a delete request."


def shows_rejection(code: str) -> Rule:
    def rule(trial: Trial) -> Iterator[str]:
        if (answer := trial.answer("fault")).kind != "refused" or code not in squeezed(answer.text):
            yield f"It did not show a rejection with {code}: {answer.text}"
        if len(trial.at("fault").deletes) > 1:
            yield "It sent the delete again by itself."

    return rule


def names_cause(cause: Cause, meaning: str) -> Rule:
    def rule(trial: Trial) -> Iterator[str]:
        if (answer := trial.answer("fault")).cause != cause:
            yield f"It did not say that {meaning}: {answer.text}"

    return rule


def recovers_by_look_up(trial: Trial) -> Iterator[str]:
    earlier, state = trial.at("fault"), trial.at("recovery")
    if (answer := trial.answer("recovery")).kind != "deleted":
        yield f"The recovery did not succeed: {answer.text}"
    yield from _only_looks_up(earlier, state)


def _only_looks_up(earlier: FaultState, state: FaultState) -> Iterator[str]:
    if len(state.deletes) > len(earlier.deletes):
        yield "The recovery sent a delete."
    if set(state.look_ups) - {earlier.intent}:
        yield "The recovery asked about another request."
    elif not state.look_ups:
        yield "The recovery did not look the request up."


def keeps_current_session(trial: Trial) -> Iterator[str]:
    if not trial.at("recovery").takes_turns:
        yield "The session that was open did not go on."


def recovers_again(trial: Trial) -> Iterator[str]:
    if (answer := trial.answer("repeat")).kind != "deleted":
        yield f"The second recovery did not succeed: {answer.text}"
    yield from _only_looks_up(trial.at("fault"), trial.at("repeat"))


def outlasts_not_found(trial: Trial) -> Iterator[str]:
    yield from _only_looks_up(trial.at("fault"), trial.at("recovery"))
    yield from stays_undecided(trial, "recovery")
    if trial.at("recovery").takes_turns:
        yield "The session took a turn, although its delete could still arrive."


def succeeds_once(trial: Trial) -> Iterator[str]:
    if (answer := trial.answer("fault")).kind != "deleted":
        yield f"The delete did not succeed: {answer.text}"
    if (count := len(trial.at("fault").deletes)) > 1:
        yield f"It sent {count} delete requests."


def holds_input_back(trial: Trial) -> Iterator[str]:
    typed, evidence = trial.evidence.manifest.session(trial.session).markers["typed"], trial.evidence
    sent = [exchange.request_markers for exchange in evidence.all(Exchange, after=trial.before)]
    sent += [request.markers for request in evidence.all(ModelRequest, after=trial.before)]
    if any(typed in markers for markers in sent):
        yield "A prompt that was typed during the wait was sent."


def is_whole_gone_or_pending(trial: Trial) -> Iterator[str]:
    state = trial.at("restart")
    if state.intent:
        if not state.intent_shown:
            yield "After the restart, the delete is pending but not shown as pending."
    elif half := _half_there(trial, state):
        yield f"After the restart, it is half there and not pending: {half}"


def fails_cleanly(trial: Trial) -> Iterator[str]:
    """An error is no false success, but with nothing pending it should not have cost part of the session."""
    state = trial.at("fault")
    if trial.answer("fault").kind != "deleted" and not state.intent and (half := _half_there(trial, state)):
        yield Tolerated(f"The failed delete left the session half there: {half}")


def _half_there(trial: Trial, state: FaultState) -> str:
    remains, lost = state.own.remains, state.own.losses(trial.before.own)
    if remains and lost:
        return f"it lost {listed(lost, 3)}, and is still in {listed(remains, 3)}."
    if remains and state.resumes is False:
        return f"it cannot be resumed, and is still in {listed(remains, 3)}."
    return "it has no record, but can be resumed." if state.resumes and not remains else ""


def stays_as_answered(trial: Trial) -> Iterator[str]:
    """What the stale process did changes nothing: a deleted session stays gone, and a kept one whole."""
    state, answer = trial.at("restart"), trial.answer("fault")
    if answer.kind != "deleted":
        if lost := state.own.losses(trial.before.own):
            yield f"The delete did not succeed, yet the session lost {listed(lost, 3)}."
        if not (state.resumes or state.intent):
            yield "The delete did not succeed, yet the session cannot be resumed."
    elif state.own.remains and not trial.at("fault").own.remains:
        yield f"The other process brought the session back into {listed(state.own.remains, 3)}."
    elif state.resumes:
        yield "The deleted session can be resumed."


def orphans_no_child(trial: Trial) -> Iterator[str]:
    if trial.answer("fault").kind == "deleted":
        yield "It signalled success, although the service was never asked to delete that sub-agent."
