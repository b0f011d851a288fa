"""The host's own protocol, as its page speaks it."""

import json
import uuid
from collections.abc import Callable
from typing import Any

import httpx
from pydantic import AliasChoices, BaseModel, Field

from ... import Stalled
from ...tools import waiting

Json = dict[str, Any]


def new_session_id() -> str:
    return f"session-{uuid.uuid4()}"


class Rejected(Stalled):
    def __init__(self, method: str, error: Json) -> None:
        self.code = error.get("code")
        super().__init__(f"DSH refused {method} with {self.code}: {error.get('message')}")


class HungUp(Stalled):
    """The host took the connection, and closed it without a reply."""


class ListedSession(BaseModel):
    running: bool = False
    blank: bool = False
    # Set for forks and for sub-agents.
    parent: str | None = Field(default=None, validation_alias=AliasChoices("parentSessionId", "parent"))
    cwd: str = ""


class DshApi:
    def __init__(self, url: str, timeout: float, screen: Callable[[], str]) -> None:
        # No connection is kept, since the host closes idle ones just as they are reused.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._client = httpx.Client(base_url=url, timeout=timeout, trust_env=False, limits=limits)
        self._screen = screen

    def close(self) -> None:
        self._client.close()

    def log_in(self, token: str, url: str = "") -> dict[str, str]:
        """Returns the cookie, which is good for that one address."""
        reply = self.request("GET", f"{url}/", params={"token": token})
        if not reply.cookies:
            raise Stalled(f"DSH answered its own login address with {reply.status_code} and no cookie.")
        return dict(reply.cookies)

    def request(self, method: str, path: str, *, cookie: bool = True, **content: Any) -> httpx.Response:
        request = self._client.build_request(method, path, **content)
        if not cookie:
            request.headers.pop("cookie", None)
        try:
            with waiting():
                return self._client.send(request)
        except httpx.HTTPError as error:
            hung_up = isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError)
            raise (HungUp if hung_up else Stalled)(
                f"DSH did not answer {method} {path}: {error}.", self._screen()
            ) from None

    def call(self, method: str, **request: Any) -> Json:
        arguments = {"_request" if method == "session/list" else "request": request}
        body = {"type": "client-request", "rpcId": str(uuid.uuid4()), "method": method}
        reply = self.request("POST", f"/api/{method}", json={**body, "payload": {"args": arguments}})
        return self._value(method, self._json(reply).get("result", {}))

    def sessions(self) -> dict[str, ListedSession]:
        return {item["sessionId"]: ListedSession(**item) for item in self.call("session/list")["items"]}

    def projections(self, session_id: str) -> Json:
        """Empty for a session that the host cannot read."""
        return self.call("session/projections", sessionId=session_id)

    def title(self, session_id: str) -> str:
        return str(self.projections(session_id).get("values", {}).get("title") or "")

    def transcript(self, session_id: str) -> str:
        """Its events as one text. Raises `Rejected` if the host has no such session."""
        address = {"kind": "session", "sessionId": session_id}
        last = self.projections(session_id).get("asOfSeq", 0)
        return json.dumps(self.call("session/page", address=address, throughSeq=last))

    def upload(self, session_id: str, name: str, content: bytes) -> str:
        query, headers = {"sessionId": session_id, "name": name}, {"content-type": "application/octet-stream"}
        path = "/api/session/uploadFileBinary"
        reply = self.request("POST", path, params=query, headers=headers, content=content)
        return str(self._value("an upload", self._json(reply))["receiptId"])

    def probe(self, action: str, session_id: str) -> None:
        """One of the actions in probe/index.js."""
        reply = self.request("POST", f"/wipecheck-probe.{action}", params={"id": session_id})
        if not reply.is_success:
            raise Stalled(f"This DSH could not be put into the state '{action}'.", self._screen())

    def _json(self, reply: httpx.Response) -> Json:
        try:
            return dict(reply.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError):
            raise Stalled(
                f"DSH answered {reply.url.path} with {reply.status_code}.", self._screen()
            ) from None

    def _value(self, method: str, result: Json) -> Json:
        if not result.get("ok"):
            raise Rejected(method, result.get("error", {}))
        return result.get("value") or {}
