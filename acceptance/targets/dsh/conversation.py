"""One DSH session. Turns go over the host's protocol; the draft and the delete go through the page."""

import base64
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import Stalled, TurnCut
from ...core.events import Answer
from ...core.manifest import Session
from ...drivers.base import Conversation
from ...host.waiting import wait_until
from ...model.script import Spawn, Turn
from .aftermath import Aftermath
from .api import Json
from .dialog import Dialog

if TYPE_CHECKING:
    from .target import Dsh

_INTERVAL = 0.05


class DshConversation(Conversation):
    def __init__(self, dsh: "Dsh", session: Session) -> None:
        super().__init__(session)
        self._dsh = dsh
        self._run = dsh.run
        self._api = dsh.api

    def send(self, turn: Turn) -> None:
        # The host accepts a prompt for a deleted session, and then does nothing.
        if self.session.id not in self._api.sessions():
            raise Stalled(f"DSH no longer lists the {self.session.name} session.")
        content = [{"type": "text", "text": turn.prompt}, *map(self._attached, turn.attachments)]
        self._api.call(
            "session/prompt",
            requestId=str(uuid.uuid4()),
            sessionId=self.session.id,
            mode="queue",
            content=content,
        )
        model = self._run.model
        wait_until(
            lambda: model.requests_for(turn), "DSH to call the model", self._run.timeout, screen=self.screen
        )

    def finish(self, turn: Turn) -> None:
        # A sub-agent outlasts the turn that started it, and its closing message starts another.
        notices = sum(isinstance(step, Spawn) for step in turn.steps)

        def settled() -> bool:
            told = (
                not notices or self._api.transcript(self.session.id).count("Its closing message") >= notices
            )
            summary = self._api.sessions().get(self.session.id)
            return told and not (summary and summary.running)

        wait_until(settled, "the turn to end", self._run.timeout, screen=self.screen, interval=_INTERVAL)
        if self.session.id not in self._api.sessions() or turn.reply not in self._api.transcript(
            self.session.id
        ):
            raise TurnCut("DSH ended the turn without its reply.", self.screen())

    def close(self) -> None:
        """A session is no process of its own."""

    def kill(self) -> None:
        """A session is no process of its own."""

    @property
    def alive(self) -> bool:
        return self._dsh.host.alive

    @property
    def crashed(self) -> bool:
        return not self.alive

    def screen(self) -> str:
        return self._dsh.host.last_lines()

    def shown(self) -> str:
        self._dsh.page.open(self.session.id)
        return self._dsh.page.browser.text()

    def delete(self, way: str) -> Answer:
        answered = self.start_delete(way)
        return self._dsh.page.browser.wait_until(answered, "the answer to the delete (see routes.delete)")

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        """One confirmation. If the plugin asks for a second, that counts as its refusal."""
        page = self._dsh.page
        page.open(self.session.id)
        aftermath, dialog = Aftermath(self._dsh, self.session), Dialog(self._dsh, self.session)
        if refusal := dialog.refusal():
            dialog.dismiss()
            # A preview that failed is shown as a warning too.
            meant = self._dsh.service.last_preview_status() in (200, 409)
            return lambda: Answer(kind="refused" if meant else "undecided", text=refusal)
        dialog.read()
        if self.session.role == "root":
            page.photograph("delete-dialog")
        meanwhile()
        pressed = dialog.start_pressing(self._dsh.plugin.settings.labels.confirm)
        answer: Answer | None = None

        def answered() -> Answer | None:
            nonlocal answer
            if answer is None and (outcome := pressed()):
                answer = outcome.answer()
                if answer.kind == "deleted":
                    aftermath.record()
                else:
                    page.photograph(f"{self.session.name}-not-deleted")
                    dialog.dismiss()
            return answer

        return answered

    def cancel_delete(self) -> None:
        dialog = Dialog(self._dsh, self.session)
        dialog.read()
        dialog.take_default()

    def fork(self, fork: Session) -> Conversation:
        fork.ids = [self._api.call("session/fork", sessionId=self.session.id)["sessionId"]]
        self._run.save()
        return DshConversation(self._dsh, fork)

    def entitle(self, title: str) -> None:
        self._api.call("session/rename", sessionId=self.session.id, title=title)

    def draft(self, text: str) -> None:
        self._dsh.page.open(self.session.id)
        self._dsh.page.draft(text)
        self._dsh.flush()

    def _attached(self, path: Path) -> Json:
        if path.suffix == ".png":
            return {
                "type": "image",
                "mediaType": "image/png",
                "data": base64.b64encode(path.read_bytes()).decode(),
            }
        return {"type": "file", "receiptId": self._api.upload(self.session.id, path.name, path.read_bytes())}
