"""What follows the root's delete: questions to the service, a restart, and more work."""

from typing import Literal

from ..drive.terminal import squeezed
from ..errors import Stalled
from ..evidence.observations import AskedForUnknown, DeleteCall, DeleteCalls, Listed, Replayed, TurnStates
from ..run.context import Run
from ..run.look import look
from .plan import Plan
from .talk import holding, new_turn, resume_and_go_on, say, try_to_resume


def ask_about_turns(run: Run, when: Literal["before", "after"]) -> None:
    if service := run.target.service:
        with run.step(f"ask the service about the turns {when} the delete", ["remote.gone"]):
            sessions = [session for session in run.manifest.identified() if session.role != "probe"]
            run.record(TurnStates(when=when, turns=service.turn_states(sessions)))


def ask_the_service(run: Run, calls: list[DeleteCall]) -> None:
    if not (service := run.target.service):
        return
    run.record(DeleteCalls(session="root", calls=calls))
    # Before the replay, which could finish what the first request left undone.
    ask_about_turns(run, "after")
    with run.step("send the same request again", ["delete.replay"]):
        ours = {session.id for session in run.manifest.identified()}
        if not calls or calls[0].receipt.status != calls[0].receipt.success:
            raise Stalled("There was no receipt to compare with.")
        if not ours.issuperset(calls[0].named):
            raise Stalled("The request named a session that this run did not make, so it was not sent again.")
        run.record(Replayed(original=calls[0].receipt, repeats=service.replay(calls[0])))


def restart(run: Run, plan: Plan) -> None:
    """Caches, indexes and crash recovery bring text back now, if they ever do."""
    # A restart also empties memory, from which a server may still send or save the deleted text.
    with run.step("talk in a new session before the restart", ["model.forgotten"]):
        warm = run.new_session("probe", "warm")
        with holding(run, run.target.open(warm)) as conversation:
            say(run, conversation, new_turn(run, warm))
    with run.step("stop the target, look, and start it again"):
        run.target.stop()
        look(run, "after the target exited")
        run.target.start()
    with run.step("talk in a new session, and kill it", ["model.forgotten"]):
        fresh = run.new_session("probe", "fresh")
        with holding(run, run.target.open(fresh)) as conversation:
            say(run, conversation, new_turn(run, fresh))
            conversation.kill()
    with run.step("try to resume the root", ["resume.refused"]):
        run.target.preload([s for s in run.manifest.identified() if s.role in ("root", "control", "fork")])
        try_to_resume(run, run.manifest.session("root"))
    with run.step("list the sessions", ["resume.refused"]):
        _list_sessions(run)
    for session in run.manifest.identified():
        if session.role in ("control", "fork"):
            with run.step(f"resume the {session.role}", [f"{session.role}.intact"]):
                resume_and_go_on(run, session)
    with run.step("delete a session that never existed", ["delete.missing"]):
        run.record(AskedForUnknown(answer=run.target.delete_unknown()))
    plan.play(run, "restarted")


def _list_sessions(run: Run) -> None:
    listing = squeezed(run.target.listing())
    named = [
        s.name for s in run.manifest.sessions if any(key in listing for key in (*s.ids, *s.markers.values()))
    ]
    run.record(Listed(sessions=named))
