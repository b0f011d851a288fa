"""A client for the gateway's WebSocket protocol, the one that OpenClaw's own front ends speak."""

import json
import socket
import time
import uuid
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import websocket

from ... import Stalled
from ...tools import waiting

Json = dict[str, Any]
_HELLO = {
    "minProtocol": 4,
    "maxProtocol": 4,
    "role": "operator",
    "scopes": ["operator.admin"],
    "client": {"id": "cli", "mode": "cli", "version": "0", "platform": "linux"},
}


class Refused(Stalled):
    """The gateway answered a request with an error."""

    def __init__(self, method: str, error: Json) -> None:
        self.code, self.message = str(error.get("code")), str(error.get("message"))
        super().__init__(f"OpenClaw's gateway refused {method}: {self.message} ({self.code}).")


@dataclass(frozen=True)
class Client:
    """Each call has a connection of its own, so none is left idle through a pause or a restart."""

    port: int
    token: str
    timeout: float

    def call(self, method: str, **params: object) -> Json:
        deadline = time.monotonic() + self.timeout
        try:
            # With a socket of our own, a proxy named in the user's environment is not asked.
            with waiting(), socket.create_connection(("127.0.0.1", self.port), self.timeout) as stream:
                url = f"ws://127.0.0.1:{self.port}"
                with closing(
                    websocket.create_connection(
                        url, self.timeout, socket=stream, suppress_origin=True, skip_utf8_validation=True
                    )
                ) as link:
                    link.recv()  # A challenge, which a token on loopback need not answer.
                    _exchange(link, "connect", {**_HELLO, "auth": {"token": self.token}}, deadline)
                    return _exchange(link, method, params, deadline)
        except (OSError, ValueError, websocket.WebSocketException) as error:
            raise Stalled(f"OpenClaw's gateway did not answer {method}: {error}.") from None


def _exchange(link: websocket.WebSocket, method: str, params: Json, deadline: float) -> Json:
    request_id = uuid.uuid4().hex
    link.send(json.dumps({"type": "req", "id": request_id, "method": method, "params": params}))
    # Events keep arriving, so the socket's own timeout might never run out.
    while time.monotonic() < deadline:
        if not (text := link.recv()):
            raise ConnectionError("it closed the connection")
        frame = json.loads(text)
        if frame.get("type") == "res" and frame.get("id") == request_id:
            if not frame.get("ok"):
                raise Refused(method, frame.get("error", {}))
            return dict(frame.get("payload", {}))
    raise TimeoutError("the time ran out. If it is only slow, raise --timeout")
