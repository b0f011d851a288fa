"""Reduces a body to what evidence may hold: ids and statuses."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

MAX_DEPTH = 8
_ID = re.compile(r"[\w.:-]{0,160}", re.ASCII)
_NOT_AN_ID = "<text>"


def parse(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def kept_fields(data: Any, fields: Collection[str]) -> dict[str, Any]:
    """The named fields and nothing else. `a.b` names `b` in the object `a`, or in each of a list."""
    return _project(data, fields) if isinstance(data, dict) else {}


def _project(data: Any, fields: Collection[str], depth: int = 0) -> Any:
    if isinstance(data, list):
        return [_project(item, fields, depth + 1) for item in data] if depth < MAX_DEPTH else _NOT_AN_ID
    if isinstance(data, dict):
        heads = {field.partition(".")[0] for field in fields}
        return {
            key: _project(value, [f.partition(".")[2] for f in fields if f.startswith(f"{key}.")], depth + 1)
            for key, value in data.items()
            if key in heads
        }
    return _NOT_AN_ID if isinstance(data, str) and not _ID.fullmatch(data) else data


def _keys(data: Any, prefix: str = "", depth: int = 0) -> Iterator[str]:
    if depth > MAX_DEPTH:
        return
    if isinstance(data, list):
        for item in data:
            yield from _keys(item, prefix, depth + 1)
    elif isinstance(data, dict):
        for key, value in data.items():
            name = prefix + (key if _ID.fullmatch(key) else _NOT_AN_ID)
            yield name
            yield from _keys(value, f"{name}.", depth + 1)


def summarize_reply(body: bytes, fields: Collection[str], *, is_receipt: bool) -> dict[str, Any]:
    """A receipt also gets its key names and a digest, to show an extra field and to compare two of them."""
    data = parse(body)
    summary: dict[str, Any] = {"reply": kept_fields(data, fields)}
    if is_receipt:
        canonical = body if data is None else json.dumps(data, sort_keys=True).encode()
        summary["reply_shape"] = sorted(set(_keys(data)))
        summary["reply_digest"] = hashlib.sha256(canonical).hexdigest()
    return summary
