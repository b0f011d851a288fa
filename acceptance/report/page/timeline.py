"""The run's steps in order, each with what was observed during it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...core.history import Entry, History
from ...core.text import counted, shortened

_LONGEST_TEXT = 400
_WORD = re.compile(r'[^\s",;/()]+')
_NOT_SHOWN = {"event", "at", "step", "sandbox", "line"}


@dataclass
class Row:
    line: int
    # Seconds since the run's first step began.
    at: float
    kind: str
    text: str
    fault: str
    times: int = 1


@dataclass(frozen=True)
class Picture:
    """A terminal's `text`, or a screenshot as base64 in `png`."""

    caption: str
    path: str
    text: str = ""
    png: str = ""


@dataclass
class Step:
    name: str
    # Seconds of the clock, like every event's `at`.
    began: float
    ended: float
    events: list[Entry]
    outcome: str = "done"
    reason: str = ""
    screen: str = ""
    rows: list[Row] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(row.fault for row in self.rows if row.fault))

    @property
    def requests(self) -> int:
        return sum(event["event"] in ("Exchange", "ModelRequest") for event in self.events)

    def holds(self, lines: list[int]) -> bool:
        return not {event["line"] for event in self.events}.isdisjoint(lines)


def timeline(history: History, redact: Callable[[str], str]) -> list[Step]:
    steps: list[Step] = []
    waiting: dict[str, list[Entry]] = {}
    for event in history.entries:
        if event["event"] == "StepEnded":
            name, at = event["name"], event["at"]
            own = [*waiting.pop(name, []), event]
            steps.append(
                Step(name, at - event["seconds"], at, own, event["outcome"], event["reason"], event["screen"])
            )
        else:
            waiting.setdefault(event["step"], []).append(event)
    steps.sort(key=lambda step: step.began)
    for name, events in waiting.items():
        steps.append(Step(name or "outside the steps", events[-1]["at"], events[-1]["at"], events))
    sessions = history.manifest.sessions
    names = {id: f"‹{session.name}›" for session in sessions for id in session.ids}
    names |= {marker: f"‹{s.name} {channel}›" for s in sessions for channel, marker in s.markers.items()}
    for step in steps:
        # An exchange is logged when it ends, but has the time at which it began.
        for event in sorted((e for e in step.events if e["event"] != "StepEnded"), key=lambda e: e["at"]):
            # Ids and markers become the names of their sessions and channels.
            text = _WORD.sub(lambda word: names.get(word[0], word[0]), _describe(event, names))
            text, fault = shortened(redact(text), _LONGEST_TEXT), event.get("injected", "")
            row = Row(event["line"], event["at"] - steps[0].began, event["event"], text, fault)
            last = step.rows[-1] if step.rows else None
            if last and (last.kind, last.text, last.fault) == (row.kind, row.text, row.fault):
                last.times += 1
            else:
                step.rows.append(row)
    return steps


def _describe(event: Entry, names: dict[str, str]) -> str:
    match event["event"]:
        case "Exchange":
            whose = ", ".join(dict.fromkeys(str(v) for v in event["request"].values() if str(v) in names))
            answer = event["status"] or "no reply"
            return f"{event['sender']}: {event['method']} {event['path']} {whose} → {answer}"
        case "ModelRequest":
            return f"{event['route']} carries {', '.join(event['markers']) or 'no marker'}"
        case "Scanned":
            counts = [counted(len(event["matches"]), "marker"), counted(len(event["records"]), "record")]
            return f"{event['when']}: {', '.join(counts)}, {len(event['unreadable'])} unreadable"
        case "DeleteStarted":
            return f"{event['session']}, by {event['way']}"
        case "Performed":
            return f"{event['operation']}({_fields({k: v for k, v in event['arguments'].items() if v})})"
        case "Shown":
            return f"{event['program']} shows {', '.join(event['markers']) or 'no marker'}"
        case "Watched":
            return "the sandbox fell quiet" if event["quiet"] else "files were still changing"
        case "Frame" | "Recording":
            return str(event["name"])
    return _fields({key: value for key, value in event.items() if key not in _NOT_SHOWN})


def _fields(fields: Entry) -> str:
    return "; ".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in fields.items()
    )
