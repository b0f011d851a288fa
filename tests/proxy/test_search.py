"""Every place where text can pass a real mitmdump, with as many markers as a run has."""

import base64
import gzip
import json
import queue
import random
import socket
import string
import threading
import zlib
from contextlib import contextmanager

import brotli
import pytest
import websocket
import zstandard
from websockets.sync.server import serve

from wipecheck.host.proxy import Proxy, ProxySettings
from wipecheck.model.body import MAX_BODY

_random = random.Random(0)
MARKERS = ["".join(_random.choices(string.ascii_lowercase + string.digits, k=20)) for _ in range(2000)]
MARKER, OTHER = MARKERS[:2]
TEXT = f"{'some words, ' * 20}{MARKER}{' and more' * 20}".encode()
PERCENT = "".join(f"%{byte:02X}" for byte in MARKER.encode())
POST, OK = "POST / HTTP/1.1\r\nHost: h", "HTTP/1.1 200 OK"
JSON_OK, EVENTS_OK = f"{OK}\r\nContent-Type: application/json", f"{OK}\r\nContent-Type: text/event-stream"
CODECS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


def whole(head, body=b""):
    return f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def chunks(body):
    pieces = [body[start : start + 7] for start in range(0, len(body), 7)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def unended(head, body):
    return f"{head}\r\nTransfer-Encoding: chunked\r\n\r\n".encode() + chunks(body)


def chunked(head, body, trailer=""):
    return unended(head, body) + f"0\r\n{trailer}\r\n".encode()


def encoded(name, body):
    return lambda head: chunked(f"{head}\r\nContent-Encoding: {name}", body)


def nested(times):
    return gzip.compress(nested(times - 1)) if times else TEXT


@contextmanager
def proxy_for(port, folder):
    proxy = Proxy(f"http://127.0.0.1:{port}", ProxySettings("/delete"), folder=folder, environment={})
    proxy.configure(markers=MARKERS)
    proxy.ended = queue.Queue()
    proxy.listeners.append(lambda exchange: exchange.ended and proxy.ended.put(exchange))
    try:
        yield proxy
    finally:
        proxy.stop()


@pytest.fixture(scope="module")
def service():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


@pytest.fixture(scope="module")
def proxy(service, tmp_path_factory):
    with proxy_for(service.getsockname()[1], tmp_path_factory.mktemp("proxy") / "certificates") as started:
        yield started


@contextmanager
def connected(proxy, service, request):
    """The client's and the service's end, once the request has reached the service."""
    with socket.create_connection(("127.0.0.1", int(proxy.url.rpartition(":")[2])), timeout=60) as client:
        client.sendall(request)
        with service.accept()[0] as server:
            assert server.recv(2**16)
            yield client, server


def read_until(client, ending):
    received = b""
    while not received.endswith(ending):
        more = client.recv(2**16)
        assert more
        received += more


@pytest.fixture
def exchange(proxy, service):
    def play(request, reply):
        with connected(proxy, service, request) as (_, server):
            server.sendall(reply)
            return proxy.ended.get(timeout=60)

    return play


@pytest.fixture(params=["request", "whole reply", "streamed reply"])
def send(request, exchange):
    """Sends a message one way, and gives the markers of that side and what was not read."""

    def play(message):
        if request.param == "request":
            seen = exchange(message(POST), whole(OK))
            assert seen.reply_markers == []
            return seen.request_markers, seen.unread
        seen = exchange(whole(POST), message(JSON_OK if request.param == "whole reply" else EVENTS_OK))
        assert (seen.request_markers, seen.status) == ([], 200)
        return seen.reply_markers, seen.unread

    return play


PLACES = {
    "header": lambda head: whole(f"{head}\r\nX-Note: {MARKER}"),
    "header name": lambda head: whole(f"{head}\r\n{MARKER.upper()}: 1"),
    "cookie": lambda head: whole(f"{head}\r\nCookie: a={base64.b64encode(TEXT).decode()}"),
    "trailer": lambda head: chunked(head, b"body", f"X-Note: {MARKER}\r\n"),
    "chunks": lambda head: chunked(head, TEXT),
    "form": lambda head: whole(head, f"a={PERCENT}".encode()),
    "base64": lambda head: chunked(head, base64.b64encode(TEXT)),
    "escapes": lambda head: chunked(head, "".join(f"\\u{ord(each):04x}" for each in MARKER).encode()),
    "embedded gzip": lambda head: chunked(head, b'{"a": "%s"}' % base64.b64encode(gzip.compress(TEXT))),
    "two encodings": encoded("gzip, br", brotli.compress(gzip.compress(TEXT))),
    **{name: encoded(name, compress(TEXT)) for name, compress in CODECS.items()},
}


@pytest.mark.parametrize("place", PLACES)
def test_a_marker_is_found(send, place):
    assert send(PLACES[place]) == ([MARKER], "")


def test_other_text_is_neither_found_nor_unread(send):
    assert send(encoded("gzip", gzip.compress(TEXT.replace(MARKER.encode(), MARKER[1:].encode())))) == (
        [],
        "",
    )


@pytest.mark.parametrize("target", [f"/{MARKER}", f"/{PERCENT}", f"/?q={MARKER}", f"/?q={PERCENT}"])
def test_a_marker_is_found_in_the_path_and_the_query(exchange, target):
    assert exchange(whole(f"GET {target} HTTP/1.1\r\nHost: h"), whole(OK)).request_markers == [MARKER]


@pytest.mark.parametrize(
    ("message", "markers", "reason"),
    [
        (encoded("compress", TEXT), [MARKER], "encoding is none of"),
        (encoded("gzip", TEXT), [MARKER], "not valid gzip"),
        (encoded("br", brotli.compress(b"some words")[:-1]), [], "not valid br"),
        (encoded("zstd", zstandard.compress(bytes(MAX_BODY + 1))), [], "larger than 64 MiB"),
        (lambda head: whole(head, b"\x04\x22\x4d\x18 and so on"), [], "LZ4 is not supported"),
        (lambda head: whole(head, nested(20)), None, "layers deep"),
    ],
)
def test_what_cannot_be_searched_is_said(send, message, markers, reason):
    found, unread = send(message)
    assert reason in unread
    assert markers is None or found == markers


def test_a_marker_is_found_across_the_events_of_a_stream(exchange):
    deltas = [{"id": "a", "choices": [{"delta": {"content": MARKER[at : at + 4]}}]} for at in range(0, 20, 4)]
    events = "".join(f"data: {json.dumps(delta)}\r\n\r\n" for delta in deltas)
    assert exchange(whole(POST), chunked(EVENTS_OK, events.encode())).reply_markers == [MARKER]


@pytest.mark.parametrize("look_while_open", [True, False])
def test_a_compressed_stream_that_never_ends_is_searched(proxy, service, look_while_open):
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS + 16)
    body = packer.compress(TEXT) + packer.flush(zlib.Z_SYNC_FLUSH)
    with connected(proxy, service, whole(POST)) as (client, server):
        server.sendall(unended(f"{EVENTS_OK}\r\nContent-Encoding: gzip", body))
        read_until(client, chunks(body)[-20:])
        if look_while_open:
            seen = proxy.current()[-1]
            assert (seen.reply_markers, seen.unread, seen.ended) == ([MARKER], "", False)
    seen = proxy.ended.get(timeout=60)
    assert (seen.reply_markers, seen.unread) == ([MARKER], "")


