"""OpenAI's Responses format."""

import json

from .wire import Json, Message, Reply, Request, WireFormat, event, text_of


def _parse(path: str, body: Json) -> Request:
    items = body["input"]
    messages = []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        role = item.get("role")
        if item.get("type") == "function_call_output":
            messages.append(Message("tool", text_of(item["output"])))
        elif role in ("user", "assistant"):
            messages.append(Message("user" if role == "user" else "assistant", text_of(item["content"])))
    tools = [tool.get("name", tool.get("type")) for tool in body.get("tools") or []]
    return Request(messages, tools, bool(body.get("stream")))


def _items(reply: Reply) -> list[Json]:
    items: list[Json] = []
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        items.append({"type": "reasoning", "id": f"rs_{reply.id}", "summary": summary})
    if call := reply.call:
        namespace = {"namespace": call.namespace} if call.namespace else {}
        fields = {"call_id": f"call_{reply.id}", "name": call.name, "arguments": json.dumps(call.arguments)}
        return [*items, {"type": "function_call", "id": f"fc_{reply.id}", **fields, **namespace}]
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    return [*items, {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": content}]


def _whole(reply: Reply) -> Json:
    response = {
        "id": f"resp_{reply.id}",
        "object": "response",
        "status": "completed",
        "output": _items(reply),
    }
    if not (tokens := reply.tokens):
        return response
    usage: Json = {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    }
    if tokens.cached is not None:
        usage["input_tokens_details"] = {"cached_tokens": tokens.cached}
    return {**response, "usage": usage}


def _stream(reply: Reply) -> list[str]:
    events: list[Json] = [{"type": "response.created", "response": {"id": f"resp_{reply.id}"}}]
    for index, item in enumerate(_items(reply)):
        place = {"output_index": index}
        if item["type"] == "message":
            delta = {"item_id": item["id"], "content_index": 0, "delta": reply.text}
            events.append({"type": "response.output_item.added", "item": {**item, "content": []}, **place})
            events.append({"type": "response.output_text.delta", **delta, **place})
        events.append({"type": "response.output_item.done", "item": item, **place})
    events.append({"type": "response.completed", "response": _whole(reply)})
    return [event(data, data["type"]) for data in events]


FORMAT = WireFormat("responses", r"/responses$", _parse, _stream, _whole)
