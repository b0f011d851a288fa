"""One DSH session. Turns go over the host's protocol; the draft and the delete go through the page."""

import base64
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ... import Answer, Conversation, Session, Spawn, Stalled, Turn, TurnCut
from ...tools import wait_until
from .api import Json
from .dialog import ANSWER, DeleteDialog

if TYPE_CHECKING:
    from .target import Dsh

# A way to delete, for DSH's own cases: a request to the plugin's route, past the page.
BY_ROUTE = "route"


class DshConversation(Conversation):
    def __init__(self, dsh: "Dsh", session: Session) -> None:
        super().__init__(session)
        self._dsh, self._run, self._api = dsh, dsh.run, dsh.api

    def send(self, turn: Turn) -> None:
        # The host accepts a prompt for a deleted session, and then does nothing.
        if self.session.id not in self._api.sessions():
            raise Stalled(f"DSH no longer lists the {self.session.name} session.")
        content = [{"type": "text", "text": turn.prompt}, *map(self._attached, turn.attachments)]
        prompt = {"requestId": str(uuid.uuid4()), "mode": "queue", "content": content}
        self._api.call("session/prompt", sessionId=self.session.id, **prompt)
        self._wait_until(lambda: self._run.model.requests_for(turn), "DSH to call the model")

    def finish(self, turn: Turn) -> None:
        # A sub-agent outlasts the turn that started it, and its closing message starts another.
        api, id, notices = self._api, self.session.id, sum(isinstance(step, Spawn) for step in turn.steps)

        def settled() -> bool:
            told = not notices or api.transcript(id).count("Its closing message") >= notices
            listed = api.sessions().get(id)
            return told and not (listed and listed.running)

        self._wait_until(settled, "the turn to end")
        if id not in api.sessions() or turn.reply not in api.transcript(id):
            raise TurnCut("DSH ended the turn without its reply.", self.screen())

    def close(self) -> None:
        """A session is no process of its own."""

    def kill(self) -> None:
        """A session is no process of its own."""

    @property
    def alive(self) -> bool:
        return self._dsh.server.alive

    @property
    def crashed(self) -> bool:
        return not self.alive

    def screen(self) -> str:
        return self._dsh.server.last_lines()

    def shown(self) -> str:
        """The whole page, with the sidebar unfolded."""
        page, reply = self._dsh.page, self.session.markers.get("reply", "")
        page.open(self.session.id)
        # The row is selected before the transcript has arrived.
        page.browser.allow(lambda: reply in page.browser.text())
        return page.browser.text()

    def delete(self, way: str) -> Answer:
        if way == BY_ROUTE:
            return self._dsh.service.delete(self.session)
        return self._dsh.page.browser.wait_until(self.start_delete(way), ANSWER)

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        """One confirmation. If the plugin asks for a second, that counts as its refusal."""
        page, session = self._dsh.page, self.session
        page.open(session.id)
        page.record("before", session.name)
        dialog = DeleteDialog(self._dsh, session)
        if refusal := dialog.refusal():
            dialog.dismiss()
            # A preview that failed is shown as a warning too.
            meant = self._dsh.service.last_preview_status() in (200, 409)
            return lambda: Answer(kind="refused" if meant else "undecided", text=refusal)
        dialog.read()
        if session.role == "root":
            page.screenshot("delete-dialog")
        meanwhile()
        pressed = dialog.start_pressing(self._dsh.plugin.settings.labels.confirm)
        answer: Answer | None = None

        def answered() -> Answer | None:
            nonlocal answer
            if answer is None and (press := pressed()):
                answer = press.answer()
                if answer.kind == "deleted":
                    page.await_removal(session)
                    page.record("after", session.name)
                else:
                    page.screenshot(f"{session.name}-not-deleted")
                    dialog.dismiss()
            return answer

        return answered

    def cancel_delete(self) -> None:
        dialog = DeleteDialog(self._dsh, self.session)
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
        content = path.read_bytes()
        if path.suffix == ".png":
            return {"type": "image", "mediaType": "image/png", "data": base64.b64encode(content).decode()}
        return {"type": "file", "receiptId": self._api.upload(self.session.id, path.name, content)}

    def _wait_until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(condition, what, self._run.timeout, screen=self.screen, interval=0.05)
