"""What the scripted model reads and says, apart from any provider's format."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .dialect import Tool

Json = dict[str, Any]
MODEL = "scripted"


@dataclass(frozen=True)
class Message:
    """Each tool result is a message of its own."""

    role: Literal["user", "assistant", "tool"]
    text: str


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    tools: list[str]
    streamed: bool = True


@dataclass(frozen=True)
class Tokens:
    input: int
    cached: int | None
    output: int
    reasoning: int


@dataclass(frozen=True)
class Reply:
    """Either text or a tool call. `id` is unique, and also names the call."""

    id: str
    text: str = ""
    reasoning: str = ""
    call: Tool | None = None
    tokens: Tokens | None = None


@dataclass(frozen=True)
class WireFormat:
    name: str
    # Searched for in the request's path.
    route: str
    parse: Callable[[str, Json], Request]
    # Server-sent events. A held reply stalls after the first, which must therefore carry none of it.
    stream: Callable[[Reply], list[str]]
    whole: Callable[[Reply], Json]


def event(data: Json, name: str = "") -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def text_of(content: Any) -> str:
    """The text of a content field, which providers give as a string or as a list of parts."""
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content)
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return content if isinstance(content, str) else ""
