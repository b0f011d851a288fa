"""Breaks one delete of one session, in the way that the harness has armed."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mitmproxy import http

from .summary import parse

_READ_ONLY = ("GET", "HEAD", "OPTIONS")
# A browser quietly resends a request whose connection drops. On contradictory headers it gives the page
# the same network error, and does not.
_UNREADABLE = [(b"Location", b"/lost"), (b"Location", b"/gone")]


@dataclass
class _Armed:
    number: int
    session_id: str
    fault: dict[str, Any]
    # Whether to pass on what is held.
    verdict: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class Injector:
    def __init__(self, tell: Callable[..., None]) -> None:
        self._tell = tell
        self.for_browser = False
        self._waiting: dict[int, _Armed] = {}
        self._taken: dict[str, _Armed] = {}

    def arm(self, number: int, session_id: str, fault: dict[str, Any]) -> None:
        self._waiting[number] = _Armed(number, session_id, fault)

    def disarm(self, number: int, forward: bool) -> None:
        self._waiting.pop(number, None)
        for armed in self._taken.values():
            if armed.number == number and not armed.verdict.done():
                armed.verdict.set_result(forward)

    async def request(self, flow: http.HTTPFlow) -> None:
        """Called for the delete route alone."""
        request = flow.request
        sent = request.path.encode() + (request.get_content(strict=False) or b"")
        armed = next((a for a in self._waiting.values() if a.session_id.encode() in sent), None)
        if armed is None or request.method in _READ_ONLY:
            return
        self._taken[flow.id] = self._waiting.pop(armed.number)
        fault = armed.fault
        if fault["action"] == "forge":
            # With a response set here, mitmproxy never contacts the service.
            body, headers = json.dumps(fault["body"]), {"Content-Type": "application/json"}
            flow.response = http.Response.make(fault["status"], body, headers)
            self._fired(flow, armed)
        elif fault["action"] in ("lose_request", "hold_request"):
            await self._withhold(flow, armed)

    async def response(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        if (armed := self._taken.get(flow.id)) is None:
            return
        status, fault = flow.response.status_code, armed.fault
        if fault["action"] in ("lose_reply", "hold_reply"):
            await self._withhold(flow, armed, status)
        elif fault["action"] == "edit" and status == 200:
            receipt = parse(flow.response.get_content(strict=False) or b"")
            if (changed := edited(receipt, **fault["edit"])) != receipt:
                flow.response.content = json.dumps(changed).encode()
                self._fired(flow, armed, status)

    async def _withhold(self, flow: http.HTTPFlow, armed: _Armed, status: int | None = None) -> None:
        self._fired(flow, armed, status)
        forward = armed.fault["action"].startswith("hold") and await armed.verdict
        if not forward and self.for_browser:
            flow.response, flow.metadata["lost"] = http.Response.make(502, b"", _UNREADABLE), True
        elif not forward and flow.killable:
            flow.kill()

    def _fired(self, flow: http.HTTPFlow, armed: _Armed, status: int | None = None) -> None:
        self._tell("fired", flow=flow.id, number=armed.number, service_status=status)


def edited(receipt: Any, how: str, key: str, value: Any) -> Any:
    """A copy with one change. A receipt that the change does not fit comes back as it is."""
    if not isinstance(receipt, dict):
        return receipt
    if how == "set":
        return {**receipt, key: value}
    if not isinstance(items := receipt.get(key), list):
        return receipt
    changes = {"append": [*items, value], "drop_last": items[:-1], "repeat_last": items + items[-1:]}
    return {**receipt, key: changes[how]}
