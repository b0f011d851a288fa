"""One Codex interface in a pty."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import Stalled, TurnCut
from ...core.events import Answer
from ...core.manifest import Session
from ...core.text import squeezed
from ...drivers.numbered_menu import NumberedMenu
from ...drivers.terminal_conversation import TerminalConversation
from ...host.terminal import CTRL_C, ENTER, Terminal
from ...model.script import Turn

if TYPE_CHECKING:
    from .target import Codex

_STATE = re.compile(r"\x1b\]7501;state=(\w+)")
_BUSY = "'/delete' is disabled while a task is in progress."
_REFUSALS = (_BUSY, "Failed to delete current thread")
_HAS_FORK = "forked history still references it"
# The screen that follows a delete. The menu has the same words in lower case.
_DELETED = "Command Center"
_FORKED = "Thread forked from"


def states(terminal: Terminal) -> list[str]:
    """What Codex has told the terminal about itself: idle, working, done, error or blocked."""
    return _STATE.findall(terminal.cast.output)


class CodexConversation(TerminalConversation):
    def __init__(self, codex: "Codex", session: Session, terminal: Terminal) -> None:
        super().__init__(session, terminal)
        self._codex = codex
        self._menu = NumberedMenu(codex.run, terminal, footer="esc back", floats=True)
        self._states_before_turn = 0

    def send(self, turn: Turn) -> None:
        for image in turn.attachments:
            attached = self.terminal.watch_for("[Image #")
            self.terminal.paste(image.name)
            self.terminal.wait(attached, "the image to be attached")
        self._states_before_turn = len(states(self.terminal))
        self._submit(turn.prompt)
        self.terminal.wait(lambda: self._codex.run.model.requests_for(turn), "the prompt to reach the model")
        self._codex.identify(self.session, turn)

    def finish(self, turn: Turn) -> None:
        def ended() -> str | None:
            since = states(self.terminal)[self._states_before_turn :]
            # An idle can come before the turn begins, so it counts only after working.
            later = since[since.index("working") :] if "working" in since else []
            return next((state for state in later if state in ("done", "error", "idle")), None)

        if (state := self.terminal.wait(ended, "the turn to end")) != "done":
            raise TurnCut(f"A turn of the {self.session.name} session ended as {state}.", self.screen())

    def entitle(self, title: str) -> None:
        """The model names the session beside the first turn. Leaving earlier would drop the name."""
        self.terminal.wait_for(title)

    def draft(self, text: str) -> None:
        self._enter(text)
        self.terminal.type(CTRL_C)
        self.terminal.wait(lambda: not self.terminal.shows(text), "the draft to be cleared")

    def fork(self, fork: Session) -> "CodexConversation":
        self._submit("/fork")
        self.terminal.wait(lambda: self._menu.selected() or self.terminal.shows(_FORKED), "the fork")
        # In a git repository it asks where the fork should run. The default is the same folder.
        if self._menu.selected():
            self.terminal.type(ENTER)
            self.terminal.wait_for(_FORKED)
        return CodexConversation(self._codex, fork, self.terminal)

    def cancel_delete(self) -> None:
        if refusal := self._open_menu():
            raise Stalled(f"/delete opened no menu: {refusal.text}", self.screen())
        self._menu.take_default()

    def delete(self, way: str) -> Answer:
        return self.terminal.wait(self.start_delete(way), "the outcome of the delete")

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        if refusal := self._open_menu():
            return lambda: refusal
        self._menu.select_yes()
        meanwhile()
        said = self.terminal.watch_for(_DELETED, *_REFUSALS)
        self.terminal.type(ENTER)

        def answered() -> Answer | None:
            if (text := said()) == _DELETED:
                return Answer(kind="deleted", text=f"It went to the {text}.")
            return self._refusal(text) if text else None

        return answered

    def close(self) -> None:
        if not self.alive:
            return
        if self.terminal.shows(_DELETED):
            self.terminal.type(CTRL_C)
        else:
            self._submit("/quit")
        self.terminal.wait_exit()

    def _enter(self, text: str) -> None:
        # Typed text followed by Enter is taken for a paste that holds a line end, so paste it openly.
        echoed = self.terminal.watch_for(text[-20:])
        self.terminal.paste(text)
        self.terminal.wait(echoed, "the text to appear in the composer")

    def _submit(self, text: str) -> None:
        self._enter(text)
        self.terminal.type(ENTER)

    def _open_menu(self) -> Answer | None:
        refused = self.terminal.watch_for(*_REFUSALS)
        self._submit("/delete")
        text = self.terminal.wait(lambda: refused() or self._menu.selected(), "the delete menu")
        return self._refusal(text) if text in _REFUSALS else None

    def _refusal(self, text: str) -> Answer:
        self.terminal.settle()
        screen = self.screen()
        whole = screen[screen.rindex(text) :].split("\n\n")[0] if text in screen else text
        # The second text heads any error, also one that leaves the outcome open.
        refused = text == _BUSY or squeezed(_HAS_FORK) in squeezed(whole)
        return Answer(kind="refused" if refused else "undecided", text=" ".join(whole.split()))
