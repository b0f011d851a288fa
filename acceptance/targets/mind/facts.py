"""The fields of `facts.json` that scripts written for Mind's own acceptance run expect."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.case import Case
from ...core.errors import Unsupported
from ...core.events import TurnStates
from ...core.manifest import Session
from .conversation import MindConversation
from .identities import pair
from .service import view_token

if TYPE_CHECKING:
    from .target import Mind


def fact_cases(mind: "Mind") -> list[Case]:
    return [
        Case("note the identities", "planted", lambda _: _note_planted(mind)),
        Case("note the outcome", "deleted", lambda _: _note_deleted(mind)),
    ]


def about_the_client(mind: "Mind") -> dict[str, Any]:
    provider = {name: mind.user.primary[name] for name in ("model", "route")}
    return {"client_commit": _commit(mind.options.entrypoint), "provider": provider}


def usage(mind: "Mind", session: Session) -> dict[str, Any]:
    """The session's cumulative usage in the service, and how far the local copy has caught up."""
    event: dict[str, Any] = {}
    with suppress(Unsupported):
        replayed = mind.service.events(session, view_token(mind.service.view_access(session)))
        event = (replayed.data.get("data") or {}).get("context_usage") or {}
    local = mind.stores.query(
        "history.db", "SELECT event_seq FROM conversation_context_usage WHERE sid = ?", session.id
    )
    return {
        **pair(session),
        "event_seq": event.get("event_seq"),
        "usage": (event.get("context_usage") or {}).get("total_token_usage"),
        "local_event_seq": local[0][0] if local else None,
    }


def _commit(entrypoint: list[str]) -> str | None:
    for script in (Path(word) for word in entrypoint if Path(word).name == "mind.py"):
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "-C", str(script.parent), "rev-parse", "HEAD"]
            return subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=20
            ).stdout.strip()
    return None


def _note_planted(mind: "Mind") -> None:
    manifest = mind.run.manifest
    family = [session for session in manifest.family("root") if session.ids]
    mind.run.note(
        control=_last_turn(mind, manifest.session("control")),
        root=_last_turn(mind, family[0]),
        targets=[pair(session) for session in family],
        target_turns=[{**pair(session), "turn_id": turn} for session in family for turn in session.turns],
        usage_before_delete=[usage(mind, session) for session in family],
    )


def _last_turn(mind: "Mind", session: Session) -> dict[str, Any]:
    run_id, status = mind.stores.run_of(session.turns[-1]) or (None, None)
    return {"run_id": run_id, **pair(session), "turn_id": session.turns[-1], "status": status}


def _note_deleted(mind: "Mind") -> None:
    run, conversation = mind.run, mind.run.conversations["root"]
    assert isinstance(conversation, MindConversation)
    family = [session.name for session in run.manifest.family("root")]
    turns = [turn for states in run.history().all(TurnStates, when="after") for turn in states.turns]
    posts = [
        post for post in mind.service.delete_posts() if post.request.get("sid") == conversation.session.id
    ]
    run.note(
        delete_exit_code=conversation.terminal.exit_status,
        remote_target_statuses=[turn.status for turn in turns if turn.session in family],
        receipt=posts[0].reply if posts else None,
    )
