"""A real mitmdump in front of a small service."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
import pytest

from wipecheck.host.proxy import Proxy, ProxySettings

MARKER = "abcdefghijklmnopqrs1"
KEY = 'real"key'
RECEIPT = gzip.compress(json.dumps({"sid": "s1", "note": f"private {MARKER}"}).encode())


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/hang-up":
            return
        self.send_response(200)
        if self.path == "/stream":
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {MARKER[:7]}".encode())
            self.server.go_on.wait(60)
            self.wfile.write(f"{MARKER[7:]}\n\n".encode())
        else:
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(RECEIPT)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.bodies, server.go_on = [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return tmp_path_factory.mktemp("proxy") / "certificates"


@pytest.fixture(scope="module")
def proxy(service, certificates):
    settings = ProxySettings("/delete", fields=["sid"], headers=["X-Token"], swaps={"placeholder": KEY})
    started = Proxy(f"http://127.0.0.1:{service.server_port}", settings, folder=certificates, environment={})
    started.configure(markers=[MARKER])
    yield started
    started.stop()


@pytest.fixture
def client(proxy):
    with httpx.Client(base_url=proxy.url, trust_env=False, timeout=60) as opened:
        yield opened


def test_a_reply_passes_unchanged_and_only_ids_and_markers_are_recorded(proxy, client):
    borrowed = []
    proxy.header_listeners.append(borrowed.append)
    body, headers = {"sid": "s1", "message": f"private {MARKER}"}, {"X-Token": "secret-token"}
    with client.stream("POST", "/delete?vt=secret-query", json=body, headers=headers) as reply:
        assert b"".join(reply.iter_raw()) == RECEIPT
    exchange = proxy.current()[-1]
    assert (exchange.path, exchange.status, exchange.reply_shape) == ("/delete", 200, ["note", "sid"])
    assert exchange.request == exchange.reply == {"sid": "s1"}
    assert exchange.request_markers == exchange.reply_markers == [MARKER]
    assert "private" not in exchange.model_dump_json()
    assert "secret" not in exchange.model_dump_json()
    assert borrowed == [headers]


def test_a_stream_is_not_held_and_a_marker_is_seen_across_its_chunks(proxy, client, service):
    with client.stream("POST", "/stream", json={}) as reply:
        chunks = reply.iter_text()
        assert next(chunks) == f"data: {MARKER[:7]}"
        service.go_on.set()
        assert "".join(chunks) == f"{MARKER[7:]}\n\n"
    assert proxy.current()[-1].reply_markers == [MARKER]


def test_the_key_replaces_the_placeholder_only_where_that_is_a_whole_value(client, service):
    client.post("/chat", json={"apikey": "placeholder", "output": 'api_key = "placeholder"'})
    assert json.loads(service.bodies[-1]) == {"apikey": KEY, "output": 'api_key = "placeholder"'}


def test_it_never_answers_in_the_place_of_a_service_that_hung_up(proxy, client):
    with pytest.raises(httpx.TransportError):
        client.post("/hang-up", json={})
    assert proxy.current()[-1].status is None


def test_it_listens_on_loopback_alone_and_keeps_no_key_on_disk_or_its_command_line(proxy, certificates):
    port = int(proxy.url.rpartition(":")[2])
    (child,) = [
        child
        for child in psutil.Process().children(recursive=True)
        if child.status() != psutil.STATUS_ZOMBIE
        and any(c.laddr[1:] == (port,) for c in child.net_connections())
    ]
    assert [tuple(c.laddr) for c in child.net_connections() if c.status == "LISTEN"] == [("127.0.0.1", port)]
    assert KEY not in " ".join([*child.cmdline(), *child.environ().values()])
    assert not certificates.exists()


def test_a_second_proxy_shares_no_setting_and_no_fate_with_the_first(service, proxy, client, tmp_path):
    upstream, other_marker = f"http://127.0.0.1:{service.server_port}", "zulibakotemasip"
    other = Proxy(upstream, ProxySettings("/delete"), folder=tmp_path, environment={}, markers=[other_marker])
    body = {"text": f"{MARKER} {other_marker}"}
    try:
        httpx.post(f"{other.url}/delete", json=body, trust_env=False)
        assert [exchange.request_markers for exchange in other.current()] == [[other_marker]]
    finally:
        other.stop()
    with pytest.raises(httpx.ConnectError):
        httpx.get(other.url, trust_env=False)
    client.post("/delete", json=body)
    assert proxy.current()[-1].request_markers == [MARKER]
