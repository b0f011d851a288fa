"""The model of sessions: at each line of the history, what must be kept and what must be gone."""

import math
from dataclasses import dataclass
from typing import Literal

from ..core.events import Archived, DeleteAnswered, DeletePending, DeleteStarted, Forked, Scanned, Watched
from ..core.history import History
from ..core.manifest import Session, is_inherited
from ..core.past import view_of

State = Literal["kept", "gone", "either"]


@dataclass
class Deletion:
    """One attempt to delete a session with its sub-agents."""

    session: Session
    family: list[Session]
    started: DeleteStarted
    answered: DeleteAnswered | None
    # What the ids of its way's checks end in.
    suffix: str
    # The line of the next attempt on this session.
    until: float = math.inf
    # The line of its confirmation or, without one, of the first scan with no record and nothing pending.
    gone_from: float = math.inf

    @property
    def outcome(self) -> str:
        return self.answered.answer.kind if self.answered else "undecided"

    @property
    def plain(self) -> bool:
        """Nothing was in its way, so it has to succeed."""
        return not self.session.check

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.family]

    def checks(self, *topics: str) -> list[str]:
        return [view_of(self.session, topic) or topic + self.suffix for topic in topics]


class Sessions:
    """Example: `history.derived(Sessions).state("root", scan.line)`."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.deletions: list[Deletion] = []
        self._of: dict[str, list[Deletion]] = {session.name: [] for session in history.manifest.sessions}
        self.owners = {
            marker: (session, channel)
            for session in history.manifest.sessions
            for channel, marker in session.markers.items()
        }
        self._forks, self._moves = history.all(Forked), history.all(Archived)
        # By sandbox, so that a report's order does not depend on which of them was quickest.
        for started in sorted(history.all(DeleteStarted), key=lambda started: started.sandbox):
            self._add(started)
        for deletion in self.deletions:
            self._conclude(deletion)

    def of(self, name: str) -> list[Deletion]:
        """The attempts on this session, or on one that it is a sub-agent of."""
        return self._of[name]

    def completed(self) -> list[Deletion]:
        """For each session that is gone, the attempt that did it."""
        return [d for d in self.deletions if d is self.deleted_by(d.session.name, math.inf)]

    def deleted_by(self, name: str, line: float) -> Deletion | None:
        return next((d for d in self._of[name] if d.gone_from <= line and d.gone_from < math.inf), None)

    def state(self, name: str, line: float) -> State:
        if self.deleted_by(name, line):
            return "gone"
        if self.is_archived(name, line):
            return "either"
        begun = [deletion for deletion in self._of[name] if deletion.started.line < line]
        refused = all(d.answered and d.answered.line <= line and d.outcome == "refused" for d in begun)
        return "kept" if refused else "either"

    def is_archived(self, name: str, line: float) -> bool:
        return [move.away for move in self._moves if move.session == name and move.line < line][-1:] == [True]

    def removed_by(self, marker: str, line: float) -> Deletion | None:
        """The delete after which this marker must be nowhere. Inherited text goes with its last owner."""
        if marker not in self.owners:
            return None
        session, channel = self.owners[marker]
        names = [session.name, *([session.source] if session.source and is_inherited(channel) else [])]
        names += [fork.session for fork in self._forks if marker in fork.past]
        deletions = [deletion for name in names if (deletion := self.deleted_by(name, line))]
        if len(deletions) < len(names):
            return None
        last = max(deletions, key=lambda deletion: deletion.gone_from)
        # What was typed into a session after its delete is new text.
        return last if marker in last.started.planted else None

    def settled_scans(self, deletion: Deletion) -> list[Scanned]:
        """The scans in which nothing of it may be left: those after the watch for late writes."""
        history, sandbox = self._history, deletion.session.sandbox
        scans = history.all(Scanned, after=deletion.started, sandbox=sandbox)
        if history.verifying:
            return scans[-1:]
        watches = history.all(Watched, after=deletion.answered or deletion.started, sandbox=sandbox)
        return [s for s in scans if watches and s.line > watches[0].line and s.line >= deletion.gone_from]

    def is_pending(self, deletion: Deletion, scan: Scanned) -> bool:
        name = deletion.session.name
        return bool(self._history.all(DeletePending, session=name, after=deletion.started, before=scan))

    def _add(self, started: DeleteStarted) -> None:
        family = self._history.manifest.family(started.session)
        deletion = Deletion(family[0], family, started, None, self._history.capabilities.suffix(started.way))
        for earlier in self._of[started.session][-1:]:
            earlier.until = started.line
        for member in family:
            self._of[member.name].append(deletion)
        self.deletions.append(deletion)

    def _conclude(self, deletion: Deletion) -> None:
        history, started = self._history, deletion.started
        answers = history.all(DeleteAnswered, session=started.session, after=started)
        deletion.answered = next((answer for answer in answers if answer.line < deletion.until), None)
        if deletion.answered and deletion.outcome == "deleted":
            deletion.gone_from = deletion.answered.line
        elif deletion.outcome == "undecided":
            for scan in history.all(Scanned, after=started, sandbox=started.sandbox):
                recorded = any(record.session in deletion.names for record in scan.records)
                if not (recorded or scan.unreadable or self.is_pending(deletion, scan)):
                    deletion.gone_from = scan.line if scan.line < deletion.until else math.inf
                    break


def kind_of(session: Session, channel: str) -> str:
    """A turn's markers are named after its label, which can be any word, `tool` included."""
    if f"{channel}_reply" in session.markers or channel == "failed_turn":
        return "prompt"
    return "reply" if channel.endswith("_reply") else channel
