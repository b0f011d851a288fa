"""What a delete does to the page that it was made in: to the row, the main view and local storage."""

from typing import TYPE_CHECKING, Literal

from ...core.events import Event
from ...core.manifest import Session
from .api import Summary
from .stores import ARCHIVE_MARK

if TYPE_CHECKING:
    from .target import Dsh

View = Literal[
    "an ordinary session", "a blank session", "a new blank session", "no session", "an unfit session"
]


class PageChanged(Event):
    """Right after the open session was deleted, with no reload. `keys` are those that name it."""

    session: str
    row_stayed: bool
    was_last: bool
    view: View
    had_draft: bool
    keys_left: list[str]


class Aftermath:
    """Make it before the delete, while the session is open."""

    def __init__(self, dsh: "Dsh", session: Session) -> None:
        self._dsh = dsh
        self._session = session
        self._ids = [member.id for member in dsh.run.manifest.family(session.name) if member.ids]
        self._before = dsh.api.sessions()
        self._archived = dsh.stores.registry().get(ARCHIVE_MARK, [])
        draft = session.markers.get("draft")
        self._had_draft = bool(draft and draft in str(dsh.page.browser.storage()))

    def record(self) -> None:
        page = self._dsh.page

        def done() -> bool:
            rows = page.rows()
            return self._session.id not in rows and any(rows.values()) and not self._keys()

        page.browser.allow(done)
        changed = PageChanged(
            session=self._session.name,
            row_stayed=self._session.id in page.rows(),
            was_last=not any(self._fit(summary) and not summary.blank for summary in self._before.values()),
            view=self._view(),
            had_draft=self._had_draft,
            keys_left=self._keys(),
        )
        self._dsh.run.record(changed)

    def _keys(self) -> list[str]:
        return sorted(key for key in self._dsh.page.browser.storage() if any(id in key for id in self._ids))

    def _fit(self, summary: Summary) -> bool:
        return not summary.parent and summary.id not in (*self._ids, *self._archived)

    def _view(self) -> View:
        summary = self._dsh.api.sessions().get(self._dsh.page.selected() or "")
        if summary is None:
            return "no session"
        if not self._fit(summary) or summary.cwd != str(self._dsh.run.sandbox.workspace):
            return "an unfit session"
        if summary.blank:
            return "a blank session" if summary.id in self._before else "a new blank session"
        return "an ordinary session"
