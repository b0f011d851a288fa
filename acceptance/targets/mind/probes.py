"""`remote.closed`: a bare 404 from the status route is weak proof, so try the service's other routes."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from ... import Session, Stalled, Unsupported
from ...cases import (
    Case,
    Check,
    Doubt,
    Event,
    Exchange,
    History,
    Operation,
    Outcome,
    Passed,
    Player,
    Violation,
    perform,
)
from .api import ServiceReply
from .conversation import mind_of
from .identities import pair
from .protocol import CHAT_ROUTE, unused_identity
from .service import view_token

ProbeKind = Literal["view token", "replay", "request id", "wider request", "turn"]


class KeepViewTokens(Operation):
    """Keep a token for each session of the root's family whose text the service replays."""


class ProbeRoutes(Operation):
    """Ask for the deleted text, and try to use the deleted ids and the request id again."""


class RouteProbed(Event):
    kind: ProbeKind
    what: str
    exchange: Exchange
    # After a new turn: the status route's answer about it.
    follow_up: Exchange | None = None


@perform.register
def _keep_view_tokens(operation: KeepViewTokens, player: Player) -> None:
    service = mind_of(player).service
    with suppress(Unsupported):
        for session in (session for session in player.host.manifest.family("root") if session.ids):
            token = view_token(service.view_access(session))
            if set(service.events(session, token).exchange.reply_markers) & set(session.markers.values()):
                service.view_tokens[session.name] = token


@perform.register
def _probe_routes(operation: ProbeRoutes, player: Player) -> None:
    mind, root = mind_of(player), player.session("root")
    service = mind.service
    if not (posts := [post for post in service.delete_posts(root) if post.status == 200]):
        raise Stalled("The service never confirmed the root's delete.")

    def record(kind: ProbeKind, what: str, reply: ServiceReply, follow_up: Exchange | None = None) -> None:
        mind.run.record(RouteProbed(kind=kind, what=what, exchange=reply.exchange, follow_up=follow_up))

    for name, earlier in service.view_tokens.items():
        session = player.session(name)
        record("replay", f"the {name}'s replay with an earlier view token", service.events(session, earlier))
        if new := view_token(access := service.view_access(session)):
            record("replay", f"the {name}'s replay with a new view token", service.events(session, new))
        else:
            record("view token", f"a new view token for the {name}'s replay", access)

    request_id, what = posts[0].request["request_id"], "the request id for other sessions"
    reply = service.post_delete(request_id, unused_identity())
    if reply.code == "session_missing":
        # It looked for the made-up root first, and never got to the request id.
        record("wider request", what, service.post_delete(request_id, pair(root), [unused_identity()]))
    else:
        record("request id", what, reply)

    service.probe_turn = turn = secrets.token_hex(6)
    root.turns.append(turn)
    mind.run.save()
    # With the placeholder for a key, a service that does take the turn costs nothing.
    provider = {**mind.user.primary, "apikey": mind.placeholder}
    reply = service.api.call("POST", CHAT_ROUTE, body=_first_turn(root, turn, provider))
    record("turn", "a new turn under the deleted ids", reply, service.turn_status(root, turn).exchange)


def _first_turn(session: Session, turn: str, provider: dict[str, str]) -> dict[str, object]:
    return {
        "turn_id": turn,
        "message": "Answer OK.",
        "metadata": pair(session),
        "session_mode": "create",
        "llm_conf": {"primary": provider},
        "tools": [],
        "hosted_tools": {"enabled_groups": []},
        "sandbox_mode": "danger-full-access",
        "approval_policy": "never",
        "approvals_reviewer": "user",
        "network_access": "enabled",
    }


def every_probe_is_refused(history: History) -> Iterator[Outcome]:
    probes, unclear = history.some(RouteProbed), []
    deleted = {marker for session in history.manifest.family("root") for marker in session.markers.values()}
    for probe in probes:
        reply = ServiceReply(probe.exchange)
        # Which of these Mind's service gives for a deleted session is not known.
        allowed, refused = False, reply.status in (403, 404, 409, 410) and not reply.faults_the_request
        if probe.kind == "replay":
            # Revoking the token is one way to refuse.
            allowed = bool(deleted & set(probe.exchange.reply_markers))
            refused |= reply.status in (200, 403)
        elif probe.kind in ("request id", "wider request"):
            allowed = probe.kind == "request id" and reply.status == 200
            refused = str(reply) == "409 request_id_conflict"
        elif probe.follow_up:
            # A stream begins with 200 even where its first event is the refusal.
            status = probe.follow_up.status
            allowed, refused = status == 200, (refused or reply.status == 200) and status == 404
            reply = reply if status in (200, 404) else ServiceReply(probe.follow_up)
        if allowed:
            yield Violation(f"The service allowed {probe.what}.")
        elif not refused:
            unclear.append(f"{probe.what} ({reply})")
    if unclear:
        yield Doubt(f"No clear refusal of {', '.join(unclear)}.")
    replay = "replay, " if any(probe.kind == "replay" for probe in probes) else ""
    yield Passed(f"Closed: {replay}the old ids and the request id.")


CLOSED = Check(
    "remote.closed",
    "The service replays none of the deleted text, and lets neither the ids nor the request id be reused.",
    [every_probe_is_refused],
)
CASES = (
    Case("read the root through the service's replay", [KeepViewTokens()], [CLOSED], "planted"),
    Case("try the service's other routes", [ProbeRoutes()], [CLOSED], "restarted"),
)
