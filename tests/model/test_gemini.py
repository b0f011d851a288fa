import json

import httpx
import pytest

from wipecheck.model.dialect import Dialect, Tool
from wipecheck.model.script import Shell, Turn
from wipecheck.model.server import ScriptedModel

PROMPT = {"role": "user", "parts": [{"text": "<context>"}, {"text": "cue1 please"}]}
TOOLS = [{"functionDeclarations": [{"name": "sh"}]}]


@pytest.fixture
def ask():
    model = ScriptedModel(Dialect(shell=Tool("sh", {"command": "{command}"})))
    model.expect(Turn("cue1", "reply1", steps=[Shell("true")], reasoning="hm", title="title1"))
    model.start()
    yield lambda verb, **body: httpx.post(f"{model.url}/v1beta/models/m:{verb}", json=body, trust_env=False)
    model.stop()


def parts(reply):
    chunks = [json.loads(event.removeprefix("data: ")) for event in reply.text.split("\n\n") if event]
    return [part for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]


def test_a_turn_calls_its_tool_and_then_replies(ask):
    call = parts(ask("streamGenerateContent?alt=sse", contents=[PROMPT], tools=TOOLS))[-1]
    assert call == {"functionCall": {"name": "sh", "args": {"command": "true"}}}
    result = {"role": "user", "parts": [{"functionResponse": {"name": "sh", "response": {"output": ""}}}]}
    reply = ask(
        "streamGenerateContent", contents=[PROMPT, {"role": "model", "parts": [call]}, result], tools=TOOLS
    )
    assert parts(reply) == [{"text": ""}, {"text": "hm", "thought": True}, {"text": "reply1"}]


def test_a_summary_is_plain_json(ask):
    assert ask("generateContent", contents=[PROMPT]).json()["candidates"][0]["content"]["parts"] == [
        {"text": "title1"}
    ]
