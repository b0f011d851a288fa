import gzip
import json
import socket
import threading
import zlib

import brotli
import httpx
import pytest
import zstandard

from wipecheck.model.body import MAX_BODY
from wipecheck.model.dialect import Dialect, Tool
from wipecheck.model.script import Gate, Shell, Spawn, Turn
from wipecheck.model.server import ScriptedModel

DIALECT = Dialect(
    shell=Tool("sh", {"cmd": "{command}"}),
    spawn=Tool("spawn", {"task": "{prompt}"}),
    wait=Tool("wait", {"ids": ["{child}"]}),
    child_id=r"id=(\w+)",
    title='{"title": "{title}"}',
    not_a_prompt="^<context>",
)
TOOLS = [{"type": "function", "function": {"name": "sh"}}]


@pytest.fixture
def model():
    server = ScriptedModel(DIALECT)
    server.start()
    yield server
    server.stop()


def post(model, path, **request):
    return httpx.post(f"{model.url}/v1{path}", trust_env=False, timeout=60, **request)


def ask(model, *messages, tools=TOOLS):
    body = {"messages": [{"role": role, "content": text} for role, text in messages], "tools": tools}
    message = post(model, "/chat/completions", json=body).json()["choices"][0]["message"]
    call = message.get("tool_calls", [{}])[0].get("function")
    return (call["name"], json.loads(call["arguments"])) if call else message["content"]


def test_a_turn_is_played_one_tool_result_at_a_time(model):
    child = Turn(cue="childcue", reply="childreply")
    model.expect(Turn(cue="rootcue", reply="rootreply", steps=[Shell("echo {x}"), Spawn(child)]))
    history = [("user", "rootcue go")]
    assert ask(model, *history) == ("sh", {"cmd": "echo {x}"})
    assert ask(model, *history, ("tool", "")) == ("spawn", {"task": child.prompt})
    assert ask(model, *history, ("user", child.prompt)) == "childreply"
    history += [("tool", ""), ("tool", "id=a1")]
    assert ask(model, *history) == ("wait", {"ids": ["a1"]})
    assert (
        ask(model, *history, ("tool", ""), ("user", "<context> childcue"), ("user", "a notice"))
        == "rootreply"
    )


def test_a_reply_is_never_given_twice(model):
    model.expect(Turn(cue="cue", reply="once"))
    assert ask(model, ("user", "cue"), ("assistant", "once"), ("user", "a notice")) == "Noted."


def test_a_request_without_tools_gets_the_title_and_is_not_the_turn(model):
    model.expect(turn := Turn(cue="cue", reply="reply", title="thetitle"))
    assert ask(model, ("user", "Name this: cue"), tools=[]) == '{"title": "thetitle"}'
    assert model.requests_for(turn) == []


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "/responses",
            {"input": [{"role": "user", "content": [{"text": "cue"}]}], "tools": [{"name": "sh"}]},
        ),
        ("/chat/completions", {"messages": [{"role": "user", "content": "cue"}], "tools": TOOLS}),
    ],
)
def test_a_held_stream_opens_but_keeps_its_reply_back(model, path, body):
    model.expect(Turn(cue="cue", reply="heldreply", hold=(gate := Gate())))
    with httpx.stream(
        "POST", model.url + path, json={**body, "stream": True}, trust_env=False, timeout=60
    ) as reply:
        chunks = reply.iter_text()
        assert "heldreply" not in next(chunks)
        assert gate.reached.wait(60)
        gate.released.set()
        assert "heldreply" in "".join(chunks)


@pytest.mark.parametrize(("path", "status"), [("/embeddings", 404), ("/responses", 400)])
def test_a_request_that_it_cannot_answer_is_refused_but_still_recorded(model, path, status):
    assert post(model, path, content=b"deleted text").status_code == status
    assert model.received[0].body == "deleted text"


def test_a_wrong_key_is_refused(model):
    model.key, body = "right", {"input": "hello"}
    assert post(model, "/responses", json=body, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert post(model, "/responses", json=body, headers={"Authorization": "Bearer right"}).status_code == 200
    assert [(received.status, received.replied) for received in model.received] == [(401, False), (200, True)]


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("identity", bytes),
        ("GZIP", gzip.compress),
        ("deflate", zlib.compress),
        ("br", brotli.compress),
        ("zstd", zstandard.compress),
        ("gzip, zstd", lambda body: zstandard.compress(gzip.compress(body))),
    ],
)
def test_a_compressed_and_chunked_body_is_read(model, encoding, compress):
    model.expect(Turn(cue="cue", reply="thereply"))
    body = json.dumps({"input": "cue", "tools": [{"name": "sh"}]})
    sent = compress(body.encode())
    reply = post(
        model, "/responses", content=iter([sent[:9], sent[9:]]), headers={"Content-Encoding": encoding}
    )
    assert "thereply" in reply.text
    assert (model.received[0].body, model.received[0].headers["transfer-encoding"]) == (body, "chunked")


