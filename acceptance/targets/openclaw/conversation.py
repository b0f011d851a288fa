"""One session, held over the gateway's protocol."""

import base64
import json
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import Answer, Conversation, Session, Turn, TurnCut
from ...tools import wait_until
from . import command
from .rpc import Json

if TYPE_CHECKING:
    from .target import OpenClaw

# The way to delete that the Control UI and the command line both end in.
BY_RPC = "rpc"


class OpenClawConversation(Conversation):
    def __init__(self, openclaw: "OpenClaw", session: Session) -> None:
        super().__init__(session)
        self._openclaw, self._run, self._call = openclaw, openclaw.run, openclaw.client.call

    @property
    def alive(self) -> bool:
        return self._openclaw.gateway.alive

    @property
    def crashed(self) -> bool:
        return not self.alive

    def screen(self) -> str:
        return self._openclaw.gateway.last_lines()

    def shown(self) -> str:
        history = self._call("chat.history", sessionKey=self.session.id)
        return json.dumps([history["sessionInfo"].get("label"), history["messages"]])

    def send(self, turn: Turn) -> None:
        attachments = [
            {
                "type": "file",
                "mimeType": "text/plain",
                "fileName": path.name,
                "content": base64.b64encode(path.read_bytes()).decode(),
            }
            for path in turn.attachments
        ]
        started = self._call(
            "chat.send",
            sessionKey=self.session.id,
            message=turn.prompt,
            attachments=attachments,
            idempotencyKey=uuid.uuid4().hex,
        )
        self.session.turns.append(started["runId"])

    def finish(self, turn: Turn) -> None:
        ended = wait_until(self._ending, "the turn to end", self._run.timeout, screen=self.screen)
        # The status is "ok" also when OpenClaw refused the turn and wrote an answer itself.
        if not self._run.model.requests_for(turn) or ended["status"] != "ok":
            why = ended.get("error") or ended.get("terminalReply", {}).get("text")
            raise TurnCut(f"A turn of the {self.session.name} session was cut short: {why}", self.screen())
        if children := turn.with_descendants()[1:]:
            self._await_report(children[0])

    def close(self) -> None:
        """The session lives in the gateway, so there is nothing to leave."""

    def kill(self) -> None:
        """See `close`."""

    def entitle(self, title: str) -> None:
        self._call("sessions.patch", key=self.session.id, label=title)

    def fork(self, fork: Session) -> "OpenClawConversation":
        return self._openclaw.create(fork, parentSessionKey=self.session.id, fork=True)

    def cancel_delete(self) -> None:
        command.take_default(self._openclaw, self.session.id)

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        return command.confirm_delete(self._openclaw, self.session.id, meanwhile)

    def delete(self, way: str) -> Answer:
        if way != BY_RPC:
            what = "the outcome of the delete"
            return wait_until(self.start_delete(way), what, self._run.timeout, screen=self.screen)
        deleted = self._call("sessions.delete", key=self.session.id).get("deleted")
        # The gateway answers false only for a key that it does not have, and this session is there.
        return Answer(kind="deleted" if deleted else "undecided", text=f"deleted: {json.dumps(deleted)}")

    def _ending(self) -> Json | None:
        state = self._call("agent.wait", runId=self.session.turns[-1], timeoutMs=int(self._run.timeout * 500))
        return None if state["status"] in ("timeout", "pending") else state

    def _await_report(self, child: Turn) -> None:
        """A sub-agent runs on after its parent's turn, and its answer starts one more turn in the parent."""

        def reported() -> bool:
            if not any(
                child.reply in request.body for request in self._run.model.received if not request.side
            ):
                return False
            history = self._call("chat.history", sessionKey=self.session.id, limit=1)
            return not history["sessionInfo"]["hasActiveRun"]

        what = "the sub-agent's answer to reach its parent"
        wait_until(reported, what, self._run.timeout, screen=self.screen, interval=0.2)
