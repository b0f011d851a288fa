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

# A way to delete that does not open the session: a request to the plugin's route or, with none, the page.
BY_ROUTE = "route"
_RESTARTED = "It refused the loaded session ({}), so the host was restarted and the session left unopened."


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
            return told and not self._is_running()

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
        dsh, session = self._dsh, self.session
        if way == BY_ROUTE and dsh.plugin.settings.claims("routes.preview"):
            return dsh.service.delete(session)
        earlier, running = len(dsh.service.delete_requests()), self._is_running()
        first = dsh.page.browser.wait_until(self.start_delete(way), ANSWER)
        if first.kind != "refused" or running:
            return first
        remark = self._unload(first)
        dsh.service.set_aside(earlier)
        if dsh.stores.log_folders(session.id):
            second = dsh.page.browser.wait_until(self.start_delete(BY_ROUTE), ANSWER)
        else:
            second = Answer(kind="deleted", text="Its log went with the restart.")
            dsh.page.await_removal(session)
            dsh.page.record("after", session.name)
        return second.model_copy(update={"text": f"{second.text} {remark}"})

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        """One confirmation. If the plugin asks for a second, that counts as its refusal."""
        page, session = self._dsh.page, self.session
        # The page opens no archived session, and a delete that was cut short may have left it so.
        if way != BY_ROUTE and session.id not in self._dsh.stores.archived():
            page.open(session.id)
        page.record("before", session.name)
        dialog = DeleteDialog(self._dsh, session)
        if refusal := dialog.refusal():
            page.escape()
            return lambda: refusal
        dialog.read()
        if session.role == "root" and dialog.is_open():
            page.screenshot("delete-dialog")
        meanwhile()
        pressed = dialog.start_pressing()
        answer: Answer | None = None

        def answered() -> Answer | None:
            nonlocal answer
            if answer is None and (answer := pressed()):
                if answer.kind != "deleted":
                    page.screenshot(f"{session.name}-not-deleted")
                page.escape()
                if answer.kind == "deleted":
                    page.await_removal(session)
                    page.record("after", session.name)
            return answer

        return answered

    def cancel_delete(self) -> None:
        dialog = DeleteDialog(self._dsh, self.session)
        if (refusal := dialog.refusal()) and refusal.kind == "refused":
            self._unload(refusal)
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

    def _is_running(self) -> bool:
        listed = self._api.sessions().get(self.session.id)
        return bool(listed and listed.running)

    def _unload(self, refusal: Answer) -> str:
        """Only a restart takes a session out of the host's memory. Returns the sentence that says so."""
        self._run.tell(f"  {(remark := _RESTARTED.format(refusal.text))}")
        # The page opens again what it had open last.
        self._dsh.page.open(self._run.control.id)
        self._dsh.flush()
        self._dsh.stop()
        self._dsh.start()
        return remark

    def _attached(self, path: Path) -> Json:
        content = path.read_bytes()
        if path.suffix == ".png":
            return {"type": "image", "mediaType": "image/png", "data": base64.b64encode(content).decode()}
        return {"type": "file", "receiptId": self._api.upload(self.session.id, path.name, content)}

    def _wait_until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(condition, what, self._run.timeout, screen=self.screen, interval=0.05)
