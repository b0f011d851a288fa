"""The way to the plugin's delete, and its answer as the page and the disk give it."""

import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import Answer, Session, Stalled
from ...cases import Event
from ...tools import grace_period, record_frame
from .controls import Controls
from .plugin import Click
from .service import DeleteRequest

if TYPE_CHECKING:
    from playwright.sync_api import ElementHandle, Locator

    from .target import Dsh

DELETE_FRAME, STOP_FRAME, GHOST_FRAME = "delete-dialog", "stop-dialog", "ghost-dialog"
ANSWER = "the answer to the delete"
_SIZE = re.compile(r"\d[\d.,]*\s*(?:[kKMG]i?B|B|bytes)\b")
_NUMBER = re.compile(r"(?<![\w/.-])\d[\d.,:/-]*(?![\w/-])")
_TICKS = "input, label, [role=checkbox], [role=switch]"
_TOAST = "[role=status]"
_NOTE_TEXTS = "all => all.forEach(one => one.wipecheckText = one.innerText)"
_CHANGED_TEXTS = "all => all.filter(one => one.wipecheckText !== one.innerText).map(one => one.innerText)"
# Any other status is about the request or the login, not about the session's state.
_REFUSING = (409, 423)
# How long the page has to stay as it is: when the outcome is plain, and when an alert leaves it open.
_PLAIN_SECONDS, _ALERT_SECONDS = 0.5, 3.0


class DialogShown(Event):
    """The dialog's text and the count in it, beside the paths that it has to give."""

    session: str
    text: str
    stated_subagents: int | None
    workspace: str
    log_folder: str


class ButtonPressed(Event):
    """The wire, the page and the disk after the last click."""

    session: str
    sent: list[DeleteRequest]
    closed: bool
    asks_to_stop: bool
    warning: str
    # Other new text, which may be good news or bad: a toast, or a dialog with the result.
    notice: str = ""
    # Of a request to any route that failed, while the log stayed.
    error_status: int | None = None
    has_log: bool = True
    has_row: bool = True
    # The reference contract makes a dialog that closes the sign of success.
    by_contract: bool = True

    @property
    def status(self) -> int | None:
        return self.sent[-1].status if self.sent else self.error_status

    @property
    def failed(self) -> bool:
        return self.status >= 400 if self.status else any(sent.ended for sent in self.sent)

    def answer(self) -> Answer:
        said, stayed = self.warning or self.notice, self.has_log and self.has_row
        objects = self.warning or self.asks_to_stop or self.status in _REFUSING
        if self.by_contract and self.closed and not objects:
            flaw = "" if any(sent.ended for sent in self.sent) else "It closed before the host had answered."
            return Answer(kind="deleted", text="The dialog closed with no warning.", flaw=flaw)
        # A row that goes tells the user that the session is deleted, whatever is on disk.
        if not (stayed or objects or (self.failed and (said or not self.closed))):
            gone = [name for name, left in (("row", self.has_row), ("log", self.has_log)) if not left]
            return Answer(kind="deleted", text=f"Its {' and its '.join(gone)} went.")
        declined = stayed and bool(said) and not (self.failed or self.by_contract)
        code = self.sent[-1] if self.sent and self.by_contract else self.status
        reply = f"The reply was {code}." if self.status else ""
        text = f"{reply} {said}".strip() or "The page said nothing, and the session stayed."
        return Answer(kind="refused" if declined or self.status in _REFUSING else "undecided", text=text)


