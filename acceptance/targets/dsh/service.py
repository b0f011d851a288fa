"""The plugin's routes and the host's memory, as the service that the page asks to delete."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import httpx
from pydantic import BaseModel

from ... import Answer, DeleteCall, ProxySettings, Receipt, Service, Session, Stalled, TurnState, Unsupported

if TYPE_CHECKING:
    from .target import Dsh

_FIXED_FIELDS = ("stopActivity", "deleted", "warnings", "stillLive", "deferred")
_ERROR_WORD = re.compile(r"[\w.:-]{0,160}", re.ASCII)


class RouteReply(BaseModel):
    """No status means no reply."""

    status: int | None
    error: str = ""
    deleted: list[str] = []
    warnings: int = 0
    still_live: bool = False

    def __str__(self) -> str:
        return f"{self.status or 'nothing'} {self.error}".strip()

    def answer(self, refusal: int | None) -> Answer:
        if self.status == 200 and self.deleted:
            return Answer(kind="deleted", text="the plugin answered 200")
        return Answer(kind="refused" if self.status == refusal else "undecided", text=str(self))


class DeleteRequest(RouteReply):
    """One that the page sent, with its reply."""

    session_id: str
    stop_activity: bool = False
    ended: bool = True

    def call(self) -> DeleteCall:
        """The page names only the root. The plugin chooses the rest, and lists it in its reply."""
        faults = {
            "The reply does not list the session as deleted.": self.session_id not in self.deleted,
            "The reply carries a warning.": self.warnings,
            "The reply says that the host still holds the session.": self.still_live,
        }
        receipt = Receipt(status=self.status, malformed=[fault for fault, found in faults.items() if found])
        return DeleteCall(root=self.session_id, named=self.deleted, receipt=receipt)


class PluginService(Service):
    def __init__(self, dsh: "Dsh") -> None:
        self._dsh = dsh
        self._set_aside: set[int] = set()

    def start_proxy(self) -> None:
        settings = self._dsh.plugin.settings
        self._routes, self._fields = settings.routes, settings.fields
        self._watched = settings.claims("routes.delete")
        kept = [self._fields.session, self._fields.error, *_FIXED_FIELDS]
        watched = ProxySettings(delete_route=re.escape(self._routes.delete), fields=kept, for_browser=True)
        self.proxy = self._dsh.run.proxy(self._dsh.server.url, watched, keep_host=True)

    def require_route(self) -> None:
        """DSH answers 405 to a POST that nobody serves. This one has no login and names no session."""
        route = self._routes.delete
        if self._watched and self._dsh.api.request("POST", route, cookie=False, json={}).status_code == 405:
            raise Stalled(
                f"Nothing serves POST {route}. Correct routes.delete in the plugin's settings or, "
                "for a plugin of another design, describe its delete with clicks."
            )

    def delete_requests(self) -> list[DeleteRequest]:
        return [
            DeleteRequest(
                session_id=str(exchange.request.get(self._fields.session, "")),
                stop_activity=bool(exchange.request.get("stopActivity")),
                ended=exchange.ended,
                **self._read(exchange.status, exchange.reply).model_dump(),
            )
            for exchange in self.proxy.current()
            if self._watched and (exchange.method, exchange.path) == ("POST", self._routes.delete)
        ]

    def delete_calls(self) -> list[DeleteCall]:
        return [sent.call() for n, sent in enumerate(self.delete_requests()) if n not in self._set_aside]

    def set_aside(self, first: int) -> None:
        """The requests from this one on were refused, and are no part of the delete that follows."""
        self._set_aside.update(range(first, len(self.delete_requests())))

    def last_preview_status(self) -> int | None:
        previews = [exchange for exchange in self.proxy.current() if exchange.path == self._routes.preview]
        return previews[-1].status if previews else None

    def preview(self, session_id: str, *, cookie: bool = True) -> RouteReply:
        query = {self._fields.session: session_id}
        return self._reply(self._dsh.api.request("GET", self._routes.preview, cookie=cookie, params=query))

    def post_delete(self, session_id: str, *, cookie: bool = True, **more: str) -> RouteReply:
        body = {self._fields.session: session_id, **more}
        return self._reply(self._dsh.api.request("POST", self._routes.delete, cookie=cookie, json=body))

    def delete(self, session: Session) -> Answer:
        if not self._dsh.plugin.settings.claims("routes.preview"):
            raise Unsupported("Only the page knows how to ask for a delete.")
        return self.post_delete(session.id).answer(refusal=409)

    def turn_states(self, sessions: Sequence[Session]) -> list[TurnState]:
        """DSH knows turns only as parts of a session, so each session counts as one."""
        listed, states = self._dsh.api.sessions(), []
        for session in sessions:
            state = TurnState(session=session.name, turn=session.id, state="absent", status=200)
            if session.id in listed or self._dsh.api.projections(session.id):
                state.state = "active" if session.id in listed and listed[session.id].running else "ended"
            states.append(state)
        return states

    def _reply(self, response: httpx.Response) -> RouteReply:
        try:
            return self._read(response.status_code, dict(response.json()))
        except (ValueError, TypeError, RecursionError):
            return RouteReply(status=response.status_code)

    def _read(self, status: int | None, data: dict[str, Any]) -> RouteReply:
        error: Any = data
        for key in self._fields.error.split("."):
            error = error.get(key) if isinstance(error, dict) else None
        error = error if isinstance(error, str) else ""
        deleted, warnings = data.get("deleted"), data.get("warnings")
        return RouteReply(
            status=status,
            error=error if _ERROR_WORD.fullmatch(error) else "<text>",
            deleted=[str(id) for id in deleted] if isinstance(deleted, list) else [],
            warnings=len(warnings) if isinstance(warnings, list) else bool(warnings),
            still_live=bool(data.get("stillLive") or data.get("deferred")),
        )
