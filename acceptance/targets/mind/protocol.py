"""The names and texts of Mind's protocol that the harness depends on."""

import base64
import hashlib
import secrets
import time
from typing import Literal

from ... import Dialect, Tool

DELETE_ROUTE = "/session/delete"
CHAT_ROUTE = "/mind-chat"
FORK_ROUTE = "/fork"
STATUS_ROUTE = "/turn/status"
ACCESS_ROUTE = "/operator/access"
VIEW_ACCESS_ROUTES = ("/sessions/view-access", "/reports/open")

TOKEN_HEADER = "X-App-Token"
BORROWED_HEADERS = (TOKEN_HEADER, "X-App-ID", "X-App-Version", "X-App-Region", "User-Agent")

RECEIPT_SHAPE = {"request_id", "cid", "sid", "status", "targets", "targets.cid", "targets.sid"}
RECORDED_FIELDS = (
    *sorted(RECEIPT_SHAPE - {"targets"}),
    *("descendants.cid", "descendants.sid", "turn_id", "run_id", "attempt", "details.code"),
    *("metadata.cid", "metadata.sid", "metadata.parent_turn_id", "data.cid", "data.sid"),
)
FINAL_STATUSES = ("completed", "failed", "incomplete", "interrupted", "cancelled")

DISABLED = "'/delete' is disabled while a task is in progress."
FORKED = "Conversation forked."
RECOVERED = "Session deletion recovered. The current session is unchanged."
UNAVAILABLE = "Session is unavailable."
# Only an open session can say so.
BLOCKED = "Session deletion requires recovery"
REFUSALS = (
    DISABLED,
    "No active session is available to delete.",
    "The session changed while confirmation was open",
    "The selected session is no longer the current session.",
    "The server rejected session deletion",
)
UNDECIDED: dict[str, Literal["", "unknown", "not_saved", "local"]] = {
    "Deletion outcome is unknown.": "unknown",
    "The server deleted the session, but local cleanup did not finish.": "local",
    "Deletion could not be prepared locally": "not_saved",
    "Deletion was interrupted": "unknown",
    "Deletion did not complete.": "",
}

DIALECT = Dialect(
    shell=Tool("exec_command", {"command": "{command}"}),
    shell_wait=Tool("write_stdin", {"session_id": "{process}", "wait_ms": 30000}),
    still_running=r'(?s)\A(?=.*"status": *"running").*"session_id": *"([^"]+)"',
    spawn=Tool("spawn_agent", {"message": "{prompt}", "task_name": "acceptance_child", "fork_turns": "none"}),
    wait=Tool("wait_agent", {"targets": ["{child}"], "timeout_ms": 120000}),
    child_id=r'"agent_id": *"([^"]+)"',
)


def new_request_id(seed: str = "") -> str:
    """The same seed gives the same id, so that a repeated cleanup repeats its request."""
    source = hashlib.sha256(seed.encode()).digest() if seed else secrets.token_bytes(15)
    return f"delete_{base64.b32encode(source[:15]).decode().lower()}"


def unused_identity() -> dict[str, str]:
    seconds, milliseconds = _base36(int(time.time())), _base36(int(time.time() * 1000))
    return {
        "cid": f"cid_{seconds}_{secrets.token_hex(4)}",
        "sid": f"sid_{seconds}_{milliseconds}_{secrets.token_hex(3)}",
    }


def local_session_ids(cid: str, sid: str) -> list[str]:
    """The keys that `runtime.db` files a session under, one for each way to start it."""
    return [
        f"{source}_session_{hashlib.sha256(chr(0).join([source, cid, sid]).encode()).hexdigest()[:32]}"
        for source in ("tui", "cli", "subagent")
    ]


def _base36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_base36(rest) if rest else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[digit]
