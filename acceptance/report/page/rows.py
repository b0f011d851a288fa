"""An event in words."""

from typing import Any

from ...core.history import Entry
from ...core.text import counted

_NOT_SHOWN = {"event", "at", "step", "sandbox", "line"}


def describe(event: Entry, names: dict[str, str]) -> str:
    """`names` has what to call each id."""
    match event["event"]:
        case "Exchange":
            whose = ", ".join(
                dict.fromkeys(names[v] for v in map(str, event["request"].values()) if v in names)
            )
            markers = ", ".join(dict.fromkeys([*event["request_markers"], *event["reply_markers"]]))
            request = " ".join(filter(None, [event["method"], event["path"], whose]))
            answer = f"{event['status'] or 'no reply'}{f', with {markers}' * bool(markers)}"
            return f"{event['sender']}: {request} → {answer}"
        case "ModelRequest":
            return f"{event['route']} carries {', '.join(event['markers']) or 'no marker'}"
        case "Scanned":
            counts = [counted(len(event["matches"]), "marker"), counted(len(event["records"]), "record")]
            return f"{event['when']}: {', '.join(counts)}, {len(event['unreadable'])} unreadable"
        case "DeleteStarted":
            return f"{event['session']}, by {event['way']}"
        case "Performed":
            return f"{event['operation']}({_in_words({k: v for k, v in event['arguments'].items() if v})})"
        case "Shown":
            return f"{event['program']} shows {', '.join(event['markers']) or 'no marker'}"
        case "Watched":
            return "the sandbox fell quiet" if event["quiet"] else "files were still changing"
        case "DeleteTraced":
            return f"{event['session']}, by {event['way']}: {counted(len(event['calls']), 'call')}"
        case "KillTried" | "ErrorTried":
            return " → ".join(
                filter(None, [event["point"], event["stall"] or (event["answer"] or {}).get("text")])
            )
        case "Frame" | "Recording":
            return str(event["name"])
    return _in_words({key: value for key, value in event.items() if key not in _NOT_SHOWN})


def _in_words(value: Any, *, nested: bool = False) -> str:
    if isinstance(value, dict):
        said = {key.replace("_", " "): each for key, each in value.items() if each not in ("", None, {})}
        text = "; ".join(f"{key}: {_in_words(each, nested=True)}" for key, each in said.items())
        return f"({text})" if nested else text
    if isinstance(value, list):
        return ", ".join(_in_words(each, nested=True) for each in value) or "none"
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
