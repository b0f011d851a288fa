"""How to configure, start and read OpenClaw."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ... import Answer, Conversation, NotResumed, Record, Session, Stalled, Target, Turn
from ...cases import BY_ID, Case
from ...tools import Process, free_port, rows_naming, wait_until
from . import command, config
from .cases import family, incognito, reset, topic
from .conversation import OpenClawConversation
from .rpc import Client, Refused

_IDENTITY_COLUMNS = ("session_key", "session_id", "current_session_id")
_RUNTIME_LINE = re.compile(r"\| session=(\S+) \| sessionId=([\w-]+)")


class OpenClaw(Target):
    """A session's ids are its key, then the id of its transcript."""

    gateway: Process

    name = executable = "openclaw"
    tested_version = "2026.9.6"
    install = f"npm install --global openclaw@{tested_version} # needs Node 24.16 or a later 24"

    dialect = config.DIALECT
    channels = frozenset({"reasoning", "title", "arguments", "tool", "spill", "attachment", "removed_file"})
    subagent_depth = 1
    # A sub-agent's session outlives every delete, which `local.gone` reports.
    deletes_subagents = False
    forks = "independent"
    delete_ways = ("menu", BY_ID)
    frames = command.FRAMES
    record_globs = (config.DATABASE, f"{config.STATE}/media/*")
    kept = config.KEPT
    # The memory index reads the new archive a few seconds after the delete.
    watch_seconds = 6.0
    timeout = 180.0
    slow_start = True
    renames = True
    lacks = frozenset({"service", "status", "replay"})
    hints = {"search": "By default its search shows no transcript. Its index is built, and scanned on disk."}

    @cached_property
    def client(self) -> Client:
        return Client(free_port(), secrets.token_hex(16), self.run.timeout)

    def environment(self) -> dict[str, str]:
        return config.environment(self.run.sandbox)

    def prepare(self) -> None:
        sandbox = self.run.sandbox
        settings = config.settings(sandbox, self.client, self.run.model.url)
        sandbox.write(sandbox.path / config.STATE / "openclaw.json", json.dumps(settings, indent=2))
        # Node's bytecode for the program's own modules, thousands of files, would slow every scan down.
        (unpacked := self.run.unpacked).mkdir(parents=True)
        self.run.resources.callback(shutil.rmtree, unpacked, ignore_errors=True)
        (sandbox.tmp / "node-compile-cache").symlink_to(unpacked)

    def start(self) -> None:
        self.gateway = self.run.sandbox.spawn([*self.command, "gateway", "run"], self.environment())
        what = "OpenClaw's gateway to be ready"
        wait_until(self._ready, what, self.run.timeout, screen=self.gateway.last_lines, interval=0.2)

    def stop(self) -> None:
        self.gateway.stop()

    def crash(self, conversation: Conversation) -> None:
        """The command line only asks; the gateway deletes."""
        self.gateway.kill()

    def revive(self) -> None:
        self.start()

    def open(self, session: Session) -> OpenClawConversation:
        return self.create(session)

    def create(self, session: Session, **params: object) -> OpenClawConversation:
        # An incognito session's key is the gateway's to choose.
        key = {} if params.get("incognito") else {"key": config.new_key()}
        created = self.client.call("sessions.create", **(key | params))
        session.ids = [created["key"], created["sessionId"]]
        self.run.save()
        return OpenClawConversation(self, session)

    def resume(self, session: Session) -> OpenClawConversation:
        # A message to a key that is gone would start a new session under it, so the key is only resolved.
        try:
            self.client.call("sessions.resolve", key=session.id)
        except Refused as refusal:
            if refusal.message.startswith("No session found"):
                raise NotResumed(refusal.message) from None
            raise
        return OpenClawConversation(self, session)

    def identify(self, child: Session, turn: Turn) -> None:
        requests = self.run.model.requests_for(turn)
        if not (named := requests and _RUNTIME_LINE.search(requests[0].body)):
            raise Stalled("No request to the model names the sub-agent's session.")
        child.ids = list(named.groups())

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        sandbox = self.run.sandbox.path
        # An archive cannot be listed or resumed. The residue checks report the text in it.
        return rows_naming(
            sandbox,
            [sandbox / config.DATABASE],
            sessions,
            _IDENTITY_COLUMNS,
            is_record=lambda table: table != "session_transcript_archives",
        )

    def listing(self) -> str:
        # A whole row would also name the session's parent.
        rows = self.client.call("sessions.list", limit=1000)["sessions"]
        return "\n".join(f"{row['key']} {row.get('sessionId')} {row.get('displayName')}" for row in rows)

    def build_index(self) -> None:
        done = self.run.sandbox.execute([*self.command, "memory", "index"], self.environment())
        if done.status:
            raise Stalled(f"`openclaw memory index` ended with status {done.status}.", done.output[-2000:])

    def delete_by_id(self, session_id: str) -> Answer:
        return command.delete_unasked(self, session_id)

    def delete_unknown(self) -> Answer:
        return self.delete_by_id(config.new_key())

    def user_config(self) -> list[Path]:
        state = Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw")
        return [Path(os.environ.get("OPENCLAW_CONFIG_PATH") or state / "openclaw.json").expanduser()]

    def inspection_query(self, database: Path) -> str:
        if database == self.run.sandbox.path / config.DATABASE:
            return "SELECT session_key, session_id FROM session_windows"
        return super().inspection_query(database)

    def cases(self) -> list[Case]:
        return [*family.cases(), *topic.cases(), *reset.cases(), *incognito.cases()]

    def _ready(self) -> bool:
        if not self.gateway.alive:
            reason = f"OpenClaw's gateway ended with status {self.gateway.wait_exit().status} as it started."
            raise Stalled(reason, self.gateway.last_lines())
        try:
            self.client.call("sessions.list", limit=1)
        except Refused as refusal:
            if refusal.code == "UNAVAILABLE":
                return False
            raise
        except Stalled:
            return False
        return True
