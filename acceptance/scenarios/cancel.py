"""Opens the confirmation, takes its default, and goes on talking."""

from ..evidence.observations import Cancelled
from ..model.script import Turn
from ..run.context import Run
from ..run.look import read_records, require_in_sandbox
from ..targets.base import Conversation
from .talk import delete_calls, holding, new_turn, say


def default_is_harmless(run: Run) -> bool:
    """Tried on a throwaway session first, since a default that deletes would take the root too early."""
    harmless = False
    if run.target.frames:
        with run.step("take the menu's default on a throwaway session", ["menu.cancel"]):
            probe = run.new_session("probe", "cancel")
            with holding(run, run.target.open(probe)) as conversation:
                say(run, conversation, new_turn(run, probe))
                cancelled = cancel_and_go_on(run, conversation, new_turn(run, probe, "followup"))
                harmless = bool(cancelled.records) and not cancelled.delete_requests
    return harmless


def cancel_and_go_on(run: Run, conversation: Conversation, turn: Turn) -> Cancelled:
    session, earlier, went_on = conversation.session, len(delete_calls(run)), False
    require_in_sandbox(run, session)
    conversation.cancel_delete()
    # The next turn may save a session again that the default has just deleted.
    records = read_records(run, [session])
    try:
        say(run, conversation, turn)
        went_on = True
    finally:
        cancelled = Cancelled(
            session=session.name,
            delete_requests=len(delete_calls(run)) - earlier,
            records=records and read_records(run, [session]),
            alive=conversation.alive,
            went_on=went_on,
        )
        run.record(cancelled)
    return cancelled
