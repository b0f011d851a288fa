"""The run's steps in order, each with what was observed during it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...core.history import Entry, History
from ...core.manifest import marker_names
from ...core.text import shortened
from .rows import describe

_LONGEST_TEXT = 10_000
_WORD = re.compile(r'[^\s",;/()]+')


@dataclass
class Row:
    # Of the history. Equal events in a row are shown once.
    lines: list[int]
    # Seconds since the run's first step began.
    at: float
    kind: str
    text: str
    fault: str

    @property
    def anchor(self) -> str:
        return f"line-{self.lines[0]}"


@dataclass(frozen=True)
class Picture:
    """A terminal's `text`, or a screenshot as base64 in `png`."""

    anchor: str
    at: float
    caption: str
    path: str
    text: str = ""
    png: str = ""
    command: str = ""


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
    def anchor(self) -> str:
        return f"step-{self.events[-1]['line']}"

    @property
    def checks(self) -> list[str]:
        """Those that it was played for."""
        return list(self.events[-1].get("checks", ())) if self.events[-1]["event"] == "StepEnded" else []

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(row.fault for row in self.rows if row.fault))

    @property
    def requests(self) -> int:
        return sum(event["event"] in ("Exchange", "ModelRequest") for event in self.events)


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
    names |= {marker: f"‹{name}›" for marker, name in marker_names(sessions).items()}
    for step in steps:
        # An exchange is logged when it ends, but has the time at which it began.
        for event in sorted((e for e in step.events if e["event"] != "StepEnded"), key=lambda e: e["at"]):
            # Ids and markers become the names of their sessions and channels.
            text = _WORD.sub(lambda word: names.get(word[0], word[0]), describe(event, names))
            text = shortened(redact(text), _LONGEST_TEXT)
            fault = event["injected"] if event["event"] == "Exchange" else ""
            row = Row([event["line"]], event["at"] - steps[0].began, event["event"], text, fault)
            last = step.rows[-1] if step.rows else None
            if last and (last.kind, last.text, last.fault) == (row.kind, row.text, row.fault):
                last.lines += row.lines
            else:
                step.rows.append(row)
    return steps
