"""One attempt to delete, in one of a target file's ways. What matches no pattern is never an answer."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import Stalled
from ...core.events import Answer
from ...core.manifest import Session
from ...host.frames import record_frame
from ...host.terminal import Terminal
from .program import lines_of, news
from .store import names

if TYPE_CHECKING:
    from .target import TargetFile


class DeleteInteraction:
    """It types at the session's own terminal, unless the way has arguments for a process of its own."""

    def __init__(self, target: "TargetFile", name: str, session: Session, own: Terminal | None) -> None:
        self._target, self._name, self._key = target, name, f"delete.{name}"
        self._way = way = target.declared.delete[name]
        if way.arguments is not None:
            position = _position(target, name, session) if way.position else ""
            project = str(target.run.sandbox.folder_of(session.name))
            own = target.program.start(
                f"delete-{name}", way, id=session.id, position=position, project=project
            )
        assert own, "a way without arguments needs an open conversation"
        self.terminal = own
        self._is_command = way.arguments is not None and not way.keys
        self._refusal = way.refused or target.declared.sessions.not_found
        self._keyboard = target.program.keyboard(own, session, stop=lambda: self._refused())
        self._keyboard.before_key = self._watch
        self._refused, self._deleted, self._failed, self._asked = (
            # A new process may have printed its answer already.
            news(own, text, since_start=way.arguments is not None)
            for text in (self._refusal, way.deleted, way.failed, way.asks)
        )
        self._answer: Answer | None = None

    def start(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        if self._lead_up():
            if self._way.choose:
                self._keyboard.play(self._way.choose, f"{self._key}.choose")
                self._record_frame("-yes")
            meanwhile()
            self._keyboard.play(self._way.yes, f"{self._key}.yes")

    def answer(self) -> Answer | None:
        if not (self._is_command and self.terminal.alive):
            self._answer = self._answer or self._outcome()
        return self._answer

    def delete(self) -> Answer:
        self.start()
        if self._way.keys and self._way.keys[-1].verb == "enter" and not self._way.asks:
            self._keyboard.enter_again_unless(self.answer)
        return self.terminal.wait(self.answer, self._awaited())

    def cancel(self) -> None:
        terminal = self.terminal
        if not self._lead_up():
            raise Stalled(f"{self._key} asked nothing, and said: {self._refused()}", terminal.screen)
        before = terminal.screen
        self._keyboard.play(self._way.no, f"{self._key}.no")
        terminal.wait(lambda: terminal.screen != before or not terminal.alive, f"{self._key}.no to act")
        if self._is_command:
            terminal.wait_exit()
        terminal.settle(0.2)

    def tidy_up(self) -> None:
        """Get back to the prompt, and end a process that was started for this attempt."""
        if self._answer and self.terminal.alive:
            key = "after_delete" if self._answer.kind == "deleted" else "after_refusal"
            self._target.program.keyboard(self.terminal).play(getattr(self._way, key), f"{self._key}.{key}")
        if self._way.arguments is not None:
            self._target.program.quit(self.terminal)

    def _watch(self) -> None:
        """Only what follows the last key is a sign of success: not an echo, nor the question's wording."""
        self._deleted = news(self.terminal, self._way.deleted, fleeting=True)

    def _lead_up(self) -> bool:
        """True where a confirmation is now open."""
        way, terminal = self._way, self.terminal
        self._keyboard.play(way.keys, f"{self._key}.keys")
        if way.asks:
            what = f"the screen to show {self._key}.asks, {way.asks}"
            terminal.wait(lambda: self._refused() or self._asked(), what)
        if not way.asks or self._refused():
            return False
        self._record_frame()
        return True

    def _record_frame(self, suffix: str = "") -> None:
        terminal, asks = self.terminal, self._way.asks
        assert asks
        terminal.settle(0.2)
        question = terminal.wait(lambda: asks.matches(terminal.screen), f"{self._key}.asks to stay")[-1]
        first, *rest = lines_of(question).split("\n")
        # A dialog in the middle of the screen has the conversation to its left.
        before = question.string[: question.start(min(question.re.groups, 1))]
        left = len(before.rpartition("\n")[2]) if self._way.floats else 0
        frame = "\n".join([first, *(row[left:] for row in rest)])
        record_frame(self._target.run, f"delete-{self._name}{suffix}", frame)

    def _outcome(self) -> Answer | None:
        if failure := self._failed():
            # Its further lines may make it a refusal.
            self.terminal.settle(0.2)
        way, status = self._way, self.terminal.exit_status
        if text := self._refused():
            if (status or 0) < 0:
                return Answer(kind="undecided", text=f"{text} (then it died of signal {-(status or 0)})")
            unknown = self._target.declared.sessions.not_found
            return Answer(kind="refused", text=text, not_found=bool(unknown and unknown.matches(text)))
        if failure:
            return Answer(kind="undecided", text=failure)
        if text := self._deleted():
            return Answer(kind="deleted", text=text, flaw=f"It ended with status {status}." if status else "")
        if way.deleted:
            return None
        if way.selects and self._keyboard.row_is_gone():
            return Answer(kind="deleted", text="The session's row left the list.")
        if status == 0 and not way.selects:
            return Answer(kind="deleted", text="It exited with status 0.")
        return None

    def _awaited(self) -> str:
        way = self._way
        without = "the row to leave the list" if way.selects else "the program to exit with status 0"
        key = f"{self._key}.deleted"
        success = f"{key}, {way.deleted}," if way.deleted else f"{without} ({key} is not set)"
        return f"{success} or a refusal, {self._refusal or f'for which {self._key}.refused is not set'}"


def _position(target: "TargetFile", name: str, session: Session) -> str:
    pattern, listing = target.declared.delete[name].position, target.listing()
    assert pattern
    rows = {match[1]: row for row in listing.splitlines() if (match := pattern.search(row))}
    ours = [session.id for session in target.run.sessions]
    if not all(any(names(row, id) for id in ours) for row in rows.values()):
        raise Stalled("A row has none of this run's ids, so no delete by position is sent.", listing)
    positions = [number for number, row in rows.items() if names(row, session.id)]
    if len(positions) != 1:
        raise Stalled(f"delete.{name}.position finds the session in {len(positions)} rows.", listing)
    return positions[0]
