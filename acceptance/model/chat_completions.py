"""OpenAI's Chat Completions format."""

import json

from .wire import MODEL, Json, Message, Reply, Request, WireFormat, event, text_of


def _parse(path: str, body: Json) -> Request:
    messages = [
        Message(message["role"], text_of(message.get("content")))
        for message in body["messages"]
        if message["role"] in ("user", "assistant", "tool")
    ]
    tools = [tool["function"]["name"] for tool in body.get("tools") or []]
    return Request(messages, tools, bool(body.get("stream")))


def _parts(reply: Reply) -> list[Json]:
    reasoning: list[Json] = [{"reasoning_content": reply.reasoning}] if reply.reasoning else []
    if not reply.call:
        return [*reasoning, {"content": reply.text}]
    function = {"name": reply.call.name, "arguments": json.dumps(reply.call.arguments)}
    call = {"index": 0, "id": f"call_{reply.id}", "type": "function", "function": function}
    return [*reasoning, {"tool_calls": [call]}]


def _envelope(reply: Reply, kind: str, choice: Json) -> Json:
    choices = [{"index": 0, **choice}]
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": kind,
        "created": 0,
        "model": MODEL,
        "choices": choices,
    }


def _final(reply: Reply, kind: str, choice: Json) -> Json:
    final = _envelope(reply, kind, {**choice, "finish_reason": "tool_calls" if reply.call else "stop"})
    if tokens := reply.tokens:
        final["usage"] = {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.input + tokens.output,
        }
        if tokens.cached is not None:
            final["usage"]["prompt_tokens_details"] = {"cached_tokens": tokens.cached}
    return final


def _stream(reply: Reply) -> list[str]:
    kind = "chat.completion.chunk"
    chunks = [_envelope(reply, kind, {"delta": delta}) for delta in [{"role": "assistant"}, *_parts(reply)]]
    return [*map(event, [*chunks, _final(reply, kind, {"delta": {}})]), "data: [DONE]\n\n"]


def _whole(reply: Reply) -> Json:
    message = {key: value for part in _parts(reply) for key, value in part.items()}
    return _final(reply, "chat.completion", {"message": {"role": "assistant", **message}})


FORMAT = WireFormat("chat_completions", r"/chat/completions$", _parse, _stream, _whole)
