"""The plugin's routes and the host's memory, in the scenario's terms."""

import re
from collections.abc import Sequence
from typing import Any

import httpx
from pydantic import BaseModel

from wipecheck.proxy.summary import kept_fields, parse

from ...core.events import Answer, DeleteCall, Exchange, Receipt, TurnState
from ...core.manifest import Session
from ...drivers.base import Service
from ...host.host import Host
from ...host.proxy import ProxySettings
from ...run.look import require_in_sandbox
from .api import Api
from .plugin import Settings


class Reply(BaseModel):
    """What a route answered. No status means no reply."""

    status: int | None
    error: str = ""
    deleted: list[str] = []
    warnings: int = 0
    still_live: bool = False

    def __str__(self) -> str:
        return f"{self.status or 'nothing'} {self.error}".strip()


class Submission(BaseModel):
    """A delete request that the page sent."""

    session_id: str
    stop_activity: bool
    ended: bool
    reply: Reply


def proxy_settings(settings: Settings) -> ProxySettings:
    fields = [settings.fields.session, settings.fields.error]
    return ProxySettings(
        delete_route=re.escape(settings.routes.delete),
        fields=[*fields, "stopActivity", "deleted", "warnings", "stillLive", "deferred"],
        for_browser=True,
    )


class PluginService(Service):
    # Set when the target is prepared.
    run: Host
    api: Api
    settings: Settings

    def submissions(self) -> list[Submission]:
        wanted = ("POST", self.settings.routes.delete)
        return [self._submission(e) for e in self.proxy.current() if (e.method, e.path) == wanted]

    def last_preview_status(self) -> int | None:
        previews = [e for e in self.proxy.current() if e.path == self.settings.routes.preview]
        return previews[-1].status if previews else None

    def delete_calls(self) -> list[DeleteCall]:
        """The page names only the root. The plugin chooses the rest, and lists it in its reply."""
        return [
            DeleteCall(root=sent.session_id, named=sent.reply.deleted, receipt=_receipt(sent))
            for sent in self.submissions()
        ]

    def preview(self, session_id: str, *, cookie: bool = True) -> Reply:
        query = {self.settings.fields.session: session_id}
        return self._reply(self.api.request("GET", self.settings.routes.preview, cookie=cookie, params=query))

    def post_delete(self, session_id: str, *, cookie: bool = True, **more: str) -> Reply:
        body = {self.settings.fields.session: session_id, **more}
        return self._reply(self.api.request("POST", self.settings.routes.delete, cookie=cookie, json=body))

    def delete(self, session: Session) -> Answer:
        require_in_sandbox(self.run, session)
        return answer_to(self.post_delete(session.id), refusal=409)

    def turn_states(self, sessions: Sequence[Session]) -> list[TurnState]:
        """DSH knows turns only as parts of a session, so each session counts as one."""
        listed, states = self.api.sessions(), []
        for session in sessions:
            state = TurnState(session=session.name, turn=session.id, state="absent", status=200)
            if summary := listed.get(session.id):
                state.state = "active" if summary.running else "ended"
            elif self.api.projections(session.id):
                state.state = "ended"
            states.append(state)
        return states

    def _submission(self, exchange: Exchange) -> Submission:
        return Submission(
            session_id=str(exchange.request.get(self.settings.fields.session, "")),
            stop_activity=bool(exchange.request.get("stopActivity")),
            ended=exchange.ended,
            reply=read_reply(exchange.status, exchange.reply, self.settings),
        )

    def _reply(self, response: httpx.Response) -> Reply:
        data = kept_fields(parse(response.content), proxy_settings(self.settings).fields)
        return read_reply(response.status_code, data, self.settings)


def read_reply(status: int | None, data: dict[str, Any], settings: Settings) -> Reply:
    error: Any = data
    for key in settings.fields.error.split("."):
        error = error.get(key) if isinstance(error, dict) else None
    deleted, warnings = data.get("deleted"), data.get("warnings")
    return Reply(
        status=status,
        error=error if isinstance(error, str) else "",
        deleted=[str(id) for id in deleted] if isinstance(deleted, list) else [],
        warnings=len(warnings) if isinstance(warnings, list) else bool(warnings),
        still_live=bool(data.get("stillLive") or data.get("deferred")),
    )


def answer_to(reply: Reply, refusal: int) -> Answer:
    if reply.status == 200 and reply.deleted:
        return Answer(kind="deleted", text="the plugin answered 200")
    return Answer(kind="refused" if reply.status == refusal else "undecided", text=str(reply))


def _receipt(sent: Submission) -> Receipt:
    faults = {
        "The reply does not list the session as deleted.": sent.session_id not in sent.reply.deleted,
        "The reply carries a warning.": sent.reply.warnings,
        "The reply says that the host still holds the session.": sent.reply.still_live,
    }
    return Receipt(status=sent.reply.status, malformed=[fault for fault, found in faults.items() if found])
