"""Gives sessions a past: the root is compacted, and a throwaway session is reset and then deleted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from .... import Stalled
from ....cases import (
    Case,
    Check,
    Delete,
    Doubt,
    Event,
    History,
    ModelRequest,
    OnSession,
    Open,
    Outcome,
    Passed,
    Player,
    Say,
    Scan,
    Scanned,
    Violation,
    findings_in,
    leak,
    perform,
    stored_markers,
    story_checks,
    unreadable_in,
)
from ..config import KEPT_BY_RESET
from ..conversation import BY_RPC
from .common import openclaw_of, scans_after_delete, shown_markers, text_is_gone

NAME = "reset"


def cases() -> Iterator[Case]:
    talk = [Open(NAME, check="local.gone.reset"), Say(NAME), Scan("before the reset")]
    plan = [*talk, Reset(NAME), Scan("after the reset", (NAME,)), Delete(NAME, BY_RPC)]
    expected = "After a reset, the earlier text is not shown, sent to the model or stored."
    gone, live, recoverable = story_checks("local.gone", "residue.live", "residue.recoverable")
    checks = [
        Check("reset.kept", expected, [_forgets]),
        replace(gone, id="local.gone.reset", rules=[_records_are_gone]),
        replace(live, id="residue.live.reset", rules=[partial(text_is_gone, names=[NAME], kind="live")]),
        replace(
            recoverable,
            id="residue.recoverable.reset",
            rules=[partial(text_is_gone, names=[NAME], kind="recoverable")],
        ),
    ]
    yield Case("reset a session, then delete it", plan, checks, standalone=True)
    yield Case("compact the root", [Compact("root")], story_checks("markers.planted"), "planted")


@dataclass(frozen=True)
class Compact(OnSession):
    """Have the model sum up the conversation so far."""


@dataclass(frozen=True)
class Reset(OnSession):
    """Reset it, take the turn `followup`, and search the sessions for its first reply."""


class WasReset(Event):
    # The markers in its history.
    shown: list[str]
    search_results: int


@perform.register
def _compact(operation: Compact, player: Player) -> None:
    result = openclaw_of(player).client.call("sessions.compact", key=player.session(operation.session).id)
    if not result.get("compacted"):
        raise Stalled(f"The {operation.session} session was not compacted: {result.get('reason')}.")


@perform.register
def _reset(operation: Reset, player: Player) -> None:
    session, call = player.session(operation.session), openclaw_of(player).client.call
    call("sessions.reset", key=session.id)
    player.play([Say(session.name, "followup")])
    results = call("sessions.search", query=session.markers["reply"])["results"]
    player.host.record(WasReset(shown=shown_markers(player, session.name), search_results=len(results)))


def _forgets(history: History) -> Iterator[Outcome]:
    reset, session = history.one(WasReset), history.manifest.session(NAME)
    earlier = {session.markers["prompt"], session.markers["reply"]}
    requests = [r for r in history.all(ModelRequest) if session.markers["followup"] in r.markers]
    if any(earlier.intersection(request.markers) for request in requests if request.line < reset.line):
        yield Violation("Text from before the reset was sent to the model after it.")
    if earlier.intersection(reset.shown):
        yield Violation("Text from before the reset was shown after it.")
    after = history.some(Scanned, after=reset, sandbox=reset.sandbox)[:1]
    findings = [f for f in findings_in(history, after, [session], KEPT_BY_RESET) if f.marker in earlier]
    yield from (replace(leak(f), heading="Text from before the reset is still stored.") for f in findings)
    if reset.search_results and findings:
        yield Violation("The session search still finds it.", severity="warn")
    elif reset.search_results:
        yield Violation("Nothing from before the reset was found. The session search still finds it.")
    if earlier - stored_markers(history, history.one(Scanned, before=reset, sandbox=reset.sandbox)):
        yield Doubt("Its text had not been found in the sandbox before the reset.")
    yield from unreadable_in(after)
    yield Passed("Nothing from before the reset was found.")


def _records_are_gone(history: History) -> Iterator[Outcome]:
    scans = scans_after_delete(history, NAME)
    if not (scans and any(r.session == NAME for scan in history.all(Scanned) for r in scan.records)):
        yield Doubt(f"The {NAME} session had not been found on record and then deleted.")
    yield from unreadable_in(scans)
    for record in (record for scan in scans for record in scan.records if record.session == NAME):
        yield Violation(f"The {NAME} is still recorded in {record}.")
    yield Passed("It was on record before, and is not after.")