@pytest.mark.slow
def test_a_stream_past_the_limit_is_passed_on_and_unread(proxy, service):
    with connected(proxy, service, whole(POST)) as (client, server):
        reply = whole(EVENTS_OK, b" " * (MAX_BODY + 2**20) + b"the end")
        threading.Thread(target=server.sendall, args=(reply,)).start()
        with client.makefile("rb") as received:
            assert received.read(len(reply)) == reply
    assert "larger than 64 MiB" in proxy.ended.get(timeout=60).unread


def test_a_switch_to_an_unknown_protocol_is_unread(exchange):
    upgrade = "Connection: Upgrade\r\nUpgrade: other"
    seen = exchange(whole(f"{POST}\r\n{upgrade}"), f"HTTP/1.1 101 Switching\r\n{upgrade}\r\n\r\n".encode())
    assert "other than WebSocket" in seen.unread


@pytest.mark.slow
def test_each_websocket_message_with_a_marker_is_an_exchange(tmp_path):
    def answer(connection):
        for message in connection:
            connection.send(gzip.compress(OTHER.encode() * 9) if message == "tell" else "ok")

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with proxy_for(server.socket.getsockname()[1], tmp_path / "certificates") as proxy:
            address = ("127.0.0.1", int(proxy.url.rpartition(":")[2]))
            client = websocket.create_connection("ws://h/live", socket=socket.create_connection(address, 60))
            halves = [json.dumps({"delta": half}) for half in (MARKER[:9], MARKER[9:])]
            for message in [MARKER, "nothing", "tell", *halves]:
                client.send(message)
                client.recv()
            client.close(reason=OTHER.encode())
            seen = [proxy.ended.get(timeout=60) for _ in range(5)]
    assert [(each.method, each.path, each.request_markers, each.reply_markers) for each in seen] == [
        ("GET", "/live", [], []),
        ("WEBSOCKET", "/live", [MARKER], []),
        ("WEBSOCKET", "/live", [], [OTHER]),
        ("WEBSOCKET", "/live", [MARKER], []),
        ("WEBSOCKET", "/live", [OTHER], []),
    ]
