"""One open session of a declared program, whether it draws a full screen or prints lines."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import NotDescribed, TurnCut
from ...core.events import Answer
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.terminal import ENTER, Terminal
from ...host.waiting import poll
from ...model.script import Turn
from ..terminal_conversation import TerminalConversation
from .deleting import DeleteInteraction
from .program import shows, title_of

if TYPE_CHECKING:
    from .target import TargetFile

# A loaded machine can make an interface drop an Enter. On an empty prompt, a second one does nothing.
ENTER_AGAIN_AFTER = 15.0


class TargetFileConversation(TerminalConversation):
    """To change a step, name a subclass in `TargetFile.conversation`.

    Example: `def draft(self, text): self.terminal.paste(text); ...`.
    """

    def __init__(self, target: "TargetFile", session: Session, terminal: Terminal) -> None:
        super().__init__(session, terminal)
        self._target = target
        self._screen = target.declared.screen
        self._keyboard = target.program.keyboard(terminal)
        self._deleting: DeleteInteraction | None = None
        self._resumed = bool(session.ids)

    def send(self, turn: Turn) -> None:
        self._tidy_up()
        # Where these have no marker of their own they carry the prompt's, so a leak of them still shows.
        turn.title = turn.title or title_of(self.session)
        turn.reasoning = turn.reasoning or f"**Thinking** {turn.cue}"
        for file in turn.attachments:
            keyboard = self._target.program.keyboard(self.terminal, file=file.name)
            keyboard.play(self._screen.attach, "screen.attach")
        self._keyboard.enter(turn.prompt)
        self._target.in_turn.add(self.session.name)
        if self._target.scripted:
            self._reach_the_model(turn)

    def finish(self, turn: Turn) -> None:
        terminal = self.terminal
        self._tidy_up()

        def replied() -> bool:
            return turn.reply in squeezed(terminal.text)

        terminal.wait(
            lambda: replied() or shows(terminal, self._screen.aborted), "the model's reply on the screen"
        )
        if not replied() and shows(terminal, self._screen.aborted):
            raise TurnCut(
                f"A turn of the {self.session.name} session ended without its reply.", self.screen()
            )
        self._target.program.wait_until_idle(terminal)
        self._target.in_turn.discard(self.session.name)
        self._target.identify(self.session, turn)

    def shown(self) -> str:
        if not self._screen.shows_history:
            raise NotDescribed("screen")
        return super().shown()

    def entitle(self, title: str) -> None:
        """A model is asked for a title only beside a session's first turn."""
        model = self._target.declared.model
        if self._resumed or not (model and "title" in model.stores):
            keyboard = self._target.program.keyboard(self.terminal, title=title)
            keyboard.play(self._screen.rename, "screen.rename")
        self._target.await_stored(title, "the session's title")

    def draft(self, text: str) -> None:
        self._keyboard.type(text)
        self._keyboard.play(self._screen.clear, "screen.clear")
        self.terminal.wait(lambda: not self.terminal.shows(text), "screen.clear to remove a draft")

    def fork(self, fork: Session) -> "TargetFileConversation":
        self.close()
        return self._target.fork(self.session, fork)

    def cancel_delete(self) -> None:
        name = next(name for name, way in self._target.declared.delete.items() if way.asks)
        self._deleting = DeleteInteraction(self._target, name, self.session, self.terminal)
        self._deleting.cancel()

    def delete(self, way: str) -> Answer:
        return self._begin_delete(way).delete()

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        (deleting := self._begin_delete(way)).start(meanwhile)
        return deleting.answer

    def close(self) -> None:
        self._tidy_up()
        self._target.program.quit(self.terminal)

    def kill(self) -> None:
        if self._deleting:
            self._deleting.kill()
        super().kill()

    def _begin_delete(self, way: str) -> DeleteInteraction:
        self._tidy_up()
        in_turn = self.session.name in self._target.in_turn
        if self._target.declared.delete[way].arguments is not None:
            if not in_turn:
                self.close()
        elif in_turn and (not self._screen.busy or "busy_delete" in self._target.lacks):
            raise NotDescribed("busy_delete")
        self._deleting = DeleteInteraction(self._target, way, self.session, self.terminal)
        return self._deleting

    def _tidy_up(self) -> None:
        """Put off until now, so that the stores are read at the moment of a delete's answer."""
        deleting, self._deleting = self._deleting, None
        if deleting:
            deleting.tidy_up()

    def _reach_the_model(self, turn: Turn) -> None:
        terminal, model = self.terminal, self._target.run.model

        def reached() -> bool:
            return bool(model.requests_for(turn))

        if not poll(lambda: reached() or not terminal.alive, min(ENTER_AGAIN_AFTER, terminal.timeout / 4)):
            terminal.type(ENTER)
        terminal.wait(reached, "the prompt to reach the scripted model at {model_url}, as a turn")
