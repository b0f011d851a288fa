"""Gives sessions a past: the root is compacted, and a throwaway session is reset and then deleted."""

from functools import partial
from typing import TYPE_CHECKING

from ....checks.residue import residue_checks
from ....core.case import Case
from ....host.host import Host
from ....run.look import look
from ....scan import markers_in
from ....scenarios.talk import delete, new_turn, say
from ..checks.reset import NAME, RESET, WasReset
from ..conversation import BY_RPC

if TYPE_CHECKING:
    from ..target import OpenClaw


def cases(openclaw: "OpenClaw") -> list[Case]:
    checks = [RESET, *residue_checks(NAME, openclaw.kept, f".{NAME}")]
    return [
        Case("reset a session, then delete it", "started", partial(_play, openclaw), checks, standalone=True),
        Case("give the root a past", "planted", partial(_compact_root, openclaw)),
    ]


def _compact_root(openclaw: "OpenClaw", run: Host) -> None:
    with run.step("compact the root", ["markers.planted"]):
        openclaw.resume(run.manifest.session("root")).compact()


def _play(openclaw: "OpenClaw", run: Host) -> None:
    session = run.new_session("probe", NAME)
    conversation = openclaw.open(session)
    say(run, conversation, first := new_turn(run, session))
    earlier = [first.cue, first.reply]
    look(run, "before the reset", awaiting=earlier)
    conversation.reset()
    say(run, conversation, turn := new_turn(run, session, "followup"))
    hits = openclaw.client.call("sessions.search", query=first.reply)["results"]
    run.record(
        WasReset(
            shown=bool(markers_in(conversation.shown().encode(), earlier)),
            sent=any(markers_in(request.body.encode(), earlier) for request in run.model.requests_for(turn)),
            found_by_search=bool(hits),
        )
    )
    look(run, "after the reset", awaiting=[turn.cue, turn.reply])
    delete(run, session, BY_RPC, conversation)
