"""How to configure, start and read Codex."""

import json
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from ...core.capabilities import BY_ID
from ...core.errors import NotResumed, OpenElsewhere, Stalled
from ...core.events import Answer, Record
from ...core.manifest import Session
from ...drivers.base import Target
from ...drivers.numbered_menu import FRAMES
from ...host.stores import files_named, rows_naming
from ...host.terminal import Terminal
from ...model.dialect import Dialect, Tool
from ...model.script import Turn
from .conversation import CodexConversation, states

_MODEL = "mock-model"
# The second is for a session whose row has outlived its transcript.
_NO_SUCH_SESSION = ("No saved session found", "no rollout found for thread id")
_READ_ONLY = "This conversation is open in another app"
_IDENTITY_COLUMNS = ("id", "thread_id", "child_thread_id")


class Codex(Target):
    name = executable = "codex"
    tested_version = "0.177.3"
    install = f"npm install --global @openai/codex@{tested_version}"

    dialect = Dialect(
        shell=Tool("exec_command", {"cmd": "{command}", "login": False}),
        spawn=Tool("spawn_agent", {"message": "{prompt}"}, "multi_agent_v1"),
        wait=Tool("wait_agent", {"targets": ["{child}"], "timeout_ms": 120000}, "multi_agent_v1"),
        child_id=r'"agent_id": *"([^"]+)"',
        side_request=r'thread_source\\":\\"thread_title',
        title='{"title": "{title}"}',
    )
    channels = frozenset(
        {"reasoning", "title", "arguments", "tool", "spill", "attachment", "draft", "removed_file"}
    )
    subagent_depth = 1
    forks = "blocking"
    delete_ways = ("menu", BY_ID)
    frames = FRAMES
    record_globs = ("home/.codex/sessions/*",)
    # Its log is written in batches, about ten seconds apart, and quitting drops the last one.
    watch_seconds = batch_seconds = 12.0

    @property
    def _home(self) -> Path:
        return self.run.sandbox.home / ".codex"

    def environment(self) -> dict[str, str]:
        return {"CODEX_HOME": str(self._home), "MOCK_KEY": "fake"}

    def prepare(self) -> None:
        provider = {"name": "mock", "base_url": f"{self.run.model.url}/v1", "wire_api": "responses"}
        retries = {"request_max_retries": 0, "stream_max_retries": 0}
        config = {
            "model": _MODEL,
            "model_provider": "mock",
            "approval_policy": "never",
            "sandbox_mode": "danger-full-access",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": {"plugins": False, "apps": False, "daemon_auto_start": False},
            "tui": {"animations": False},
            "model_providers": {"mock": {**provider, **retries, "env_key": "MOCK_KEY"}},
            "projects": {str(self.run.sandbox.workspace): {"trust_level": "trusted"}},
        }
        self.run.sandbox.write(self._home / "config.toml", tomli_w.dumps(config))
        self.run.sandbox.make_repository()

    def open(self, session: Session) -> CodexConversation:
        return self._converse(session, [])

    def resume(self, session: Session) -> CodexConversation:
        return self._converse(session, ["resume", session.id])

    def identify(self, child: Session, turn: Turn) -> None:
        for request in self.run.model.requests_for(turn)[:1]:
            if "x-codex-turn-metadata" not in request.headers:
                raise Stalled("Codex's request to the model does not name its session.")
            child.ids = child.ids or [json.loads(request.headers["x-codex-turn-metadata"])["thread_id"]]

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        sandbox, databases = self.run.sandbox.path, sorted(self._home.glob("*.sqlite"))
        # A log line that names a session is a left-over id, not a record of it.
        rows = rows_naming(
            sandbox, databases, sessions, _IDENTITY_COLUMNS, is_record=lambda table: table != "logs"
        )
        return files_named(sandbox, self._home.glob("*sessions/**/rollout-*"), sessions) + rows

    def listing(self) -> str:
        picker = self._launch("picker", ["resume"])
        try:
            picker.wait_for("Resume a previous session")
            picker.wait_for(self.run.control.markers["title"])
            picker.settle(0.3)
            return picker.screen
        finally:
            picker.kill()

    def delete_by_id(self, session_id: str) -> Answer:
        done = self.run.sandbox.execute([*self.command, "delete", "--force", session_id], self.environment())
        text = (done.output.strip().splitlines() or [f"status {done.status}"])[-1]
        if done.status == 0 and "Deleted session" in done.output:
            return Answer(kind="deleted", text=text)
        refused = done.status == 1 and "failed to delete session" in done.output
        return Answer(kind="refused" if refused else "undecided", text=text)

    def attachment(self, marker: str) -> tuple[str, bytes]:
        """Codex attaches only images, so the marker rides in the comment of a one-pixel PNG."""
        chunks = [
            b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
            b"tEXtComment\0" + marker.encode(),
            b"IDAT" + zlib.compress(b"\0\0"),
            b"IEND",
        ]
        framed = (
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
            for chunk in chunks
        )
        return ".png", b"\x89PNG\r\n\x1a\n" + b"".join(framed)

    def user_config(self) -> list[Path]:
        return [Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "config.toml"]

    def inspection_query(self, database: Path) -> str:
        is_state = database.name.startswith("state_")
        return (
            "SELECT id, title, rollout_path FROM threads" if is_state else super().inspection_query(database)
        )

    def _launch(self, name: str, arguments: list[str]) -> Terminal:
        return self.run.sandbox.terminal(name, [*self.command, *arguments, "--no-daemon"], self.environment())

    def _converse(self, session: Session, arguments: list[str]) -> CodexConversation:
        terminal = self._launch(session.name, arguments)

        def ready() -> bool:
            if (terminal.exit_status or 0) > 0 and (
                refusal := next(filter(terminal.shows, _NO_SUCH_SESSION), None)
            ):
                raise NotResumed(f"{refusal}.")
            if terminal.shows(_READ_ONLY):
                raise OpenElsewhere(f"{_READ_ONLY}.", terminal.screen)
            return "idle" in states(terminal) and terminal.shows(f"{_MODEL} default")

        try:
            terminal.wait(ready, "Codex to be ready")
        except Stalled:
            terminal.kill()
            raise
        return CodexConversation(self, session, terminal)
