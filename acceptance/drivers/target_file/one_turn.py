"""A program that is given its prompt as an argument, prints the reply, and exits."""

from collections.abc import Callable

from ...core.errors import Stalled
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.terminal import Terminal
from ...model.script import Turn
from ..terminal_conversation import TerminalConversation


class OneTurn(TerminalConversation):
    def __init__(self, session: Session, start: Callable[[str], Terminal]) -> None:
        self.session, self._start = session, start

    def send(self, turn: Turn) -> None:
        self.terminal = self._start(turn.prompt)

    def finish(self, turn: Turn) -> None:
        self.terminal.wait_exit()
        if turn.reply not in squeezed(self.terminal.text):
            raise Stalled(f"The {self.session.name} turn ended without the model's reply.", self.screen())

    def close(self) -> None:
        """It has ended with its turn."""

    def kill(self) -> None:
        if hasattr(self, "terminal"):
            super().kill()
