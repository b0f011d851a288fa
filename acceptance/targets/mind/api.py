"""The harness's own requests to Mind's service. They go straight to it, with headers seen at the proxy."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx

from wipecheck.proxy.summary import kept_fields, parse, summarize_reply

from ... import Stalled
from ...cases import Exchange
from ...tools import Host, waiting
from .protocol import DELETE_ROUTE, RECORDED_FIELDS, TOKEN_HEADER

# A token is good for 300 s.
TOKEN_SECONDS = 240


@dataclass(frozen=True)
class ServiceReply:
    exchange: Exchange
    # The whole JSON body, which can hold text and so stays out of the evidence.
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> int | None:
        return self.exchange.status

    @property
    def code(self) -> str:
        details = self.exchange.reply.get("details")
        return str(details.get("code", "")) if isinstance(details, dict) else ""

    @property
    def faults_the_request(self) -> bool:
        """The service objected to the request's form or its token, and so never got to the question."""
        return self.status in (400, 401, 422) or self.code.startswith("authentication_")

    def __str__(self) -> str:
        return f"{self.status} {self.code}".strip() if self.status else "no reply"


class Api:
    def __init__(self, run: Host, url: str, fetch_token: Callable[[], None]) -> None:
        self.url = url
        self.routes: set[str] = set()
        self._run = run
        self._fetch_token = fetch_token
        self._headers: dict[str, str] = {}
        self._borrowed_at = 0.0
        # Loading the certificate authorities is slow, and plain HTTP has no use for them.
        client = httpx.Client(
            base_url=url, timeout=run.timeout, trust_env=False, verify=url.startswith("https")
        )
        self._client = run.resources.enter_context(client)

    @property
    def has_fresh_token(self) -> bool:
        return time.time() - self._borrowed_at < TOKEN_SECONDS

    def borrow(self, headers: dict[str, str]) -> None:
        if token := headers.get(TOKEN_HEADER):
            self._run.secrets.add(token, "a service token")
            self._headers, self._borrowed_at = headers, time.time()

    def describe(self) -> dict[str, str]:
        """The service's version, once it has shown that it is one of Mind's."""
        try:
            response = self._client.get("/openapi.json", timeout=min(self._run.timeout, 20))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Stalled(
                f"The service at {self.url} is unreachable ({error}). Start it, or use --service."
            ) from None
        try:
            document = response.json()
            version, self.routes = str(document["info"]["version"]), set(document["paths"])
        except (ValueError, KeyError, TypeError):
            version = ""
        if not version or DELETE_ROUTE not in self.routes:
            raise Stalled(
                f"{self.url}/openapi.json (status {response.status_code}) does not describe {DELETE_ROUTE}, "
                "so this is not a Mind service that can delete. Check the address."
            )
        return {"service_version": version, "openapi_sha256": hashlib.sha256(response.content).hexdigest()}

    def call(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        body: dict[str, Any] | None = None,
    ) -> ServiceReply:
        if not self.has_fresh_token:
            self._fetch_token()
        reply = self._send(method, path, query, body)
        if reply.code.startswith("authentication_"):
            self._borrowed_at = 0.0
            self._fetch_token()
            reply = self._send(method, path, query, body)
        return reply

    def _send(
        self, method: str, path: str, query: dict[str, Any] | None, body: dict[str, Any] | None
    ) -> ServiceReply:
        request = kept_fields(query, RECORDED_FIELDS) | kept_fields(body, RECORDED_FIELDS)
        exchange = Exchange(sender="harness", method=method, path=path, request=request, ended=True)
        try:
            with waiting():
                response = self._client.request(method, path, params=query, json=body, headers=self._headers)
        except httpx.HTTPError:
            return ServiceReply(self._run.record(exchange))
        summary = summarize_reply(response.content, RECORDED_FIELDS, is_receipt=path == DELETE_ROUTE)
        markers = sorted(self._run.markers_in(response.content))
        exchange = exchange.model_copy(
            update={"status": response.status_code, "reply_markers": markers, **summary}
        )
        data = parse(response.content)
        return ServiceReply(self._run.record(exchange), data if isinstance(data, dict) else {})
