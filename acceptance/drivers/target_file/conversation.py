"""One open session of a declared program, whether it draws a full screen or prints lines."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import NotDescribed, NotResumed, Stalled, TurnCut
from ...core.events import Answer
from ...core.manifest import Session, control_name
from ...core.text import squeezed
from ...host.terminal import LONGEST_ECHO, Terminal
from ...host.waiting import grace_period, poll
from ...model.script import Spawn, Turn
from ..terminal_conversation import TerminalConversation
from .deleting import DeleteInteraction
from .program import shows, title_of

if TYPE_CHECKING:
    from .target import TargetFile

_REPLY = "the model's reply on the screen"


def add_title_and_reasoning(turn: Turn, session: Session) -> None:
    """Where these have no marker of their own they carry the prompt's, so a leak of them still shows."""
    turn.title = turn.title or title_of(session)
    # But in a turn that has to be kept, a copy of the marker would hide the loss of its prompt.
    kept = turn.hold or session.name in ("fork", control_name(session.sandbox))
    turn.reasoning = turn.reasoning or f"**Thinking** {'it over' if kept else turn.cue}"


class TargetFileConversation(TerminalConversation):
    """To change a step, name a subclass in `TargetFile.conversation`.

    Example: `def close(self): self.terminal.type("\\x04"); self.terminal.wait_exit()`.
    """

    def __init__(self, target: "TargetFile", session: Session, terminal: Terminal) -> None:
        super().__init__(session, terminal)
        self._target, self._program, self._screen = target, target.program, target.declared.screen
        self._keyboard = target.program.keyboard(terminal)
        self._deleting: DeleteInteraction | None = None
        self._resumed = bool(session.ids)
        self._aborted = self._screen.aborted

    def send(self, turn: Turn) -> None:
        self._tidy_up()
        add_title_and_reasoning(turn, self.session)
        for file in turn.attachments:
            path = os.path.relpath(file, self._target.run.sandbox.folder_of(self.session.name))
            self._program.keyboard(self.terminal, file=path).play(self._screen.attach, "screen.attach")
        # An earlier turn's error may still stand on the screen.
        self._aborted = None if shows(self.terminal, self._screen.aborted) else self._screen.aborted
        self._keyboard.type(turn.prompt)
        if len(turn.prompt) > LONGEST_ECHO and not self.terminal.shows(turn.prompt[-20:]):
            # Any redraw passes for a paste's placeholder. Only an echo shows that Enter will not overtake it.
            self._keyboard.type(" (that is all)")
        self._keyboard.submit()
        self._target.in_turn.add(self.session.name)
        if self._target.scripted:
            self._reach_the_model(turn)

    def finish(self, turn: Turn) -> None:
        terminal, aborted = self.terminal, self._aborted
        self._tidy_up()
        terminal.wait(lambda: turn.reply in squeezed(terminal.text) or shows(terminal, aborted), _REPLY)
        if shows(terminal, aborted) and turn.reply not in squeezed(terminal.text):
            raise TurnCut(f"A turn of the {self.session.name} session was cut short.", self.screen())
        for step in turn.steps if self._target.scripted else ():
            if isinstance(step, Spawn):
                self._await_report(step.turn)
        self._program.wait_until_idle(terminal)
        self._target.in_turn.discard(self.session.name)
        self._target.identify(self.session, turn)
        self._tell_from_relatives()

    def finish_failed(self, turn: Turn) -> None:
        terminal = self.terminal
        terminal.settle(0.3)
        self._program.wait_until_idle(terminal, lambda: not terminal.alive or shows(terminal, self._aborted))
        self._target.in_turn.discard(self.session.name)

    @property
    def takes_pastes(self) -> bool:
        return self.terminal.takes_pastes

    def compact(self) -> None:
        if not self._screen.compact:
            raise NotDescribed("compaction")
        self._keyboard.play(self._screen.compact, "screen.compact")
        self.terminal.settle(0.5)
        self._program.wait_until_idle(self.terminal)

    def awaits_approval(self) -> bool:
        return shows(self.terminal, self._screen.approval)

    def approve(self) -> None:
        self._keyboard.play(self._screen.approve, "screen.approve")

    def shown(self) -> str:
        if not self._screen.shows_history:
            raise NotDescribed("screen")
        return super().shown()

    def entitle(self, title: str) -> None:
        """A model is asked for a title only beside a session's first turn."""
        model = self._target.declared.model
        if self._resumed or not (model and "title" in model.stores):
            self._program.keyboard(self.terminal, title=title).play(self._screen.rename, "screen.rename")
        self._target.await_title(self, title, hint=", by model.stores or screen.rename")

    def rename(self, title: str) -> None:
        # Its first turn is over, as a resumed session's is.
        self._resumed = True
        self.entitle(title)

    def draft(self, text: str) -> None:
        self._keyboard.type(text)
        self._keyboard.play(self._screen.clear, "screen.clear")
        self.terminal.wait(lambda: not self.terminal.shows(text), "screen.clear to remove a draft")

    def fork(self, fork: Session) -> "TargetFileConversation":
        if not (action := self._target.declared.sessions.fork):
            raise NotDescribed("fork")
        self.close()
        try:
            return type(self)(self._target, fork, self._program.reopen(self.session, action, "sessions.fork"))
        except NotResumed as refusal:
            raise Stalled(f"sessions.fork did not find the session: {refusal}") from None

    def cancel_delete(self) -> None:
        name = next(name for name, way in self._target.declared.delete.items() if way.asks)
        self._deleting = DeleteInteraction(self._target, name, self.session, self.terminal)
        self._deleting.cancel()

    def delete(self, way: str) -> Answer:
        deleting = self._begin_delete(way)
        return deleting.delete() if deleting else self._target.delete_closed(self.session, way)

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        if deleting := self._begin_delete(way):
            deleting.start(meanwhile)
            return deleting.answer
        meanwhile()
        answer = self._target.delete_closed(self.session, way)
        return lambda: answer

    def queues(self, way: str) -> bool:
        return self._target.declared.delete[way].queued

    def close(self) -> None:
        self._tidy_up()
        self._program.quit(self.terminal)

    def kill(self) -> None:
        if self._deleting:
            self._deleting.terminal.kill()
        super().kill()

    def _begin_delete(self, way: str) -> DeleteInteraction | None:
        """None for a request, which involves no terminal."""
        self._tidy_up()
        declared, in_turn = self._target.declared.delete[way], self.session.name in self._target.in_turn
        if declared.from_outside:
            if not in_turn:
                self.close()
        elif in_turn and not self._screen.busy:
            raise NotDescribed("busy_delete")
        if not declared.request:
            self._deleting = DeleteInteraction(self._target, way, self.session, self.terminal)
        return self._deleting

    def _await_report(self, childs: Turn) -> None:
        """A sub-agent in the background reports in a further turn, which the next keys would cut short."""
        run = self._target.run

        def reported() -> bool:
            others = (r for r in run.model.received if r.replied and not r.side and r.turn is not childs)
            return any(childs.reply.encode() in request.content for request in others)

        poll(lambda: reported() or not self.alive, grace_period(run.timeout), interval=0.1)

    def _tell_from_relatives(self) -> None:
        """A fork and its source have the same first prompt, so `select` needs a title for each."""
        target, session = self._target, self.session
        related = session.source or any(other.source == session.name for other in target.run.sessions)
        titled = session.name in target.renamed or "title" in session.markers
        if target.renames_forks and related and session.ids and not titled:
            target.renamed.add(session.name)
            self._program.keyboard(self.terminal, title=session.id).play(self._screen.rename, "screen.rename")

    def _tidy_up(self) -> None:
        """Put off until now, so that the stores are read at the moment of a delete's answer."""
        deleting, self._deleting = self._deleting, None
        if deleting:
            deleting.tidy_up()

    def _reach_the_model(self, turn: Turn) -> None:
        terminal, model = self.terminal, self._target.run.model

        def reached() -> bool:
            return bool(model.requests_for(turn))

        self._keyboard.enter_again_unless(reached)
        terminal.wait(reached, "the prompt to reach the scripted model at {model_url}, as a turn")
