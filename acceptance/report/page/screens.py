"""Plays the recordings back, to show each step's terminals and screenshots."""

import base64
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from ...core.events import Recording
from ...core.history import History
from ...core.screen import Screen
from ...core.text import squeezed
from .timeline import Picture, Step

# A screen is worth seeing at these events too, since it is often gone by the step's end.
_MOMENTS = {
    "Frame": "at the confirmation",
    "DeleteAnswered": "at the answer to the delete",
    "Resumed": "after the attempt to resume",
}
# The page shows no colours, and they are most of the work.
_COLOURS = re.compile(r"\x1b\[[\d;:]*m")


def add_screens(steps: list[Step], history: History, directory: Path, redact: Callable[[str], str]) -> None:
    step_of = {event["line"]: step for step in steps for event in step.events}
    for recording in history.all(Recording):
        path, own = directory / recording.path, step_of[recording.line]
        anchor = f"screen-{recording.line}"
        try:
            if path.suffix == ".png":
                png = base64.b64encode(path.read_bytes()).decode()
                own.pictures.append(Picture(anchor, recording.at, recording.name, recording.path, png=png))
            else:
                _add_terminal(steps, recording, path, redact)
        except (OSError, ValueError, KeyError) as error:
            caption = f"{recording.name}: cannot be shown ({error})"
            own.pictures.append(Picture(anchor, recording.at, caption, recording.path))


def _add_terminal(steps: list[Step], recording: Recording, path: Path, redact: Callable[[str], str]) -> None:
    moments = sorted(_moments(steps, recording), key=lambda moment: moment[0])
    header, *chunks = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    screen, unplayed = Screen(header["height"], header["width"]), deque(chunks)
    shown = set()
    command = header.get("command", "")
    for at, when, step in moments:
        output = []
        while unplayed and (at >= recording.at or recording.started + unplayed[0][0] <= at):
            output.append(unplayed.popleft()[2])
        screen.feed(_COLOURS.sub("", "".join(output)))
        text = _without_secrets("\n".join(screen.rows()).strip("\n"), redact)
        if text and (step.anchor, text) not in shown:
            shown.add((step.anchor, text))
            anchor, caption = f"screen-{recording.line}-{len(shown)}", f"{recording.name}, {when}"
            step.pictures.append(Picture(anchor, at, caption, recording.path, text, command=command))


def _moments(steps: list[Step], recording: Recording) -> Iterator[tuple[float, str, Step]]:
    for step in (step for step in steps if step.events[-1].get("sandbox", "") == recording.sandbox):
        # A step's start is known only to the millisecond, so its own events count too.
        overlaps = step.began <= recording.at and recording.started <= step.ended
        if overlaps or any(event["line"] == recording.line for event in step.events):
            for event in step.events:
                if event["event"] in _MOMENTS and recording.started <= event["at"] <= recording.at:
                    yield event["at"], _MOMENTS[event["event"]], step
            closed = recording.at <= step.ended
            yield min(step.ended, recording.at), "as it closed" if closed else "at the end of the step", step


def _without_secrets(text: str, redact: Callable[[str], str]) -> str:
    """A secret that was wrapped or drawn in pieces is whole only now. Redaction keeps the length."""
    solid = squeezed(text)
    if (redacted := redact(solid)) == solid:
        return redact(text)
    letters = iter(redacted)
    return redact("".join(letter if letter.isspace() else next(letters) for letter in text))
