"""`remote.closed`: a bare 404 from the status route is weak proof, so try the service's other doors."""

import secrets
from contextlib import suppress
from typing import TYPE_CHECKING

from ...checks.check import Check, Result, failed_if_any, unknown
from ...core.case import Case
from ...core.errors import Stalled, Unsupported
from ...core.events import Event
from ...core.history import History
from ...core.manifest import Session
from .api import Reply
from .identities import pair
from .protocol import CHAT_ROUTE, DELETE_ROUTE, unused_identity
from .service import view_token

if TYPE_CHECKING:
    from .target import Mind

_CONFLICT = "409 request_id_conflict"


class DoorTried(Event):
    door: str
    status: int | None
    opened: bool
    # The answer, where it was not a refusal of what was asked.
    unclear: str = ""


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

    def tried(door: str, reply: Reply, *, opened: bool = False, refused: bool) -> None:
        unclear = "" if opened or refused else str(reply)
        run.record(DoorTried(door=door, status=reply.status, opened=opened, unclear=unclear))

    for name, earlier in tokens.items():
        session = run.manifest.session(name)
        if not (new := view_token(access := service.view_access(session))):
            tried(f"a new view token for the {name}'s replay", access, refused=_denies(access))
        for age, token in (("an earlier", earlier), ("a new", new)):
            if token:
                reply = service.events(session, token)
                # Revoking the token is one way to close this door.
                refused = reply.status in (200, 403) or _denies(reply)
                door = f"the {name}'s replay with {age} view token"
                tried(door, reply, opened=_holds_text(reply, session), refused=refused)
    reused = {**unused_identity(), "request_id": posts[0].request["request_id"], "descendants": []}
    reply = service.api.call("POST", DELETE_ROUTE, body=reused)
    opened = reply.status == 200
    if reply.code == "session_missing":
        # It looked for the made-up root first, and never got to the request id.
        reply = service.api.call(
            "POST", DELETE_ROUTE, body={**reused, **pair(root), "descendants": [unused_identity()]}
        )
    tried("the request id for other sessions", reply, opened=opened, refused=str(reply) == _CONFLICT)
    root.turns.append(turn := secrets.token_hex(6))
    run.save()
    reply = service.api.call("POST", CHAT_ROUTE, body=_first_turn(mind, root, turn))
    status = service.turn_status(root, turn)
    # A stream begins with 200 even where its first event is the refusal.
    refused = (reply.status == 200 or _denies(reply)) and status.status == 404
    shown = reply if status.status in (200, 404) else status
    tried("a new turn under the deleted ids", shown, opened=status.status == 200, refused=refused)


def _denies(reply: Reply) -> bool:
    """Which of these Mind's service gives for a deleted session is not known."""
    return reply.status in (403, 404, 409, 410) and not reply.faults_the_request


def _first_turn(mind: "Mind", session: Session, turn: str) -> dict[str, object]:
    """It carries the placeholder for a key, so that a service which does take it costs nothing."""
    return {
        "turn_id": turn,
        "message": "Answer OK.",
        "metadata": pair(session),
        "session_mode": "create",
        "llm_conf": {"primary": {**mind.user.primary, "apikey": mind.placeholder}},
        "tools": [],
        "hosted_tools": {"enabled_groups": []},
        "sandbox_mode": "danger-full-access",
        "approval_policy": "never",
        "approvals_reviewer": "user",
        "network_access": "enabled",
    }


def _judge(evidence: History) -> Result:
    doors = evidence.some(DoorTried)
    problems = [f"The service allowed {door.door}." for door in doors if door.opened]
    if not problems and (unclear := [f"{door.door} ({door.unclear})" for door in doors if door.unclear]):
        return unknown(f"No clear refusal of {', '.join(unclear)}.")
    replay = "replay, " if any("replay" in door.door for door in doors) else ""
    return failed_if_any(problems, f"Closed: {replay}the old ids and the request id.")