class DeleteDialog:
    """Goes as far as the click that confirms. Where none does, it stops before the last."""

    def __init__(self, dsh: "Dsh", session: Session) -> None:
        self._dsh, self.session, self._page = dsh, session, dsh.page
        self._browser, self._settings = dsh.page.browser, dsh.plugin.settings
        self._page.clear()
        self._controls = Controls(dsh, session.id)
        self._dialogs, self._dialogs_before = self._controls.dialogs, 0
        self._clicked: ElementHandle | None = None
        self._toasts: list[str] = []
        self._note_the_page()
        way = self._settings.way
        stop = self._settings.confirmation or len(way) - 1
        self._ahead = way[stop:]
        self._refusal = next(filter(None, map(self._click, way[:stop])), None)

    def refusal(self) -> Answer | None:
        """Wait until it is ready to delete, or declines to."""
        if not self._refusal and isinstance(reached := self._reach(self._ahead[0]), Answer):
            self._refusal = reached
        return self._refusal

    def read(self) -> None:
        if refusal := self.refusal():
            raise Stalled(f"The dialog offered no delete: {refusal.text}")
        if not self._settings.confirmation:
            return
        run, text = self._dsh.run, self._question()
        # Another design may word its question differently for each session, so one stands for all.
        if self._settings.by_contract or self.session.check == "menu.cancel":
            self.record(DELETE_FRAME)
        stated = self._settings.labels.subagent_count.search(text)
        shown = DialogShown(
            session=self.session.name,
            text=text,
            stated_subagents=int(stated[1]) if stated else None,
            workspace=str(run.sandbox.workspace),
            log_folder=str(next(iter(self._dsh.stores.log_folders(self.session.id)), "")),
        )
        run.record(shown)

    def record(self, frame: str) -> None:
        record_frame(self._dsh.run, frame, self._masked(self._question(frame != DELETE_FRAME)))

    def is_open(self) -> bool:
        """The last click, ticks aside, opened a dialog. Otherwise the question is in a menu or a list."""
        with self._browser.acting("read the dialog"):
            return self._dialogs.count() > self._dialogs_before

    def offers(self, label: str) -> bool:
        with self._browser.acting("read the dialog"):
            return bool(self._controls.ready(Click(name=label)))

    def start_pressing(self, label: str = "") -> Callable[[], Answer | None]:
        """The rest of the way, or the button of that label. The condition records the press that it reads."""
        earlier, last, since = len(self._dsh.service.delete_requests()), None, 0.0
        clicks = [Click(name=label)] if label else self._ahead
        refusal = self._refusal or self._click(clicks[0])
        refusal = refusal or next(filter(None, map(self._click_after_confirming, clicks[1:])), None)
        watches_for_stop = self._settings.claims("labels.stop") and label != self._settings.labels.stop
        read_press = self._browser.across_loads(
            lambda: self._read_press(earlier, watches_for_stop=watches_for_stop)
        )

        def answered() -> Answer | None:
            nonlocal last, since
            with self._browser.acting("read the page"):
                if not (press := read_press()):
                    return None
            # A notice may be a ticking clock.
            if (state := press.model_dump(exclude={"notice"})) != last:
                last, since = state, time.monotonic()
            still = min(time.monotonic() - since, self._controls.idle_seconds())
            if not refusal and still < self._settling_seconds(press):
                return None
            self._dsh.run.record(press)
            return refusal or press.answer()

        return answered

    def take_default(self) -> None:
        """Enter, where the question gave a button the focus. Otherwise its default is to be dismissed."""
        with self._browser.acting("take the dialog's default"):
            focused = self._dialogs.locator("button:focus").count()
            moved = not (self._clicked and self._clicked.evaluate("it => it === document.activeElement"))
            self._browser.page.keyboard.press("Enter" if focused and moved else "Escape")
        if self._settings.by_contract:
            self._browser.wait_until(lambda: not self._dialogs.count(), "the dialog to close")
            return
        # No sign tells that the question is over, so whatever the key set off gets its time.
        end = time.monotonic() + _ALERT_SECONDS
        self._browser.allow(lambda: self._controls.idle_seconds() > _PLAIN_SECONDS and time.monotonic() > end)
        self._page.reload()

    def _click(self, click: Click) -> Answer | None:
        """Returns the refusal that came in its place."""
        if isinstance(control := self._reach(click), Answer):
            return control
        self._press(click, control)
        return None

    def _click_after_confirming(self, click: Click) -> Answer | None:
        """The way to a purge. It ends at a refusal, and leads out of a panel that has stayed open."""
        if isinstance(control := self._reach(click, unless_refused=True), Answer):
            return control
        if self._controls.is_covered(control):
            self._page.escape()
            return self._click(click)
        self._press(click, control)
        return None

    def _press(self, click: Click, control: "Locator") -> None:
        self._note_the_page()
        with self._browser.acting("read the page"):
            self._clicked = control.element_handle()
            if not self._clicked.evaluate("(it, ticks) => it.matches(ticks)", _TICKS):
                self._dialogs_before = self._dialogs.count()
        self._controls.press(click, control)

    def _reach(self, click: Click, *, unless_refused: bool = False) -> "Locator | Answer":
        controls, stores, started = self._controls, self._dsh.stores, time.monotonic()

        def reached() -> "Locator | Answer | Stalled | None":
            if (control := controls.ready(click)) and not (unless_refused and self._seems_refused()):
                return control
            waited = min(controls.idle_seconds(), time.monotonic() - started)
            overdue, alert = waited > grace_period(self._dsh.run.timeout), self._alert()
            if alert and self._settings.by_contract:
                # A preview that failed is shown as a warning too.
                meant = self._dsh.service.last_preview_status() in (200, 409)
                return Answer(kind="refused" if meant else "undecided", text=alert)
            if alert and waited > _ALERT_SECONDS and stores.log_folders(self.session.id):
                broke = any((request.status or 500) >= 500 for request in controls.requests())
                return Answer(kind="undecided" if broke else "refused", text=alert)
            if overdue and controls.matches(click).count() == 1:
                return Answer(kind="refused", text=f"{click} is disabled.")
            return controls.missing(click) if overdue else None

        found: Locator | Answer | Stalled = self._browser.wait_until(reached, f"a way to click {click}")
        if isinstance(found, Stalled):
            raise found
        return found

    def _seems_refused(self) -> bool:
        has_log = self._dsh.stores.log_folders(self.session.id)
        return bool(self._alert() and has_log and self.session.id in self._page.rows())

    def _read_press(self, earlier_requests: int, *, watches_for_stop: bool) -> ButtonPressed:
        """The page is read before the wire and the disk, since what it shows has happened there by then."""
        dsh, settings = self._dsh, self._settings
        has_row = self.session.id in self._page.rows()
        closed, asks = not self._dialogs.count(), watches_for_stop and self.offers(settings.labels.stop)
        alert, self._toasts = self._alert(), self._news(_TOAST) or self._toasts
        notice = alert or " ".join(self._news(settings.selectors.dialog) or self._toasts)
        has_log = bool(dsh.stores.log_folders(self.session.id))
        errors = [status for each in self._controls.requests() if (status := each.status or 0) >= 400]
        return ButtonPressed(
            session=self.session.name,
            sent=dsh.service.delete_requests()[earlier_requests:],
            closed=closed,
            asks_to_stop=asks,
            warning=alert if settings.claims("selectors.warning") else "",
            notice=notice,
            error_status=errors[-1] if errors and has_log else None,
            has_log=has_log,
            has_row=has_row,
            by_contract=settings.by_contract,
        )

    def _settling_seconds(self, press: ButtonPressed) -> float:
        """For how long nothing must have changed before this counts as the answer."""
        if press.asks_to_stop or (press.by_contract and (press.closed or press.warning)):
            return 0.0
        if press.failed or not (press.has_log or press.has_row):
            may_yet_warn = self._settings.claims("selectors.warning") and not press.closed
            return _ALERT_SECONDS if may_yet_warn else _PLAIN_SECONDS
        refuses = press.has_log and press.has_row and self._page.alerts
        return _ALERT_SECONDS if refuses else grace_period(self._dsh.run.timeout)

    def _question(self, in_dialog: bool = False) -> str:
        with self._browser.acting("read the dialog"):
            whole = self.is_open() or (in_dialog and self._dialogs.count())
            return (self._dialogs.last if whole else self._controls.matches(self._ahead[0])).inner_text()

    def _alert(self) -> str:
        """All that has come up since the last click, also what has faded since."""
        self._page.alerts += self._news(self._settings.selectors.warning)
        return " ".join(dict.fromkeys(self._page.alerts))

    def _news(self, selector: str) -> list[str]:
        texts = self._page.visible(selector).evaluate_all(_CHANGED_TEXTS)
        return [" ".join(text.split()) for text in texts if text.strip()]

    def _note_the_page(self) -> None:
        self._page.alerts, self._toasts, selectors = [], [], self._settings.selectors
        with self._browser.acting("read the page"):
            for selector in (selectors.warning, selectors.dialog, _TOAST):
                self._page.visible(selector).evaluate_all(_NOTE_TEXTS)

    def _masked(self, text: str) -> str:
        """Whatever differs between sessions. `dialog.facts` judges the count and the paths."""
        for folder in self._dsh.stores.logs.iterdir():
            text = text.replace(folder.name, "<workspace>")
        # The model's title can replace the first one while the menu is open.
        titles = {self._controls.title, self._dsh.api.title(self.session.id)} - {""}
        for title in sorted(titles, key=len, reverse=True):
            text = text.replace(title, "<title>")
        count = self._settings.labels.subagent_count
        text = _SIZE.sub("<size>", count.sub(lambda found: found[0].replace(found[1], "<count>"), text))
        if self._settings.by_contract:
            return text
        return _NUMBER.sub("<number>", text.replace(str(self._dsh.run.sandbox.path), "<sandbox>"))
