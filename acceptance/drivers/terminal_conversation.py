"""What every conversation in a terminal has in common."""

from collections.abc import Callable

from ..core.manifest import Session
from ..host.terminal import Terminal
from ..host.waiting import Found, wait_until
from ..model.script import Turn
from .base import Conversation


class TerminalConversation(Conversation):
    def __init__(self, session: Session, terminal: Terminal) -> None:
        super().__init__(session)
        self.terminal = terminal

    @property
    def alive(self) -> bool:
        return self.terminal.alive

    @property
    def crashed(self) -> bool:
        return bool(self.terminal.exit_status)

    def finish_failed(self, turn: Turn) -> None:
        self.terminal.settle(0.5)

    def screen(self) -> str:
        return self.terminal.screen

    def shown(self) -> str:
        return self.terminal.text

    def queues(self, way: str) -> bool:
        """During a turn, it holds this delete back until the turn has ended."""
        return False

    def kill(self) -> None:
        self.terminal.kill()


def wait_in(
    conversation: Conversation,
    condition: Callable[[], Found | None],
    what: str,
    timeout: float,
    interval: float = 0.02,
) -> Found:
    """Wait for something that the conversation has to do. Where its program has ended, it never will."""
    if isinstance(conversation, TerminalConversation):
        return conversation.terminal.wait(condition, what, timeout, interval)
    return wait_until(condition, what, timeout, screen=conversation.screen, interval=interval)
