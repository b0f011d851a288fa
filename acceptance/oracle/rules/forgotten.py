"""Deleted text is neither displayed, nor sent to the model, nor carried on the wire."""

from collections.abc import Iterator

from ...core.events import BusyEnded, Event, Shown
from ...core.history import History
from ...core.verdicts import Outcome, Violation
from ..sessions import Sessions

_HOW = {"screen": "Shown in {where}", "model": "Sent to the model", "wire": "Carried by {where}"}


def text_is_not_shown_or_sent(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    late = {marker: ended.line for ended in history.all(BusyEnded) for marker in ended.late_markers}
    for event in history.all(Event):
        for seen in event.seen():
            # The window of a turn that was under way may show its end. `delete.busy` judges that turn.
            if isinstance(event, Shown) and (event.started or event.line) < late.get(seen.marker, 0):
                continue
            if seen.surface in _HOW and sessions.removed_by(seen.marker, seen.line):
                history.consulted.add(event.line)
                session, channel = sessions.owners[seen.marker]
                how = _HOW[seen.surface].format(where=seen.where)
                problem = f"{how} after the delete: {session.name} {channel}."
                yield Violation(problem, [f"{seen.surface}.forgotten"])
