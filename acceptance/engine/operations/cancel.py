"""Opens the confirmation, takes its default, and goes on talking."""

from ...core.events import Cancelled
from ...core.operations import Cancel, Say
from ..player import Player, perform


@perform.register
def _cancel(operation: Cancel, player: Player) -> None:
    session, go_on = player.session(operation.session), [Say(operation.session, "followup")]
    tried = player.host.history().all(Cancelled)
    if operation.if_harmless and not any(c.records and c.went_on and not c.delete_requests for c in tried):
        player.play(go_on)
        return
    conversation, earlier, went_on = player.conversation(session.name), len(player.delete_calls()), False
    player.require_in_sandbox(session)
    conversation.cancel_delete()
    # The next turn may save a session again that the default has just deleted.
    records = player.records([session])
    try:
        player.play(go_on)
        went_on = True
    finally:
        cancelled = Cancelled(
            session=session.name,
            delete_requests=len(player.delete_calls()) - earlier,
            records=records and player.records([session]),
            alive=conversation.alive,
            went_on=went_on,
        )
        player.host.record(cancelled)
