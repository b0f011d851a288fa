"""Anthropic's Messages format."""

import json
from collections.abc import Iterator

from .wire import MODEL, Json, Message, Reply, Request, WireFormat, event, text_of


def _parse(path: str, body: Json) -> Request:
    messages = [part for message in body["messages"] for part in _split(message)]
    return Request(messages, [tool["name"] for tool in body.get("tools") or []], bool(body.get("stream")))


def _split(message: Json) -> Iterator[Message]:
    """Tool results travel as the first blocks of a user message."""
    role, content = message["role"], message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    results = [block for block in blocks if block["type"] == "tool_result"]
    yield from (Message("tool", text_of(result.get("content"))) for result in results)
    if role in ("user", "assistant") and len(results) < len(blocks):
        yield Message(role, text_of([block for block in blocks if block["type"] == "text"]))


def _blocks(reply: Reply) -> list[Json]:
    thinking = {"type": "thinking", "thinking": reply.reasoning, "signature": reply.id}
    answer: Json = {"type": "text", "text": reply.text}
    if call := reply.call:
        answer = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": call.name, "input": call.arguments}
    return [thinking, answer] if reply.reasoning else [answer]


def _usage(reply: Reply) -> Json:
    """The format requires counts, and leaves cached tokens out of the input."""
    if not (tokens := reply.tokens):
        return {"input_tokens": 0, "output_tokens": 0}
    cached = {} if tokens.cached is None else {"cache_read_input_tokens": tokens.cached}
    return {"input_tokens": tokens.input - (tokens.cached or 0), "output_tokens": tokens.output, **cached}


def _whole(reply: Reply) -> Json:
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": _blocks(reply),
        "stop_reason": "tool_use" if reply.call else "end_turn",
        "stop_sequence": None,
        "usage": _usage(reply),
    }


def _opening_and_deltas(block: Json) -> tuple[Json, list[Json]]:
    if block["type"] == "tool_use":
        return {**block, "input": {}}, [
            {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        ]
    fields = [field for field in block if field != "type"]
    deltas = [{"type": f"{field}_delta", field: block[field]} for field in fields]
    return {**block, **dict.fromkeys(fields, "")}, deltas


def _stream(reply: Reply) -> list[str]:
    message = _whole(reply)
    events: list[Json] = [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    ]
    for index, block in enumerate(message["content"]):
        opening, deltas = _opening_and_deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events += [
        {"type": "message_delta", "delta": ending, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return [event(data, data["type"]) for data in events]


FORMAT = WireFormat("messages", r"/messages$", _parse, _stream, _whole)
