"""The plugin's confirmation dialog, known only by the labels and selectors in its settings."""

import math
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import Answer, Session, Stalled
from ...cases import Event
from ...tools import grace_period, record_frame
from .service import DeleteRequest

if TYPE_CHECKING:
    from playwright.sync_api import Locator

    from .target import Dsh

DELETE_FRAME, STOP_FRAME, GHOST_FRAME = "delete-dialog", "stop-dialog", "ghost-dialog"
ANSWER = "the answer to the delete (see routes.delete)"
_SIZE = re.compile(r"\d[\d.,]*\s*(?:[kKMG]i?B|B|bytes)\b")


class DialogShown(Event):
    """The dialog's text and the count in it, beside the paths that it has to give."""

    session: str
    text: str
    stated_subagents: int | None
    workspace: str
    log_folder: str


class ButtonPressed(Event):
    """The wire and the page after one click on the dialog's main button."""

    session: str
    sent: list[DeleteRequest]
    closed: bool
    asks_to_stop: bool
    warning: str

    def answer(self) -> Answer:
        if self.closed and not self.warning:
            flaw = "" if any(sent.ended for sent in self.sent) else "It closed before the host had answered."
            return Answer(kind="deleted", text="The dialog closed with no warning.", flaw=flaw)
        status = self.sent[-1].status if self.sent else None
        text = f"The reply was {self.sent[-1]}. {self.warning}".strip() if status else self.warning
        # Any other status is about the request or the login, not about the session's state.
        refused = status == 409
        return Answer(kind="refused" if refused else "undecided", text=text or "The dialog stayed open.")


class DeleteDialog:
    def __init__(self, dsh: "Dsh", session: Session) -> None:
        self._dsh, self.session = dsh, session
        self._browser, self._settings = dsh.page.browser, dsh.plugin.settings
        self._box = self._browser.page.locator(self._settings.selectors.dialog).locator("visible=true")
        # An earlier case may have stalled with its dialog open.
        self.dismiss()
        self._old_warnings = self._warnings()
        self._row_title = dsh.page.choose(session.id, self._settings.labels.menu)
        self._browser.wait_until(self._box.count, "the plugin's dialog (see selectors.dialog)")

    def refusal(self) -> str:
        """Wait until it is ready to delete, or gives a warning instead. Returns that warning."""
        label = self._settings.labels.confirm
        what = f"the dialog's '{label}' button (see labels.confirm)"
        self._browser.wait_until(lambda: self.offers(label) or self._new_warning(), what)
        return "" if self.offers(label) else self._new_warning()

    def read(self) -> None:
        if refusal := self.refusal():
            raise Stalled(f"The dialog offered no delete: {refusal}")
        run, text = self._dsh.run, self.record(DELETE_FRAME)
        stated = self._settings.labels.subagent_count.search(text)
        shown = DialogShown(
            session=self.session.name,
            text=text,
            stated_subagents=int(stated[1]) if stated else None,
            workspace=str(run.sandbox.workspace),
            log_folder=str(next(iter(self._dsh.stores.log_folders(self.session.id)), "")),
        )
        run.record(shown)

    def record(self, frame: str) -> str:
        with self._browser.acting("read the dialog"):
            text = self._box.inner_text()
        record_frame(self._dsh.run, frame, self._masked(text))
        return text

    def offers(self, label: str) -> bool:
        with self._browser.acting("read the dialog"):
            return bool(self._button(label).count())

    def start_pressing(self, label: str) -> Callable[[], ButtonPressed | None]:
        """The condition holds as soon as the page answers, which a faulty one does before the host has."""
        service, stop, name = self._dsh.service, self._settings.labels.stop, self.session.name
        with self._browser.acting(f"press '{label}' in the dialog (see labels)"):
            self._button(label).wait_for()
            earlier, self._old_warnings, deadline = len(service.delete_requests()), self._warnings(), math.inf
            self._button(label).click()

        def answered() -> ButtonPressed | None:
            nonlocal deadline
            overdue = time.monotonic() > deadline
            with self._browser.acting("read the dialog"):
                closed, asks = not self._box.count(), label != stop and self.offers(stop)
            warning, sent = self._new_warning(), service.delete_requests()[earlier:]
            if sent and sent[-1].ended:
                deadline = min(deadline, time.monotonic() + grace_period(self._dsh.run.timeout))
            press = ButtonPressed(session=name, sent=sent, closed=closed, asks_to_stop=asks, warning=warning)
            return self._dsh.run.record(press) if closed or asks or warning or overdue else None

        return answered

    def take_default(self) -> None:
        """Enter, where a button has the focus. Otherwise the dialog has no default but to be dismissed."""
        with self._browser.acting("take the dialog's default"):
            focused = self._box.locator("button:focus").count()
            self._browser.page.keyboard.press("Enter" if focused else "Escape")
        self._browser.wait_until(lambda: not self._box.count(), "the dialog to close")

    def dismiss(self) -> None:
        def closed() -> bool:
            if still_open := self._box.count():
                self._browser.page.keyboard.press("Escape")
            return not still_open

        self._browser.wait_until(closed, "the dialog to close on Escape")

    def _button(self, label: str) -> "Locator":
        return self._box.get_by_role("button", name=label, exact=True, disabled=False)

    def _warnings(self) -> list[str]:
        with self._browser.acting("read the page's warnings"):
            banners = self._browser.page.locator(self._settings.selectors.warning).locator("visible=true")
            return [text.strip() for text in banners.all_inner_texts() if text.strip()]

    def _new_warning(self) -> str:
        return " ".join(text for text in self._warnings() if text not in self._old_warnings)

    def _masked(self, text: str) -> str:
        """Whatever differs between sessions. `dialog.facts` judges the count and the paths."""
        for folder in self._dsh.stores.logs.iterdir():
            text = text.replace(folder.name, "<workspace>")
        # The model's title can replace the first one while the menu is open.
        titles = {self._row_title, self._dsh.api.title(self.session.id)} - {""}
        for title in sorted(titles, key=len, reverse=True):
            text = text.replace(title, "<title>")
        count = self._settings.labels.subagent_count
        return _SIZE.sub("<size>", count.sub(lambda found: found[0].replace(found[1], "<count>"), text))
