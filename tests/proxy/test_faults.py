"""Fault injection, with a real mitmdump in front of a small service of the test's own."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from wipecheck.core.errors import Stalled
from wipecheck.core.injection import HELD_REPLY, HELD_REQUEST, LOST_REPLY, LOST_REQUEST, Edit, ProxyFault
from wipecheck.core.manifest import Session
from wipecheck.host.proxy import Proxy, ProxySettings
from wipecheck.host.waiting import wait_until

OURS = Session(role="probe", name="ours", ids=["sid_ours"])
RECEIPT = {"sid": "sid_ours", "targets": ["a", "b"]}
BUSY = ProxyFault("busy", "forge", 409, {"details": {"code": "session_busy"}})


class Wire:
    def __init__(self, folder):
        self.received = received = []

        class Service(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                received.append(body["sid"])
                self.send_response(body["status"])
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(RECEIPT).encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        upstream = f"http://127.0.0.1:{self.server.server_port}"
        self.proxy = Proxy(upstream, ProxySettings("/delete", ["sid"]), folder=folder, environment={})

    def send(self, sid="sid_ours", method="POST", path="/delete", status=200):
        """The reply, or None where the connection was closed without one."""
        try:
            body, url = {"sid": sid, "status": status}, self.proxy.url + path
            return httpx.request(method, url, json=body, timeout=60, trust_env=False, verify=False)
        except httpx.TransportError:
            return None


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    wire = Wire(tmp_path_factory.mktemp("proxy") / "certificates")
    yield wire
    wire.proxy.stop()
    wire.server.shutdown()
    wire.server.server_close()


@pytest.fixture
def wire(started):
    started.received.clear()
    return started


@pytest.mark.parametrize(
    ("fault", "received", "service_status"), [(LOST_REQUEST, [], None), (LOST_REPLY, ["sid_ours"], 200)]
)
def test_a_loss_closes_the_connection_without_an_answer(wire, fault, received, service_status):
    with wire.proxy.inject(fault, OURS) as injection:
        assert wire.send() is None
    wait_until(lambda: injection.exchange.ended, "the exchange to end", 30)
    assert (wire.received, injection.service_status) == (received, service_status)
    assert (injection.exchange.injected, injection.exchange.status) == (fault.name, None)


def test_a_request_with_a_forged_answer_is_never_forwarded(wire):
    with wire.proxy.inject(BUSY, OURS) as injection:
        reply = wire.send()
    assert (reply.status_code, reply.json(), wire.received) == (409, BUSY.body, [])
    assert (injection.exchange.injected, injection.exchange.status) == ("busy", 409)


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (Edit("set", "sid", "sid_other"), {"sid": "sid_other"}),
        (Edit("set", "ok", True), {"ok": True}),
        (Edit("append", "targets", "c"), {"targets": ["a", "b", "c"]}),
        (Edit("drop_last", "targets"), {"targets": ["a"]}),
        (Edit("repeat_last", "targets"), {"targets": ["a", "b", "b"]}),
    ],
)
def test_a_bad_receipt_is_the_real_one_with_one_change(wire, edit, change):
    with wire.proxy.inject(ProxyFault("bad", "edit", edit=edit), OURS) as injection:
        assert wire.send().json() == RECEIPT | change
    assert (injection.fired, wire.received) == (True, ["sid_ours"])


@pytest.mark.parametrize(
    ("edit", "status"),
    [(Edit("drop_last", "absent"), 200), (Edit("set", "sid", "sid_ours"), 200), (Edit("set", "ok", 1), 409)],
)
def test_an_edit_that_changes_no_receipt_has_not_fired(wire, edit, status):
    with wire.proxy.inject(ProxyFault("bad", "edit", edit=edit), OURS) as injection:
        assert wire.send(status=status).json() == RECEIPT
    assert not injection.fired


@pytest.mark.parametrize(("fault", "meanwhile"), [(HELD_REQUEST, []), (HELD_REPLY, ["sid_ours"])])
@pytest.mark.parametrize("released", [True, False])
def test_what_is_held_goes_on_only_when_released(wire, fault, meanwhile, released):
    with ThreadPoolExecutor() as pool:
        with wire.proxy.inject(fault, OURS) as injection:
            reply = pool.submit(wire.send)
            wait_until(lambda: injection.fired, "the hold", 30)
            assert wire.send("sid_other").status_code == 200
            assert (reply.done(), wire.received) == (False, [*meanwhile, "sid_other"])
            if released:
                injection.release()
        assert (reply.result() is not None) == released
    assert ("sid_ours" in wire.received) == (released or fault is HELD_REPLY)


def test_a_fault_strikes_one_delete_of_its_own_session(wire):
    with wire.proxy.inject(BUSY, OURS):
        replies = [wire.send("sid_other"), wire.send(path="/chat"), wire.send(method="GET")]
        replies += [wire.send(), wire.send()]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 409, 200]
    assert [exchange.injected for exchange in wire.proxy.current()[-5:]] == ["", "", "", "busy", ""]


def test_a_fault_that_never_fired_does_not_outlive_its_block(wire):
    with wire.proxy.inject(BUSY, OURS) as injection:
        pass
    assert (wire.send().status_code, injection.fired) == (200, False)


def test_no_fault_is_armed_for_a_session_without_an_id(wire):
    with (
        pytest.raises(Stalled, match="has no id"),
        wire.proxy.inject(BUSY, Session(role="probe", name="new")),
    ):
        pass
