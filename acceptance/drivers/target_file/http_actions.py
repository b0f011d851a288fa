"""List, resume and delete by a request to the service. docs/http-actions.md is the reference."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote

import httpx

from ...core.errors import NotResumed, Stalled, UsageError
from ...core.events import Answer
from ...core.text import one_line, shortened
from ...host.waiting import waiting
from ...model.dialect import fill
from .schema import DeleteTable, RequestAction
from .values import ScreenText

if TYPE_CHECKING:
    from .service import TargetFileService
    from .target import TargetFile

ABSENT = (404, 410)
_BUSY = (409, 423)


def with_values(path: str, values: Mapping[str, str]) -> str:
    """Each value stays one segment or one query value. A bare `..` would be resolved on the way."""
    quoted = {name: re.sub(r"^\.(?=\.?$)", "%2E", quote(text, safe="")) for name, text in values.items()}
    return str(fill(path, quoted))


class HttpActions:
    """Requests go through the proxy, so that their replies are searched like any other."""

    def __init__(self, target: "TargetFile", service: "TargetFileService") -> None:
        self._target, self._service = target, service

    def preflight(self) -> None:
        declared, options = self._target.declared, self._target.options
        ways = list(declared.delete.values())
        actions = [declared.sessions.listing, declared.sessions.resume, *ways]
        if options.service and any(action and action.request for action in actions):
            raise UsageError("A request goes only to a service that the run starts. Leave out --service.")
        if options.faults and ways[0].request:
            raise UsageError("--faults tests the product's own client. Put a way without a request first.")

    def listing(self, action: RequestAction) -> str:
        reply = self._send(action)
        if not reply.is_success:
            raise Stalled(f"sessions.list was answered with {_summary(reply)}")
        with suppress(ValueError, RecursionError):
            # A writer of JSON may escape any character of an id.
            return "\n".join(_texts(reply.json()))
        return reply.text

    def resume(self, action: RequestAction, id: str) -> None:
        """Returns where the service has the session."""
        reply = self._send(action, id=id)
        if self._is_unknown(reply):
            raise NotResumed(_summary(reply))
        if not reply.is_success:
            raise Stalled(f"sessions.resume was answered with {_summary(reply)}")

    def delete(self, way: DeleteTable, id: str) -> Answer:
        self._service.claim_next_delete(id)
        reply = self._send(way, id=id)
        text, unknown = _summary(reply), self._is_unknown(reply)
        if reply.is_server_error or _says(reply, way.failed):
            return Answer(kind="undecided", text=text)
        if unknown or reply.status_code in _BUSY or _says(reply, way.refused):
            return Answer(kind="refused", text=text, not_found=unknown)
        confirmed = reply.status_code == self._service.declared.success
        done = confirmed and (not way.deleted or _says(reply, way.deleted))
        return Answer(kind="deleted" if done else "undecided", text=text)

    def _is_unknown(self, reply: httpx.Response) -> bool:
        """The words count only in an error, since a success may hold the session's own text."""
        worded = reply.is_client_error and _says(reply, self._target.declared.sessions.not_found)
        return worded or reply.status_code in ABSENT

    def _send(self, action: RequestAction, **values: str) -> httpx.Response:
        assert action.request
        assert not self._service.is_remote
        (method, path), values = action.request.split(), self._target.program.places | values
        try:
            with waiting():
                return httpx.request(
                    method,
                    self._service.proxy.url + with_values(path, values),
                    json=fill(action.body, values),
                    headers=self._service.headers,
                    timeout=self._target.run.timeout,
                    trust_env=False,
                )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Stalled(f"{action.request} got no reply: {error}") from None


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, dict | list | tuple):
        for part in data.items() if isinstance(data, dict) else data:
            yield from _texts(part)
    else:
        yield str(data)


def _says(reply: httpx.Response, text: ScreenText | None) -> bool:
    return bool(text and text.matches(reply.text))


def _summary(reply: httpx.Response) -> str:
    return f"{reply.status_code} {shortened(one_line(reply.text), 200) or reply.reason_phrase}"
