"""DSH's page: its sidebar, its conversation and its composer."""

from typing import TYPE_CHECKING

from ... import Session
from ...cases import Event
from ...tools import open_browser, poll, record_screenshot
from .api import ListedSession

if TYPE_CHECKING:
    from playwright.sync_api import Dialog, Locator

    from .target import Dsh

MENU_LABEL = "Session actions for"
_CLOSING_SECONDS = 2.0
# Whether something lies over the middle of the sidebar's heading, as the backdrop of a dialog does.
_COVERED = """() => {
  const heading = document.querySelector('[aria-label="View options"]')?.parentElement.parentElement;
  if (!heading) return false;
  const {x, y, width, height} = heading.getBoundingClientRect();
  return !heading.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
# Opens one closed group or fold. Once there is none, returns each session's row and whether it is selected.
_UNFOLDED_ROWS = """() => {
  if (!document.querySelector('[data-row-key^="workspace:"]')) return;
  const folded = document.querySelector('[data-row-key][aria-expanded="false"]');
  if (folded) return void folded.click();
  const rows = [...document.querySelectorAll('[data-row-key^="session:"]')];
  return {rows: rows.map(row => [row.dataset.rowKey.replace("session:", ""), row.ariaSelected === "true"])};
}"""


class PageRead(Event):
    """The sidebar and local storage, beside the host's own list. Sessions are given by their ids."""

    when: str
    # The name of the one whose delete it was read for.
    session: str
    rows: list[str]
    selected: str | None
    listed: dict[str, ListedSession]
    archived: list[str]
    storage_keys: list[str]
    storage_markers: list[str]


def row_selector(session_id: str) -> str:
    return f'[data-row-key="session:{session_id}"]'


class DshPage:
    def __init__(self, dsh: "Dsh") -> None:
        self._dsh = dsh
        self.browser = open_browser(dsh.run)
        self._page = self.browser.page
        # The texts of `window.alert`, and of whatever else the caller counts as an alert.
        self.alerts: list[str] = []
        self._page.on("dialog", self._accept)

    def load(self, url: str, cookies: dict[str, str]) -> None:
        self.browser.set_cookies(url, cookies)
        with self.browser.acting("load DSH's page"):
            self._page.goto(url)
        self._await_sidebar()
        with self.browser.acting("show archived sessions"):
            # A session that was only archived must not pass for deleted.
            self._page.get_by_label("View options").click()
            self._page.get_by_text("All conversations (show archived)").click()

    def reload(self) -> None:
        with self.browser.acting("reload the page"):
            self._page.reload()
        self._await_sidebar()

    def rows(self) -> dict[str, bool]:
        """Each session in the sidebar, and whether it is the open one."""
        sidebar = self.browser.wait_until(lambda: self._page.evaluate(_UNFOLDED_ROWS), "the sidebar")
        return dict(sidebar["rows"])

    def selected(self) -> str | None:
        return next((id for id, selected in self.rows().items() if selected), None)

    def row(self, session_id: str) -> "Locator":
        self.browser.wait_until(lambda: session_id in self.rows(), "the session's row in the sidebar")
        return self._page.locator(row_selector(session_id))

    def open(self, session_id: str) -> None:
        self.clear()
        if self.selected() != session_id:
            with self.browser.acting("open the session"):
                self.row(session_id).click()
            self.browser.wait_until(lambda: self.selected() == session_id, "the session to open")

    def visible(self, selector: str) -> "Locator":
        return self._page.locator(selector).locator("visible=true")

    def escape(self) -> bool:
        """Close menus and dialogs by the key. False if one stays."""
        overlays = self.visible(self._dsh.plugin.settings.selectors.dialog).or_(self.visible("[role=menu]"))

        def closed() -> bool:
            if still_open := overlays.count() or self._page.evaluate(_COVERED):
                self._page.keyboard.press("Escape")
            return not still_open

        with self.browser.acting("close the dialog"):
            return bool(poll(self.browser.across_loads(closed), _CLOSING_SECONDS, interval=0.5))

    def clear(self) -> None:
        """Close what an earlier case left open. A reload comes last, since it empties the page's memory."""
        if not self.escape():
            self.reload()

    def draft(self, text: str) -> None:
        with self.browser.acting("type into the composer"):
            self._page.locator("[data-composer-input]").fill(text)
        self.browser.wait_until(lambda: text in str(self.browser.storage()), "the page to save the draft")

    def screenshot(self, name: str) -> None:
        record_screenshot(self._dsh.run, self.browser, name)

    def record(self, when: str, session: str = "") -> None:
        dsh, storage = self._dsh, self.browser.storage()
        read = PageRead(
            when=when,
            session=session,
            rows=list(self.rows()),
            selected=self.selected(),
            listed=dsh.api.sessions(),
            archived=dsh.stores.archived(),
            storage_keys=sorted(storage),
            storage_markers=sorted(dsh.run.markers_in(str(storage).encode())),
        )
        dsh.run.record(read)

    def await_removal(self, session: Session) -> None:
        """Give the page time to drop the row and its keys, and to open another session."""
        ids = [id for member in self._dsh.run.manifest.family(session.name) for id in member.ids]

        def removed() -> bool:
            rows, keys = self.rows(), " ".join(self.browser.storage())
            moved = any(rows.values()) or not self._dsh.plugin.settings.claims("moves_view")
            return session.id not in rows and moved and not any(id in keys for id in ids)

        self.browser.allow(removed)

    def _accept(self, dialog: "Dialog") -> None:
        self.alerts += [dialog.message] * (dialog.type == "alert")
        dialog.accept()

    def _await_sidebar(self) -> None:
        """The page opens a session once it has both of its lists."""
        with self.browser.acting("see DSH's sidebar"):
            self._page.locator('[data-row-key^="workspace:"]').first.wait_for()
            self._page.locator("[data-composer-input]").wait_for()
        self.browser.wait_until(self.rows, "the sidebar's sessions")
