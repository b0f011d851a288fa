import json

import httpx
import pytest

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
def test_a_request_that_it_cannot_answer_is_refused_but_still_heard(model, path, status):
    assert post(model, path, content=b"deleted text").status_code == status
    assert model.heard[0].body == "deleted text"


def test_a_wrong_key_is_refused(model):
    model.key, body = "right", {"input": "hello"}
    assert post(model, "/responses", json=body, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert post(model, "/responses", json=body, headers={"Authorization": "Bearer right"}).status_code == 200
