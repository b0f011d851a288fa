"""One open session of a declared program, whether it draws a full screen or prints lines."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import Unsupported
from ...core.events import Answer
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.terminal import ENTER, Terminal
from ...host.waiting import poll
from ...model.script import Turn
from ..terminal_conversation import TerminalConversation
from .deleting import Attempt
from .program import title_of

if TYPE_CHECKING:
    from .target import DeclaredTarget

# A loaded machine can make an interface drop an Enter. On an empty prompt, a second one does nothing.
ENTER_AGAIN_AFTER = 15.0


class DeclaredConversation(TerminalConversation):
    def __init__(self, target: "DeclaredTarget", session: Session, terminal: Terminal) -> None:
        super().__init__(session, terminal)
        self._target = target
        self._screen = target.declared.screen
        self._keyboard = target.program.keyboard(terminal, None)
        self._attempt: Attempt | None = None
        self._resumed = bool(session.ids)

    def send(self, turn: Turn) -> None:
        self._tidy_up()
        # Where these have no marker of their own they carry the prompt's, so a leak of them still shows.
        turn.title = turn.title or title_of(self.session)
        turn.reasoning = turn.reasoning or f"**Thinking** {turn.cue}"
        for file in turn.attachments:
            keyboard = self._target.program.keyboard(self.terminal, None, file=file.name)
            keyboard.play(self._screen.attach, "screen.attach")
        self._keyboard.enter(turn.prompt)
        self._target.in_turn.add(self.session.name)
        if self._target.scripted:
            self._reach_the_model(turn)

    def finish(self, turn: Turn) -> None:
        terminal = self.terminal
        self._tidy_up()
        terminal.wait(lambda: turn.reply in squeezed(terminal.text), "the model's reply on the screen")
        self._target.program.wait_until_idle(terminal)
        self._target.in_turn.discard(self.session.name)
        self._target.identify(self.session, turn)

    def shown(self) -> str:
        if not self._screen.shows_history:
            raise Unsupported("The target file does not set screen.shows_history.")
        return super().shown()

    def entitle(self, title: str) -> None:
        """A model is asked for a title only beside a session's first turn."""
        model = self._target.declared.model
        if self._resumed or not (model and "title" in model.stores):
            keyboard = self._target.program.keyboard(self.terminal, None, title=title)
            keyboard.play(self._screen.rename, "screen.rename")
        self._target.await_stored(title, "the session's title")

    def draft(self, text: str) -> None:
        self._keyboard.type(text)
        self._keyboard.play(self._screen.clear, "screen.clear")
        self.terminal.wait(lambda: not self.terminal.shows(text), "screen.clear to remove a draft")

    def fork(self, fork: Session) -> "DeclaredConversation":
        self.close()
        return self._target.fork(self.session, fork)

    def cancel_delete(self) -> None:
        name = next(name for name, way in self._target.declared.delete.items() if way.asks)
        self._attempt = Attempt(self._target, name, self.session, self.terminal)
        self._attempt.cancel()

    def delete(self, way: str) -> Answer:
        return self._new_attempt(way).delete()

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        (attempt := self._new_attempt(way)).start(meanwhile)
        return attempt.answer

    def close(self) -> None:
        self._tidy_up()
        self._target.program.quit(self.terminal)

    def kill(self) -> None:
        if self._attempt:
            self._attempt.kill()
        super().kill()

    def _new_attempt(self, way: str) -> Attempt:
        self._tidy_up()
        in_turn = self.session.name in self._target.in_turn
        if self._target.declared.delete[way].arguments is not None:
            if not in_turn:
                self.close()
        elif in_turn and not self._screen.busy:
            raise Unsupported("The target file has no screen.busy, so no keys are typed during a turn.")
        self._attempt = Attempt(self._target, way, self.session, self.terminal)
        return self._attempt

    def _tidy_up(self) -> None:
        """Put off until now, so that the stores are read at the moment of a delete's answer."""
        attempt, self._attempt = self._attempt, None
        if attempt:
            attempt.tidy_up()

    def _reach_the_model(self, turn: Turn) -> None:
        terminal, model = self.terminal, self._target.run.model

        def reached() -> bool:
            return bool(model.requests_for(turn))

        if not poll(lambda: reached() or not terminal.alive, min(ENTER_AGAIN_AFTER, terminal.timeout / 4)):
            terminal.type(ENTER)
        terminal.wait(reached, "the prompt to reach the scripted model at {model_url}, as a turn")
