"""The history of a run: its manifest, and one event for each line of `evidence/events.jsonl`."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from .capabilities import Capabilities
from .errors import NotObserved, WipecheckError
from .events import Event
from .manifest import Manifest
from .migration import migrated

# An event as it is stored, with its line number.
Entry = dict[str, Any]
E = TypeVar("E", bound=Event)
T = TypeVar("T")


class History:
    """A read-only view of a run, which remembers the lines that were asked for.

    Example: `history.one(DeleteAnswered, session="root").answer`.
    """

    def __init__(self, manifest: Manifest, entries: list[Entry], *, verifying: bool = False) -> None:
        self.manifest = manifest
        self.capabilities = manifest.capabilities or Capabilities()
        self.entries = entries
        self.verifying = verifying
        self.consulted: set[int] = set()
        self._kinds = _kinds()
        self._by_kind = {Event.__name__: entries}
        self._parsed: dict[int, Any] = {}
        self._derived: dict[object, Any] = {}

    def all(
        self, kind: type[E], /, *, after: Event | None = None, before: Event | None = None, **fields: object
    ) -> list[E]:
        """Every event of a kind whose fields have these values, oldest first."""
        entries, line = self._of_kind(kind), itemgetter("line")
        first = bisect_right(entries, after.line, key=line) if after else 0
        last = bisect_left(entries, before.line, key=line) if before else None
        found = [self._parsed.get(entry["line"]) or self._parse(entry) for entry in entries[first:last]]
        for name, value in fields.items():
            found = [event for event in found if getattr(event, name) == value]
        if kind is not Event:
            self.consulted.update(event.line for event in found)
        return found

    def some(self, kind: type[E], /, **filters: Any) -> list[E]:
        """Like `all`, but finding none makes the check unknown."""
        if found := self.all(kind, **filters):
            return found
        raise NotObserved(kind.__name__)

    def one(self, kind: type[E], /, **filters: Any) -> E:
        """The latest match. Finding none makes the check unknown."""
        return self.some(kind, **filters)[-1]

    def extended(self, entries: list[Entry]) -> "History":
        """The same run, further on. What has been parsed is not parsed again."""
        later = History(self.manifest, entries, verifying=self.verifying)
        later._parsed = self._parsed
        return later

    def derived(self, build: Callable[["History"], T]) -> T:
        """What `build` makes of this history. It is made once, for all the rules."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def _of_kind(self, kind: type[Event]) -> list[Entry]:
        if (name := kind.__name__) not in self._by_kind:
            self._by_kind[name] = [entry for entry in self.entries if entry["event"] == name]
        return self._by_kind[name]

    def _parse(self, entry: Entry) -> Any:
        event = self._kinds.get(entry["event"], Event).model_validate(entry)
        return self._parsed.setdefault(entry["line"], event)


def read_entries(path: Path) -> list[Entry]:
    """The events of a stored log. One that is missing or damaged raises `WipecheckError`."""
    advice = "Put the original back, or make a new run."
    try:
        # What follows the last line end is empty, or was torn by a kill.
        lines = path.read_bytes().split(b"\n")[:-1]
    except OSError as error:
        raise WipecheckError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    kinds = _kinds()
    entries: list[Entry] = []
    for number, text in enumerate(lines, 1):
        try:
            entry = {**json.loads(text), "line": number}
            # Format 1 names no sandbox.
            is_old = "sandbox" not in (entries[0] if entries else entry)
            entries.append(entry := migrated(entry) if is_old else entry)
            kinds.get(entry["event"], Event).model_validate(entry)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise WipecheckError(f"{path} is damaged at line {number}. {advice}") from None
    return entries


def _kinds() -> dict[str, type[Event]]:
    def below(base: type[Event]) -> Iterator[type[Event]]:
        for kind in base.__subclasses__():
            yield from (kind, *below(kind))

    return {kind.__name__: kind for kind in below(Event)}
