"""Finds what a click in the plugin's settings stands for, and clicks it."""

import time
from functools import reduce
from typing import TYPE_CHECKING, Final

from ... import Stalled
from ...cases import Exchange
from ...tools import grace_period
from .page import MENU_LABEL, row_selector
from .plugin import ROW_MENU, Click

if TYPE_CHECKING:
    from playwright.sync_api import Locator

    from .target import Dsh

_ROLES: Final = ("button", "menuitem", "checkbox", "switch", "radio", "tab", "link")
# For the page to draw what the last click opened. The next one could otherwise hit a namesake beneath it.
_DRAWING_SECONDS = 0.3
_IS_COVERED = """control => {
  const {x, y, width, height} = control.getBoundingClientRect();
  const top = document.elementFromPoint(x + width / 2, y + height / 2);
  return Boolean(top) && !(control.closest("label") ?? control).contains(top) && !top.contains(control);
}"""


class Controls:
    def __init__(self, dsh: "Dsh", session_id: str) -> None:
        self._dsh, self._id, self._browser = dsh, session_id, dsh.page.browser
        self._row, self._menu = dsh.page.row(session_id), dsh.page.visible("[role=menu]").last
        self.dialogs = dsh.page.visible(dsh.plugin.settings.selectors.dialog)
        self._first_exchange, self._active_at = len(dsh.service.proxy.current()), 0.0
        self._pressed = False
        with self._browser.acting("point at the session's row"):
            self._row.hover()
            labels = self._row.get_by_label(MENU_LABEL).evaluate_all("all => all.map(one => one.ariaLabel)")
        self.title = "".join(labels).removeprefix(MENU_LABEL).strip()

    def requests(self) -> list[Exchange]:
        """Those of the page since the last click. Other GETs are left out, since some never end."""
        later = self._dsh.service.proxy.current()[self._first_exchange :]
        preview = self._dsh.plugin.settings.routes.preview
        return [each for each in later if each.method not in ("GET", "WEBSOCKET") or each.path == preview]

    def idle_seconds(self) -> float:
        """Since the last click, or the last reply that the page waited for."""
        if not all(request.ended for request in self.requests()):
            self._active_at = time.monotonic()
        return time.monotonic() - self._active_at

    def matches(self, click: Click) -> "Locator":
        """In the first place that has any: the open menu, the top dialog, the session's row, the page."""
        body = self._browser.page.locator("body")
        if click.selector:
            return self._dsh.page.visible(self._filled(click.selector))
        if click.name == ROW_MENU:
            return self._row.get_by_label(MENU_LABEL)
        places, whole_only = [self._menu, self.dialogs.last, self._row, body], [True]
        if not self._dsh.plugin.settings.clicks:
            in_menu = click is self._dsh.plugin.settings.way[1]
            places, whole_only = ([self._menu], [True, False]) if in_menu else ([self.dialogs], [True])
        for place in (place for place in places if place.count()):
            for exact in whole_only:
                named = (
                    place.get_by_role(role, name=self._filled(click.name), exact=exact) for role in _ROLES
                )
                if (found := reduce(lambda some, more: some.or_(more), named)).count():
                    return found
        return body.locator(":not(*)")

    def ready(self, click: Click) -> "Locator | None":
        if not self._pressed:
            # A row shows its buttons only under the pointer, and rows change places.
            self._row.hover()
        elif self._dsh.plugin.settings.clicks and self.idle_seconds() < _DRAWING_SECONDS:
            return None
        found = self.matches(click)
        return found if found.count() == 1 and found.is_enabled() else None

    def is_covered(self, control: "Locator") -> bool:
        with self._browser.acting("read the page"):
            return bool(control.evaluate(_IS_COVERED))

    def press(self, click: Click, control: "Locator") -> None:
        self._first_exchange = len(self._dsh.service.proxy.current())
        with self._browser.acting(f"click {click}"):
            timeout = grace_period(self._dsh.run.timeout) * 1000
            control.click(button="right" if click.right else "left", timeout=timeout)
        self._pressed, self._active_at = True, time.monotonic()

    def missing(self, click: Click) -> Stalled:
        with self._browser.acting("read the page"):
            count, top = self.matches(click).count(), self._menu.or_(self.dialogs).last
            offered = (top if top.count() else self._browser.page.locator("body")).aria_snapshot()
        keys = "clicks" if self._dsh.plugin.settings.clicks else "labels and selectors.dialog, or give clicks"
        return Stalled(f"{count or 'No'} controls match {click}. Correct the plugin's {keys}.", offered)

    def _filled(self, text: str) -> str:
        for name, value in ("{row}", row_selector(self._id)), ("{id}", self._id), ("{title}", self.title):
            text = text.replace(name, value)
        return text
