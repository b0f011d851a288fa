"""Each format, spoken to by its vendor's own client: a tool call, its result, and then the reply."""

import json

import pytest

from wipecheck.model.dialect import Dialect, Tool
from wipecheck.model.script import Shell, Turn
from wipecheck.model.server import ScriptedModel

# The clients take seconds to import, so the tests import them, and only when they run.
pytestmark = pytest.mark.slow

SCHEMA = {"type": "object", "properties": {"cmd": {"type": "string"}}}
CALL = ("sh", {"cmd": "echo é"})
PROMPT = {"role": "user", "content": "thecue"}
both_ways = pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    model = ScriptedModel(Dialect(shell=Tool("sh", {"cmd": "{command}"})))
    model.key = "fake-key"
    model.expect(Turn("thecue", "thereply", steps=[Shell("echo é")], reasoning="thethought"))
    model.start()
    yield model.url
    model.stop()


@pytest.fixture
def openai(url):
    from openai import OpenAI

    # Strict validation makes the client reject a reply or an event that lacks a required field.
    with OpenAI(base_url=f"{url}/v1", api_key="fake-key", _strict_response_validation=True) as client:
        yield client


@pytest.fixture
def anthropic(url):
    from anthropic import Anthropic

    with Anthropic(base_url=url, api_key="fake-key", _strict_response_validation=True) as client:
        yield client


@pytest.fixture
def google(url):
    from google.genai import Client

    with Client(vertexai=False, api_key="fake-key", http_options={"base_url": url}) as client:
        yield client


@both_ways
def test_responses(openai, streamed):
    def ask(*items):
        request = {"model": "m", "input": items, "tools": [{"type": "function", "name": "sh"}]}
        if not streamed:
            return openai.responses.create(**request)
        with openai.responses.stream(**request) as stream:
            return stream.get_final_response()

    [call] = ask(PROMPT).output
    assert (call.name, json.loads(call.arguments)) == CALL
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "é"}
    response = ask(PROMPT, {"type": "function_call", "call_id": call.call_id}, result)
    assert (response.output[0].summary[0].text, response.output_text) == ("thethought", "thereply")
    assert response.usage.output_tokens == 24


def test_responses_events_are_complete_and_numbered(openai):
    def events(*items):
        tools = [{"type": "function", "name": "sh"}]
        stream = list(openai.responses.create(model="m", input=items, tools=tools, stream=True))
        assert [event.sequence_number for event in stream] == list(range(len(stream)))
        names = [event.type.removeprefix("response.") for event in stream]
        assert (names[:2], names[-1]) == (["created", "in_progress"], "completed")
        return names[2:-1], [event.delta for event in stream if event.type.endswith(".delta")]

    def item(*names):
        return ["output_item.added", *names, "output_item.done"]

    def part(kind, text):
        return item(f"{kind}.added", f"{text}.delta", f"{text}.done", f"{kind}.done")

    arguments = item("function_call_arguments.delta", "function_call_arguments.done")
    assert events(PROMPT) == (arguments, [json.dumps(CALL[1])])
    assert events(PROMPT, {"type": "function_call_output", "call_id": "c", "output": ""}) == (
        part("reasoning_summary_part", "reasoning_summary_text") + part("content_part", "output_text"),
        ["thethought", "thereply"],
    )


@both_ways
def test_chat_completions(openai, streamed):
    def ask(*messages):
        tools = [{"type": "function", "function": {"name": "sh", "parameters": SCHEMA, "strict": True}}]
        if not streamed:
            return openai.chat.completions.create(model="m", messages=messages, tools=tools)
        with openai.chat.completions.stream(model="m", messages=messages, tools=tools) as stream:
            return stream.get_final_completion()

    asked = ask(PROMPT).choices[0].message
    [call] = asked.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == CALL
    completion = ask(PROMPT, asked, {"role": "tool", "tool_call_id": call.id, "content": "é"})
    assert (completion.choices[0].message.content, completion.usage.completion_tokens) == ("thereply", 24)


@both_ways
def test_messages(anthropic, streamed):
    def ask(*messages):
        request = {"model": "m", "max_tokens": 99, "tools": [{"name": "sh", "input_schema": SCHEMA}]}
        if not streamed:
            return anthropic.messages.create(messages=messages, **request)
        with anthropic.messages.stream(messages=messages, **request) as stream:
            return stream.get_final_message()

    [call] = ask(PROMPT).content
    assert (call.name, call.input) == CALL
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "é"}
    message = ask(PROMPT, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]})
    assert (message.content[0].thinking, message.content[1].text) == ("thethought", "thereply")
    assert message.usage.output_tokens == 24


@both_ways
def test_gemini(google, streamed):
    from google.genai.types import Part

    tools = [{"function_declarations": [{"name": "sh", "parameters": SCHEMA}]}]
    chat = google.chats.create(model="m", config={"tools": tools})

    def ask(message):
        return list(chat.send_message_stream(message)) if streamed else [chat.send_message(message)]

    [call] = ask("thecue")[-1].function_calls
    assert (call.name, call.args) == CALL
    chunks = ask(Part.from_function_response(name="sh", response={"output": "é"}))
    assert "".join(chunk.text or "" for chunk in chunks) == "thereply"
    assert [part.text for chunk in chunks for part in chunk.parts if part.thought] == ["thethought"]


def test_every_client_lists_the_model(openai, anthropic, google):
    assert [model.id for client in (openai, anthropic) for model in client.models.list()] == ["scripted"] * 2
    assert [model.name for model in google.models.list()] == ["models/scripted"]


def test_every_client_counts_tokens(openai, anthropic, google):
    assert openai.responses.input_tokens.count(model="m", input="hello").input_tokens >= 1000
    assert anthropic.messages.count_tokens(model="m", messages=[PROMPT]).input_tokens >= 1000
    assert google.models.count_tokens(model="m", contents="hello").total_tokens >= 1000
