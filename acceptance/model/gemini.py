"""Google's Gemini format."""

from collections.abc import Iterator

from .wire import Json, Message, Reply, Request, WireFormat, event, text_of


def _parse(path: str, body: Json) -> Request:
    messages = [message for content in body["contents"] for message in _split(content)]
    groups = body.get("tools") or []
    tools = [tool["name"] for group in groups for tool in group.get("functionDeclarations") or []]
    return Request(messages, tools, path.endswith(":streamGenerateContent"))


def _split(content: Json) -> Iterator[Message]:
    """Tool results travel as parts of a user message."""
    parts = content.get("parts") or []
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    yield from (Message("tool", "\n".join(map(str, result.values()))) for result in results)
    if spoken := [part for part in parts if "text" in part and not part.get("thought")]:
        yield Message("assistant" if content.get("role") == "model" else "user", text_of(spoken))


def _thoughts(reply: Reply) -> list[Json]:
    return [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []


def _answer(reply: Reply) -> Json:
    if call := reply.call:
        return {"functionCall": {"name": call.name, "args": call.arguments}}
    return {"text": reply.text}


def _chunk(parts: list[Json]) -> Json:
    return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}]}


def _final(reply: Reply, parts: list[Json]) -> Json:
    final = _chunk(parts)
    final["candidates"][0]["finishReason"] = "STOP"
    if tokens := reply.tokens:
        final["usageMetadata"] = {
            "promptTokenCount": tokens.input,
            # This format counts thoughts apart from the answer.
            "candidatesTokenCount": tokens.output - tokens.reasoning,
            "thoughtsTokenCount": tokens.reasoning,
            "totalTokenCount": tokens.input + tokens.output,
        }
        if tokens.cached is not None:
            final["usageMetadata"]["cachedContentTokenCount"] = tokens.cached
    return final


def _stream(reply: Reply) -> list[str]:
    thoughts = [_chunk([thought]) for thought in _thoughts(reply)]
    return [event(chunk) for chunk in [_chunk([{"text": ""}]), *thoughts, _final(reply, [_answer(reply)])]]


def _whole(reply: Reply) -> Json:
    return _final(reply, [*_thoughts(reply), _answer(reply)])


FORMAT = WireFormat("gemini", r":(streamG|g)enerateContent$", _parse, _stream, _whole)