@pytest.mark.parametrize(
    ("encoding", "content", "status"),
    [
        ("compress", lambda: b"text", 415),
        ("gzip", lambda: b"text", 400),
        ("zstd", lambda: zstandard.compress(bytes(MAX_BODY + 1)), 413),
        ("identity", lambda: bytes(MAX_BODY + 1), 413),
    ],
)
def test_a_body_that_cannot_be_read_is_recorded_as_such(model, encoding, content, status):
    reply = post(model, "/responses", content=content(), headers={"Content-Encoding": encoding})
    assert (reply.status_code, reply.json()["error"]["message"]) == (status, model.received[0].unread)


def test_any_method_and_path_is_recorded_whole(model):
    headers = [("X-Note", "one"), ("X-Note", "two")]
    httpx.request("PURGE", f"{model.url}/a%20b?c=%64", content=b"text", headers=headers, trust_env=False)
    [received] = model.received
    assert (received.method, received.path, received.query, received.body) == (
        "PURGE",
        "/a b",
        "c=%64",
        "text",
    )
    assert (received.headers["x-note"], received.status) == ("one, two", 404)


@pytest.mark.parametrize(
    ("sent", "unread"),
    [
        (b"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 12\r\n\r\ndeleted text", ""),
        (b"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 99\r\n\r\ndeleted text", ""),
        (b"deleted text\r\n\r\n", "It is not valid HTTP."),
    ],
)
def test_a_client_that_sends_and_hangs_up_is_recorded(model, sent, unread):
    arrived, requests = threading.Event(), []
    model.listeners += [requests.append, lambda _: arrived.set()]
    with socket.create_connection(("127.0.0.1", httpx.URL(model.url).port)) as connection:
        connection.sendall(sent)
    assert arrived.wait(60)
    assert (requests[0].body.strip(), requests[0].unread) == ("deleted text", unread)


def test_a_trailer_is_recorded_as_a_header(model):
    with socket.create_connection(("127.0.0.1", httpx.URL(model.url).port), timeout=60) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n")
        connection.sendall(b"4\r\ntext\r\n0\r\nX-Note: deleted text\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 404"
    assert (model.received[0].body, model.received[0].headers["x-note"]) == ("text", "deleted text")


def test_stopping_drops_a_held_reply_and_frees_the_port():
    model = ScriptedModel(DIALECT)
    model.start()
    model.expect(Turn(cue="cue", reply="heldreply", hold=(gate := Gate())))
    body = {"input": "cue", "tools": [{"name": "sh"}], "stream": True}
    with httpx.stream("POST", f"{model.url}/responses", json=body, trust_env=False, timeout=60) as reply:
        assert gate.reached.wait(60)
        model.stop()
        with pytest.raises(httpx.TransportError):
            reply.read()
    with pytest.raises(httpx.ConnectError):
        post(model, "/responses")


@pytest.mark.parametrize("tools", [TOOLS, []], ids=["with tools", "without"])
@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_what_is_no_scripted_turn_is_answered_with_its_markers(model, role, tools):
    model.expect(Turn(cue="thecue", reply="thereply"))
    model.traced = lambda body: [marker for marker in ("thecue", "thereply", "absent") if marker in body]
    answer = ask(model, (role, "Sum up: thecue, then thereply"), ("user", "Be brief."), tools=tools)
    assert "thecue thereply" in answer
    assert "absent" not in answer


def test_a_failing_turn_quotes_its_cue_until_the_product_has_tried_five_times(model):
    model.expect(Turn(cue="thecue", reply="thereply", fails=True))
    body = {"messages": [{"role": "user", "content": "thecue"}], "tools": TOOLS}
    replies = [post(model, "/chat/completions", json=body) for _ in range(6)]
    assert [reply.status_code for reply in replies] == [400] * 5 + [200]
    assert "thecue" in replies[0].text


def test_a_huge_count_is_reported_for_its_turn_and_not_for_the_summary(model):
    model.expect(Turn(cue="thecue", reply="thereply", usage="huge"))
    counts = [
        post(model, "/chat/completions", json={"messages": [{"role": "user", "content": "thecue"}], **tools})
        for tools in ({"tools": TOOLS}, {})
    ]
    assert [reply.json()["usage"]["prompt_tokens"] > 500_000 for reply in counts] == [True, False]
