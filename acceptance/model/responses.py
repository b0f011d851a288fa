"""OpenAI's Responses format."""

import json
from collections.abc import Iterator

from .wire import MODEL, Json, Message, Reply, Request, WireFormat, event, text_of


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
    summary = [{"type": "summary_text", "text": reply.reasoning}]
    reasoning = {"type": "reasoning", "id": f"rs_{reply.id}", "summary": summary}
    content = [{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}]
    answer: Json = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": content}
    if call := reply.call:
        answer = {"type": "function_call", "id": f"fc_{reply.id}", "call_id": f"call_{reply.id}"}
        answer |= {"name": call.name, "arguments": json.dumps(call.arguments)}
        answer |= {"namespace": call.namespace} if call.namespace else {}
    answer["status"] = "completed"
    return [reasoning, answer] if reply.reasoning else [answer]


def _usage(reply: Reply) -> Json | None:
    if not (tokens := reply.tokens):
        return None
    usage: Json = {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    }
    if tokens.cached is not None:
        usage["input_tokens_details"] = {"cached_tokens": tokens.cached, "cache_write_tokens": 0}
    return usage


def _whole(reply: Reply) -> Json:
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": 0,
        "model": MODEL,
        "status": "completed",
        "output": _items(reply),
        "usage": _usage(reply),
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "metadata": {},
        **dict.fromkeys(["error", "incomplete_details", "instructions", "temperature", "top_p"]),
    }


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    """An item opens empty, gets its one part in one delta, and closes."""
    place: Json = {"item_id": item["id"]}
    if item["type"] == "function_call":
        yield "output_item.added", {"item": {**item, "arguments": "", "status": "in_progress"}}
        yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
        yield "function_call_arguments.done", {**place, "name": item["name"], "arguments": item["arguments"]}
    elif item["type"] == "reasoning":
        yield "output_item.added", {"item": {**item, "summary": []}}
        place["summary_index"] = 0
        yield from _part_events("reasoning_summary_part", "reasoning_summary_text", item["summary"][0], place)
    else:
        yield "output_item.added", {"item": {**item, "content": [], "status": "in_progress"}}
        place["content_index"] = 0
        yield from _part_events("content_part", "output_text", item["content"][0], place)
    yield "output_item.done", {"item": item}


def _part_events(part_name: str, text_name: str, part: Json, place: Json) -> Iterator[tuple[str, Json]]:
    logprobs: Json = {"logprobs": []} if "logprobs" in part else {}
    yield f"{part_name}.added", {**place, "part": {**part, "text": ""}}
    yield f"{text_name}.delta", {**place, **logprobs, "delta": part["text"]}
    yield f"{text_name}.done", {**place, **logprobs, "text": part["text"]}
    yield f"{part_name}.done", {**place, "part": part}


def _stream(reply: Reply) -> list[str]:
    response = _whole(reply)
    begun: Json = {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
    events = [("created", begun), ("in_progress", begun)]
    for index, item in enumerate(response["output"]):
        events += [(name, {"output_index": index, **fields}) for name, fields in _item_events(item)]
    events.append(("completed", {"response": response}))
    return [
        event({"type": f"response.{name}", "sequence_number": number, **fields}, f"response.{name}")
        for number, (name, fields) in enumerate(events)
    ]


FORMAT = WireFormat("responses", r"/responses$", _parse, _stream, _whole)
