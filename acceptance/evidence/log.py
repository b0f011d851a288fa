"""The event log: one typed observation per line of `evidence/events.jsonl`."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from ..background import defer
from ..disk import is_full
from ..errors import DiskFull, NotObserved, WipecheckError
from ..run.manifest import Manifest

Event = dict[str, Any]


class Observation(BaseModel):
    """One thing that was seen. The class name is its `event` in the log, so it must be unique."""

    at: float = 0.0
    step: str = ""
    # Events are ordered by line, because the clock can jump.
    line: int = Field(default=0, exclude=True)


Seen = TypeVar("Seen", bound=Observation)


class Recorder:
    """Appends observations from any thread. Without a path, it keeps them in memory only."""

    def __init__(
        self, path: Path | None, redact: Callable[[str], str], earlier: Iterable[Event] = ()
    ) -> None:
        self.events = list(earlier)
        self.step = ""
        self._path = path
        self._redact = redact
        self._lock = threading.Lock()

    def record(self, observation: Seen) -> Seen:
        with self._lock:
            observation.at = observation.at or time.time()
            observation.step = self.step
            observation.line = self.events[-1]["line"] + 1 if self.events else 1
            event = {"event": type(observation).__name__, **observation.model_dump(mode="json")}
            text = self._redact(json.dumps(event))
            self.events.append({**json.loads(text), "line": observation.line})
            if self._path:
                self._append(self._path, text)
        return observation

    def _append(self, path: Path, text: str) -> None:
        """A failure is deferred, since the caller may be a server's thread, which would swallow it."""
        try:
            if is_full(path):
                raise DiskFull
            with path.open("a", encoding="utf-8") as log:
                log.write(text + "\n")
        except (OSError, DiskFull) as error:
            # So that a torn line stays the last one.
            self._path = None
            defer(error)


def read_events(path: Path) -> list[Event]:
    """The events of a stored log. One that is missing or damaged raises `WipecheckError`."""
    advice = "Put the original back, or make a new run."
    try:
        # What follows the last line end is empty, or was torn by a kill.
        lines = path.read_bytes().split(b"\n")[:-1]
    except OSError as error:
        raise WipecheckError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    kinds, events = {kind.__name__: kind for kind in _kinds(Observation)}, []
    for number, text in enumerate(lines, 1):
        try:
            events.append(event := {**json.loads(text), "line": number})
            kinds.get(event["event"], Observation).model_validate(event)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise WipecheckError(f"{path} is damaged at line {number}. {advice}") from None
    return events


def drop_torn_line(path: Path) -> None:
    """Cut off what a kill or a full disk left of a last line, so that the log can be appended to."""
    with path.open("r+b") as log:
        log.truncate(log.read().rfind(b"\n") + 1)


def _kinds(base: type[Observation]) -> Iterator[type[Observation]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


class Evidence:
    """A read-only view of a run, which remembers the lines that were asked for."""

    def __init__(self, manifest: Manifest, events: list[Event], *, verifying: bool = False) -> None:
        self.manifest = manifest
        self.verifying = verifying
        self.consulted: set[int] = set()
        self.events = events
        self._parsed: dict[tuple[type, int], Any] = {}

    def all(
        self,
        kind: type[Seen],
        /,
        *,
        after: Observation | None = None,
        before: Observation | None = None,
        **fields: object,
    ) -> list[Seen]:
        """Every observation of a kind whose fields have these values, oldest first."""
        found = [
            self._parse(kind, event)
            for event in self.events
            if event["event"] == kind.__name__
            and (after is None or event["line"] > after.line)
            and (before is None or event["line"] < before.line)
            and all(event.get(name) == value for name, value in fields.items())
        ]
        self.consulted.update(observation.line for observation in found)
        return found

    def some(self, kind: type[Seen], /, **filters: Any) -> list[Seen]:
        """Like `all`, but finding none makes the check unknown."""
        if found := self.all(kind, **filters):
            return found
        raise NotObserved(kind.__name__)

    def one(self, kind: type[Seen], /, **filters: Any) -> Seen:
        """The latest match. Finding none makes the check unknown."""
        return self.some(kind, **filters)[-1]

    def _parse(self, kind: type[Seen], event: Event) -> Seen:
        """Once only, since most checks read the same large looks."""
        if (key := (kind, event["line"])) not in self._parsed:
            self._parsed[key] = kind.model_validate(event)
        observation: Seen = self._parsed[key]
        return observation
