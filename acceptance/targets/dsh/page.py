"""DSH's page: its sidebar, its conversation and its composer."""

import time
from typing import TYPE_CHECKING

from ...core.errors import Stalled
from ...core.events import Recording
from ...host.browser import Browser, find_chromium
from ...host.host import Host

if TYPE_CHECKING:
    from playwright.sync_api import Locator

_MENU_LABEL = "Session actions for"
# Opens one closed group or fold. Once there is none, returns each session's row and whether it is selected.
_UNFOLDED_ROWS = """() => {
  const folded = document.querySelector('[data-row-key][aria-expanded="false"]');
  if (folded) return void folded.click();
  const rows = [...document.querySelectorAll('[data-row-key^="session:"]')];
  return {rows: rows.map(row => [row.dataset.rowKey.replace("session:", ""), row.ariaSelected === "true"])};
}"""


class Page:
    def __init__(self, run: Host, url: str, cookies: dict[str, str]) -> None:
        self._run = run
        self._url = url
        self._cookies = cookies
        environment = run.sandbox.environment({})
        # Chromium puts a socket there, and a socket's path is limited to about 100 bytes.
        del environment["TMPDIR"]
        command = run.sandbox.confined([find_chromium()], environment)
        self.browser = Browser(command, run.sandbox.path / "browser", environment, run.timeout)
        self._page = self.browser.page

    def load(self) -> None:
        self.browser.set_cookies(self._url, self._cookies)
        with self.browser.acting("load DSH's page"):
            self._page.goto(self._url)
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
        return dict(
            self.browser.wait_until(lambda: self._page.evaluate(_UNFOLDED_ROWS), "the sidebar")["rows"]
        )

    def selected(self) -> str | None:
        return next((id for id, selected in self.rows().items() if selected), None)

    def row(self, session_id: str) -> "Locator":
        self.browser.wait_until(lambda: session_id in self.rows(), "the session's row in the sidebar")
        return self._page.locator(f'[data-row-key="session:{session_id}"]')

    def open(self, session_id: str) -> None:
        if self.selected() != session_id:
            with self.browser.acting("open the session"):
                self.row(session_id).click()
            self.browser.wait_until(lambda: self.selected() == session_id, "the session to open")

    def choose(self, session_id: str, item: str) -> str:
        """Returns the title that the session's row had."""
        with self.browser.acting("use the session's menu"):
            row = self.row(session_id)
            row.hover()
            button = row.get_by_label(_MENU_LABEL)
            title = (button.get_attribute("aria-label") or "").removeprefix(_MENU_LABEL).strip()
            button.click()
            items = self._page.get_by_role("menuitem")
            items.first.wait_for()
            wanted = self._page.get_by_role("menuitem", name=item)
            self.browser.allow(wanted.count)
            if not wanted.count():
                offered = "\n".join(items.all_inner_texts())
                self._page.keyboard.press("Escape")
                raise Stalled(
                    f"The session's menu has no item '{item}'. Set labels.menu for this plugin.", offered
                )
            wanted.click()
        return title

    def draft(self, text: str) -> None:
        with self.browser.acting("type into the composer"):
            self._page.locator("[data-composer-input]").fill(text)
        self.browser.wait_until(lambda: text in str(self.browser.storage()), "the page to save the draft")

    def photograph(self, name: str) -> None:
        started = time.time()
        path = self._run.directory.evidence / f"{started:.3f}-{name}.png"
        path.write_bytes(self.browser.screenshot())
        self._run.record(Recording(name=name, path=f"evidence/{path.name}", started=started))

    def _await_sidebar(self) -> None:
        """The page opens a session once it has both of its lists."""
        with self.browser.acting("see DSH's sidebar"):
            self._page.locator('[data-row-key^="workspace:"]').first.wait_for()
            self._page.locator("[data-composer-input]").wait_for()
        self.browser.wait_until(self.rows, "the sidebar's sessions")
