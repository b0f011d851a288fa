"""Links from a check or a cause to the steps, requests and terminals behind it."""

import re
from typing import NamedTuple

from ...core.events import DeleteStarted, Event
from ...core.history import Entry, History
from ...core.report import CheckResult
from ...core.text import shortened
from ..causes import Cause
from .timeline import Picture, Step

_MOST_OF_A_KIND = 6


class Link(NamedTuple):
    anchor: str
    label: str


class Links:
    def __init__(self, history: History, steps: list[Step]) -> None:
        self._history, self._steps = history, steps
        self._started = history.all(DeleteStarted)
        self._step_of = {event["line"]: step for step in steps for event in step.events}
        self._row_of = {line: row for step in steps for row in step.rows for line in row.lines}

    def of_cause(self, cause: Cause) -> list[Link]:
        if not cause.findings:
            return list(dict.fromkeys(link for check in cause.checks[:3] for link in self.of_check(check)))
        first, written = cause.findings[0], {write.step for write in cause.writes}
        return [
            Link(step.anchor, step.name)
            for step in self._steps
            if step.name in written
            or any(_sights(event, first.marker, first.seen[0]) for event in step.events)
        ]

    def of_check(self, check: CheckResult) -> list[Link]:
        own = [step for step in self._steps if check.id in step.checks]
        deletes, leaks = self._deletes(check, own), self._leaks(check)
        steps = own or [self._step_of[event.line] for event in deletes or leaks]
        steps = steps or [self._step_of[line] for line in check.evidence]
        during = list(map(self._while_deleting, deletes))
        rows = [self._row_of[event.line] for event in leaks]
        rows += [self._row_of[line] for requests, _ in during for line in requests]
        groups = (
            [Link(step.anchor, step.name) for step in steps],
            [Link(row.anchor, shortened(row.text, 70)) for row in rows],
            [Link(each.anchor, f"screen: {each.caption}") for _, screens in during for each in screens],
        )
        return [link for group in groups for link in list(dict.fromkeys(group))[:_MOST_OF_A_KIND]]

    def _deletes(self, check: CheckResult, own: list[Step]) -> list[DeleteStarted]:
        """Those of its own steps; or else, if it read a delete's requests, of the sessions that it names."""
        deletes = self._started
        if own:
            return [started for started in deletes if any(self._step_of[started.line] is s for s in own)]
        if not any("calls" in self._history.entries[line - 1] for line in check.evidence):
            return []
        named = set(re.findall(r"[\w-]+", check.detail))
        return [d for d in deletes if d.session in named] or [d for d in deletes if d.session == "root"]

    def _leaks(self, check: CheckResult) -> list[Event]:
        """What carried or showed, after its delete, a text that the check's problems name."""
        said, surface = " ".join(problem.text for problem in check.problems), check.id.partition(".")[0]
        since = {
            marker: started.line
            for started in reversed(self._started if said else [])
            for session in self._history.manifest.family(started.session)
            for channel, marker in session.markers.items()
            if f" {session.name} {channel}." in said
        }
        return [
            event
            for event in (self._history.all(Event) if since else [])
            if any(s.surface == surface and since.get(s.marker, s.line + 1) <= s.line for s in event.seen())
        ]

    def _while_deleting(self, started: DeleteStarted) -> tuple[list[int], list[Picture]]:
        """The lines of the product's requests until its answer, and each terminal's last screen by then."""
        step = self._step_of[started.line]
        later = [event for event in step.events if event["line"] > started.line]
        end = next((event["at"] for event in later if event["event"] == "DeleteAnswered"), step.ended)
        requests = [e["line"] for e in later if e.get("sender") == "target" and started.at <= e["at"] <= end]
        screens = {picture.path: picture for picture in step.pictures if started.at <= picture.at <= end}
        return requests, list(screens.values())


def _sights(event: Entry, marker: str, when: str) -> bool:
    return event["event"] == "Scanned" and event["when"] == when and marker in str(event["matches"])
