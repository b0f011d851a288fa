"""The moves that every scenario is made of: open a session, take a turn, delete, try to resume."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..checks.bystanders import SPOKEN, left_with_source
from ..drive.terminal import squeezed
from ..drive.waiting import patience, poll
from ..errors import NotResumed, Stalled, Unsupported
from ..evidence.observations import Answer, AtAnswer, DeleteAnswered, DeleteCall, DeleteStarted, Resumed
from ..model.script import Turn
from ..model.words import to_words
from ..run.context import Run
from ..run.look import read_records, require_in_sandbox, watch
from ..run.manifest import Session
from ..scan import markers_in
from ..targets.base import BY_ID, Conversation


@contextmanager
def holding(run: Run, conversation: Conversation) -> Iterator[Conversation]:
    """Close the conversation afterwards; kill it if anything went wrong."""
    run.conversations[conversation.session.name] = conversation
    try:
        yield conversation
        conversation.close()
    finally:
        conversation.kill()
        run.conversations.pop(conversation.session.name, None)


def reopen(run: Run, session: Session) -> Conversation:
    """Resume a session that has to be there for the scenario to go on."""
    try:
        return run.target.resume(session)
    except NotResumed as refusal:
        raise Stalled(f"The {session.name} session could not be resumed: {refusal}") from None


def new_turn(run: Run, session: Session, label: str = "") -> Turn:
    """A plain turn with fresh markers: `prompt` and `reply`, or `LABEL` and `LABEL_reply`."""
    cue = run.mark(session, label or "prompt")
    reply = run.mark(session, f"{label}_reply" if label else "reply")
    return Turn(cue=cue, reply=reply, title=session.markers.get("title", ""))


def begin(run: Run, conversation: Conversation, turn: Turn) -> None:
    if run.target.scripted:
        run.model.expect(turn)
    else:
        turn.prompt = to_words(turn)
    conversation.send(turn)
    run.save()


def say(run: Run, conversation: Conversation, turn: Turn) -> None:
    begin(run, conversation, turn)
    conversation.finish(turn)


def delete_calls(run: Run) -> list[DeleteCall]:
    return run.target.service.delete_calls() if run.target.service else []


def ask_to_delete(run: Run, session: Session, way: str, conversation: Conversation | None) -> Answer:
    """The bare request. `delete` also records it."""
    require_in_sandbox(run, session)
    if way == BY_ID:
        return run.target.delete_by_id(session.id).about_a_stored_session()
    assert conversation, f"deleting by {way} needs an open conversation"
    return conversation.delete(way).about_a_stored_session()


def delete(run: Run, session: Session, way: str, conversation: Conversation | None) -> Answer:
    """Delete an idle session, and record the stores and the wire at the moment of the answer."""
    if way == BY_ID and conversation:
        if run.target.batch_seconds:
            watch(run, run.target.batch_seconds)
        conversation.close()
    earlier = len(delete_calls(run))
    run.record(DeleteStarted(session=session.name, way=way, planted=run.manifest.markers()))
    answer = ask_to_delete(run, session, way, conversation)
    run.record(DeleteAnswered(session=session.name, answer=answer))
    calls = delete_calls(run)[earlier:] if run.target.service else None
    if answer.kind == "deleted":
        note_deleted(run, session)
    run.record(AtAnswer(session=session.name, records=read_records(run, [session]), calls=calls))
    return answer


def note_deleted(run: Run, session: Session) -> None:
    for member in run.manifest.family(session.name):
        member.deleted = True
    run.save()


def try_to_resume(run: Run, session: Session) -> Resumed:
    """Only open it: a turn in a session that should be gone would plant its text again."""
    try:
        conversation = run.target.resume(session)
    except NotResumed as refusal:
        return run.record(Resumed(session=session.name, opened=False, refusal=str(refusal)))
    conversation.kill()
    return run.record(Resumed(session=session.name, opened=True))


def await_shown(conversation: Conversation, markers: set[str], timeout: float) -> set[str]:
    """Those of the markers that it displays. One that was there counts, even if a redraw then hides it."""
    seen: set[str] = set()

    def all_seen() -> bool:
        shown = squeezed(conversation.shown())
        seen.update(marker for marker in markers if marker in shown)
        return seen == markers

    poll(all_seen, patience(timeout))
    return seen


def resume_and_go_on(run: Run, session: Session, label: str = "resumed") -> None:
    """Record what a survivor shows, and what it sends to the model with its next turn."""
    try:
        conversation = run.target.resume(session)
    except NotResumed as refusal:
        run.record(Resumed(session=session.name, opened=False, refusal=str(refusal)))
        return
    resumed = Resumed(session=session.name, opened=True)
    spoken = {session.markers[channel] for channel in SPOKEN if channel in session.markers}
    remote = left_with_source(run.evidence(), session, run.target.record_globs)
    drawn = spoken - {session.markers[channel] for channel in remote}
    try:
        with holding(run, conversation):
            with suppress(Unsupported):
                resumed.shown = sorted(await_shown(conversation, drawn, run.timeout))
            say(run, conversation, turn := new_turn(run, session, label))
            if run.target.scripted and (requests := run.model.requests_for(turn)):
                resumed.sent = sorted(markers_in(requests[0].body.encode(), spoken))
    finally:
        run.record(resumed)
