"""The client's handling of a gateway that misbehaves. The real gateway is in test_openclaw.py."""

import base64
import hashlib
import json
import re
import socket
import threading
from contextlib import suppress

import pytest
from websocket import ABNF

from wipecheck.core.errors import Stalled
from wipecheck.targets.openclaw.rpc import Client, Refused

EVENT = {"type": "event", "event": "tick"}


def serve(listener, answer):
    connection, _ = listener.accept()

    def send(frame):
        connection.sendall(
            ABNF(1, opcode=ABNF.OPCODE_TEXT, mask_value=0, data=json.dumps(frame).encode()).format()
        )

    def request_id():
        raw = connection.recv(65536)
        start = 4 if raw[1] & 127 == 126 else 2
        return json.loads(ABNF.mask(raw[start : start + 4], raw[start + 4 :]))["id"]

    with connection, suppress(OSError):
        key = re.search(rb"Sec-WebSocket-Key: (\S+)", connection.recv(65536))[1]
        accept = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
        head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        connection.sendall(head + b"Sec-WebSocket-Accept: " + accept + b"\r\n\r\n")
        send(EVENT)
        send({"type": "res", "id": request_id(), "ok": True})
        for frame in answer(request_id()):
            send(frame)


def call(answer, timeout=60):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener, answer), daemon=True).start()
        return Client(listener.getsockname()[1], "token", timeout).call("sessions.delete", key="k")


def test_events_and_other_replies_are_passed_over_and_no_proxy_is_asked(monkeypatch):
    monkeypatch.setenv("http_proxy", "not a proxy")
    reply = {"type": "res", "ok": True, "payload": {"deleted": True}}
    assert call(lambda id: [EVENT, {**reply, "id": "other", "payload": {}}, {**reply, "id": id}]) == {
        "deleted": True
    }


def test_an_error_is_a_refusal_with_its_code():
    error = {"code": "INVALID_REQUEST", "message": "No session found: k"}
    with pytest.raises(Refused, match=r"sessions.delete: No session found: k \(INVALID_REQUEST\)"):
        call(lambda id: [{"type": "res", "id": id, "ok": False, "error": error}])


@pytest.mark.parametrize("frames", [[], iter(lambda: EVENT, None)], ids=["hangs up", "only events"])
def test_no_reply_is_a_stall_and_no_refusal(frames):
    with pytest.raises(Stalled, match=r"did not answer sessions\.delete") as stall:
        call(lambda id: frames, timeout=0.5)
    assert not isinstance(stall.value, Refused)
