import json

from hypothesis import given
from hypothesis import strategies as st

from wipecheck.model.dialect import Tool
from wipecheck.model.messages import FORMAT
from wipecheck.model.wire import Message, Reply, Tokens


def assembled(events):
    """The content that a client builds from the stream."""
    blocks = []
    for event in events:
        name, data = event.removesuffix("\n\n").split("\n")
        data = json.loads(data.removeprefix("data: "))
        assert name == f"event: {data['type']}"
        if data["type"] == "content_block_start":
            blocks.append(data["content_block"])
        elif data["type"] == "content_block_delta":
            [(field, piece)] = [item for item in data["delta"].items() if item[0] != "type"]
            if field == "partial_json":
                blocks[data["index"]]["input"] = json.loads(piece)
            else:
                blocks[data["index"]][field] += piece
    return blocks


def test_each_tool_result_is_a_message_and_thinking_is_none():
    results = [
        {"type": "tool_result", "content": "one"},
        {"type": "tool_result", "content": [{"type": "text", "text": "two"}]},
    ]
    body = {
        "stream": True,
        "tools": [{"name": "bash"}],
        "messages": [
            {"role": "user", "content": "hello"},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, {"type": "tool_use"}]},
            {"role": "user", "content": results},
            {"role": "user", "content": [results[0], {"type": "image"}, {"type": "text", "text": "more"}]},
        ],
    }
    request = FORMAT.parse("/v1/messages", body)
    assert (request.tools, request.streamed) == (["bash"], True)
    assert request.messages == [
        Message("user", "hello"),
        Message("assistant", ""),
        Message("tool", "one"),
        Message("tool", "two"),
        Message("tool", "one"),
        Message("user", "more"),
    ]


@given(st.text(), st.text(), st.none() | st.text().map(lambda text: Tool("bash", {"command": text})))
def test_the_stream_adds_up_to_the_whole_reply(text, reasoning, call):
    reply = Reply("1", text, reasoning, call)
    assert assembled(FORMAT.stream(reply)) == FORMAT.whole(reply)["content"]
    assert FORMAT.whole(reply)["stop_reason"] == ("tool_use" if call else "end_turn")


def test_a_held_reply_has_given_nothing_away():
    assert "secret" not in FORMAT.stream(Reply("1", "secret", "secret"))[0]


def test_cached_tokens_are_counted_apart_from_the_input():
    usage = FORMAT.whole(Reply("1", tokens=Tokens(input=100, cached=30, output=5, reasoning=0)))["usage"]
    assert usage == {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 5}
