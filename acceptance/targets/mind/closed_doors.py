"""`remote.closed`: a bare 404 from the status route is weak proof, so try the service's other doors."""

import secrets
from contextlib import suppress
from typing import TYPE_CHECKING

from ...checks.check import Check, Result, failed_if_any, unknown
from ...errors import Stalled, Unsupported
from ...evidence.log import Evidence, Observation
from ...run.manifest import Session
from ...scenarios.case import Case
from .api import Reply
from .identities import pair
from .protocol import CHAT_ROUTE, DELETE_ROUTE, unused_identity
from .service import view_token

if TYPE_CHECKING:
    from .target import Mind


class DoorTried(Observation):
    door: str
    status: int | None
    opened: bool


def closed_door_cases(mind: "Mind") -> list[Case]:
    # View tokens from before the delete, for the sessions whose text they did show.
    tokens: dict[str, str] = {}
    expected = (
        "The service replays none of the deleted text, and lets neither the ids nor the request id be reused."
    )
    checks = [Check("remote.closed", expected, _judge)]
    return [
        Case(
            "read the root through the service's replay",
            "planted",
            lambda _: _keep_tokens(mind, tokens),
            checks,
        ),
        Case("try the service's other routes", "restarted", lambda _: _try_doors(mind, tokens), checks),
    ]


def _keep_tokens(mind: "Mind", tokens: dict[str, str]) -> None:
    with suppress(Unsupported):
        for session in (session for session in mind.run.manifest.family("root") if session.ids):
            token = view_token(mind.service.view_access(session))
            if _holds_text(mind.service.events(session, token), session):
                tokens[session.name] = token


def _holds_text(reply: Reply, session: Session) -> bool:
    return bool(set(reply.exchange.reply_markers) & set(session.markers.values()))


def _try_doors(mind: "Mind", tokens: dict[str, str]) -> None:
    run, service, root = mind.run, mind.service, mind.run.manifest.session("root")
    posts = [
        post for post in service.delete_posts() if post.request.get("sid") == root.id and post.status == 200
    ]
    if not posts:
        raise Stalled("The service never confirmed the root's delete.")

    def tried(door: str, reply: Reply, opened: bool) -> None:
        run.record(DoorTried(door=door, status=reply.status, opened=opened))

    for name, earlier in tokens.items():
        session = run.manifest.session(name)
        for age, token in (("an earlier", earlier), ("a new", view_token(service.view_access(session)))):
            if token:
                reply = service.events(session, token)
                tried(f"the {name}'s replay with {age} view token", reply, _holds_text(reply, session))
    reused = {**unused_identity(), "request_id": posts[0].request["request_id"], "descendants": []}
    reply = service.api.call("POST", DELETE_ROUTE, body=reused)
    tried("the request id with another root", reply, reply.status == 200)
    root.turns.append(turn := secrets.token_hex(6))
    run.save()
    reply = service.api.call("POST", CHAT_ROUTE, body=_first_turn(mind, root, turn))
    tried("a new turn under the deleted ids", reply, service.turn_status(root, turn).status == 200)


def _first_turn(mind: "Mind", session: Session, turn: str) -> dict[str, object]:
    """It carries the placeholder for a key, so that a service which does take it costs nothing."""
    provider = mind.user.provider
    primary = {name: provider.get(name) for name in ("route", "model", "base_url", "reasoning_effort")}
    return {
        "turn_id": turn,
        "message": "Answer OK.",
        "metadata": pair(session),
        "session_mode": "create",
        "llm_conf": {"primary": {**primary, "provider": provider.get("kind"), "apikey": mind.placeholder}},
        "tools": [],
        "hosted_tools": {"enabled_groups": []},
        "sandbox_mode": "danger-full-access",
        "approval_policy": "never",
        "approvals_reviewer": "user",
        "network_access": "enabled",
    }


def _judge(evidence: Evidence) -> Result:
    doors = evidence.some(DoorTried)
    problems = [f"The service allowed {door.door}." for door in doors if door.opened]
    if not problems and (
        unclear := [door.door for door in doors if door.status is None or door.status >= 500]
    ):
        return unknown(f"No clear answer to {', '.join(unclear)}.")
    replay = "replay, " if any("replay" in door.door for door in doors) else ""
    return failed_if_any(problems, f"Closed: {replay}the old ids and the request id.")
