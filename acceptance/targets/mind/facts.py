"""The fields of `facts.json` that scripts written for Mind's own acceptance run expect."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import Session, Unsupported
from ...cases import Case, DeleteAnswered, Operation, Player, TurnStates, perform
from .conversation import mind_of
from .identities import pair
from .service import view_token

if TYPE_CHECKING:
    from .target import Mind


class NoteIdentities(Operation):
    """Note the ids, turns and usage of the root's family, and the control's."""


class NoteOutcome(Operation):
    """Note how the client and the service answered the root's delete."""


CASES = (
    Case("note the identities", [NoteIdentities()], moment="planted"),
    Case("note the outcome", [NoteOutcome()], moment="deleted"),
)


def about_the_client(mind: "Mind") -> dict[str, Any]:
    provider = {name: mind.user.primary[name] for name in ("model", "route")}
    return {"client_commit": _commit(mind.options.entrypoint), "provider": provider}


def usage(mind: "Mind", session: Session) -> dict[str, Any]:
    """The session's cumulative usage in the service, and how far the local copy has caught up."""
    event: dict[str, Any] = {}
    with suppress(Unsupported):
        replayed = mind.service.events(session, view_token(mind.service.view_access(session)))
        event = (replayed.data.get("data") or {}).get("context_usage") or {}
    return {
        **pair(session),
        "event_seq": event.get("event_seq"),
        "usage": (event.get("context_usage") or {}).get("total_token_usage"),
        "local_event_seq": (mind.stores.usage(session, ["event_seq"]) or {}).get("event_seq"),
    }


def _commit(entrypoint: list[str]) -> str | None:
    for script in (Path(word) for word in entrypoint if Path(word).name == "mind.py"):
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "-C", str(script.parent), "rev-parse", "HEAD"]
            return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=20).strip()
    return None


@perform.register
def _note_identities(operation: NoteIdentities, player: Player) -> None:
    mind = mind_of(player)
    family = [session for session in mind.run.manifest.family("root") if session.ids]
    mind.run.note(
        control=_last_turn(mind, mind.run.control),
        root=_last_turn(mind, family[0]),
        targets=[pair(session) for session in family],
        target_turns=[{**pair(session), "turn_id": turn} for session in family for turn in session.turns],
        usage_before_delete=[usage(mind, session) for session in family],
    )


def _last_turn(mind: "Mind", session: Session) -> dict[str, Any]:
    run_id, status = mind.stores.run_of(session.turns[-1]) or (None, None)
    return {"run_id": run_id, **pair(session), "turn_id": session.turns[-1], "status": status}


@perform.register
def _note_outcome(operation: NoteOutcome, player: Player) -> None:
    mind, history, root = mind_of(player), player.host.history(), player.session("root")
    family = [session.name for session in history.manifest.family("root")]
    answered = history.all(DeleteAnswered, session="root")
    states = history.all(TurnStates, after=answered[0], sandbox=root.sandbox) if answered else []
    posts = mind.service.delete_posts(root)
    mind.run.note(
        delete_exit_code=mind.clients["root"].exit_status,
        remote_target_statuses=[t.status for each in states[:1] for t in each.turns if t.session in family],
        receipt=posts[0].reply if posts else None,
    )
