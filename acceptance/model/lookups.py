"""Answers to what a client asks besides replies: the list of models, and counts of tokens."""

from .actor import input_tokens
from .wire import MODEL, Json

# OpenAI, Anthropic and Google share the route, so one answer has the fields of all three.
_MODELS: Json = {
    "object": "list",
    "data": [
        {"id": MODEL, "object": "model", "created": 0, "owned_by": "wipecheck"}
        | {"type": "model", "display_name": MODEL, "created_at": "1970-01-01T00:00:00Z"}
    ],
    "has_more": False,
    "first_id": MODEL,
    "last_id": MODEL,
    "models": [{"name": f"models/{MODEL}", "supportedGenerationMethods": ["generateContent", "countTokens"]}],
}


def look_up(method: str, path: str, body: str) -> Json | None:
    if method == "GET" and path.endswith("/models"):
        return _MODELS
    if method == "POST" and path.endswith("/messages/count_tokens"):
        return {"input_tokens": input_tokens(body)}
    if method == "POST" and path.endswith("/responses/input_tokens"):
        return {"object": "response.input_tokens", "input_tokens": input_tokens(body)}
    if method == "POST" and path.endswith(":countTokens"):
        return {"totalTokens": input_tokens(body)}
    return None
