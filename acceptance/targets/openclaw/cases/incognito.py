"""Holds a fully marked incognito session, and deletes it."""

from functools import partial
from typing import TYPE_CHECKING

from ....core.case import Case
from ....core.manifest import Session
from ....host.host import Host
from ....run.look import look
from ....scenarios.plant import follow_up, plant
from ....scenarios.talk import note_deleted, say
from ..checks.incognito import CHECKS, NAME, IncognitoDeleted
from ..conversation import BY_RPC

if TYPE_CHECKING:
    from ..target import OpenClaw


def case(openclaw: "OpenClaw") -> Case:
    return Case("delete an incognito session", "started", partial(_play, openclaw), CHECKS, standalone=True)


def _play(openclaw: "OpenClaw", run: Host) -> None:
    session = run.new_session("probe", NAME)
    conversation = openclaw.create(session, incognito=True)
    plant(run, conversation)
    say(run, conversation, follow_up(run, session))
    held = conversation.shown()
    look(run, "while the incognito session was open")
    # It is never stored, so it is the control, found in the sandbox, that shows this gateway to be ours.
    if (answer := conversation.delete(BY_RPC)).kind == "deleted":
        note_deleted(run, session)
    run.record(
        IncognitoDeleted(
            answer=answer, held=_markers(session, held), left=_markers(session, conversation.shown())
        )
    )


def _markers(session: Session, history: str) -> list[str]:
    return [marker for marker in session.markers.values() if marker in history]
