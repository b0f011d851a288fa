"""One Mind client in a pty."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from ... import Answer, Session, Stalled, TerminalConversation, Turn, TurnCut
from ...cases import Exchange, Player
from ...tools import BACKSPACE, ENTER, Terminal, squeezed
from .menu import NumberedMenu
from .protocol import CHAT_ROUTE, DISABLED, FINAL_STATUSES, FORK_ROUTE, FORKED, RECOVERED, REFUSALS, UNDECIDED

if TYPE_CHECKING:
    from .target import Mind


def mind_of(player: Player) -> "Mind":
    return cast("Mind", player.target)


def client_of(player: Player, session: str) -> "MindConversation":
    return cast(MindConversation, player.conversation(session))


class MindConversation(TerminalConversation):
    def __init__(self, mind: "Mind", session: Session, terminal: Terminal) -> None:
        super().__init__(session, terminal)
        self.mind = mind
        self.menu = NumberedMenu(mind.run, terminal, mind.settle_seconds)
        self._in_turn = False

    def submit(self, text: str) -> None:
        self.terminal.compose(text)
        self.terminal.type(ENTER)

    def send(self, turn: Turn) -> None:
        self.submit(" ".join([turn.prompt, *(f"@{path.name}" for path in turn.attachments)]))
        chat = self._await_chat(turn)
        if chat.request.get("turn_id") not in self.session.turns:
            raise Stalled(
                f"The prompt for the {self.session.name} session went to another one.", self.screen()
            )
        self._in_turn = True

    def finish(self, turn: Turn) -> None:
        chat = self._await_chat(turn)
        turn_id, last_read = chat.request["turn_id"], time.monotonic()

        def ended() -> tuple[str, str] | None:
            nonlocal last_read
            # Each read copies a database, so read seldom while the reply is still streaming.
            if time.monotonic() < last_read + (0.01 if chat.ended else 0.25):
                return None
            last_read = time.monotonic()
            run = self.mind.stores.run_of(turn_id)
            return run if run and run[1] in FINAL_STATUSES else None

        run_id, status = self.terminal.wait(ended, "the turn's end to be stored in the sandbox's runtime.db")
        self._in_turn = False
        # Some rows name only the run, and a delete removes the link from it to the session.
        self.session.aliases.append(run_id)
        self.mind.run.save()
        if status != "completed":
            raise TurnCut(f"A turn of the {self.session.name} session ended as {status}.", self.screen())

    @property
    def takes_pastes(self) -> bool:
        return self.terminal.takes_pastes

    def finish_failed(self, turn: Turn) -> None:
        with suppress(TurnCut):
            self.finish(turn)

    def try_turn(self, turn: Turn) -> bool:
        """A client that had switched sessions would reply too, but under other ids."""
        terminal, earlier = self.terminal, len(self.session.turns)
        refused, replied = terminal.watch_for("■"), terminal.watch_for(turn.reply)
        self.submit(turn.prompt)
        terminal.wait(lambda: refused() or replied() or not terminal.alive, "a reply or a refusal")
        if replied():
            with suppress(TurnCut):
                self.finish(turn)
        terminal.settle()
        return bool(replied()) and len(self.session.turns) > earlier

    def draft(self, text: str) -> None:
        self.terminal.compose(text)
        self.terminal.type(BACKSPACE * len(text))
        self.terminal.wait(lambda: not self.terminal.shows(text), "the draft to be erased")

    def fork(self, fork: Session) -> "MindConversation":
        earlier = len(self.mind.service.proxy.exchanges)
        switched = self.terminal.watch_for(FORKED)
        self.submit("/fork")

        def answered() -> Exchange | None:
            return next(
                (e for e in self.mind.service.proxy.exchanges[earlier:] if e.path == FORK_ROUTE and e.ended),
                None,
            )

        status = self.terminal.wait(answered, "the service to answer /fork").status
        if not fork.ids:
            raise Stalled(f"The service answered /fork with {status} and no new session.", self.screen())
        self.terminal.wait(switched, "the client to switch to the fork")
        self.terminal.settle(self.mind.settle_seconds)
        self.mind.clients[fork.name] = self.mind.clients.pop(self.session.name)
        return MindConversation(self.mind, fork, self.terminal)

    def open_menu(self) -> Answer | None:
        """Type /delete. An answer means that no menu opened."""
        deadline = time.monotonic() + min(self.terminal.timeout, 5)
        while True:
            answered = self.watch_for_answer()
            self.submit("/delete")
            answer = self.terminal.wait(lambda: answered() or self.menu.selected(), "the delete menu")  # noqa: B023
            if not isinstance(answer, Answer):
                return None
            # The client may stay busy for a moment after it has stored a turn's end.
            if self._in_turn or DISABLED not in answer.text or time.monotonic() > deadline:
                return answer
            self.terminal.settle(0.3)

    def cancel_delete(self) -> None:
        if answer := self.open_menu():
            raise Stalled(f"/delete opened no menu: {answer.text}", self.screen())
        self.menu.take_default()

    def delete(self, way: str) -> Answer:
        return self.terminal.wait(self.start_delete(way), "the outcome of the delete")

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        if answer := self.open_menu():
            return lambda: answer
        self.menu.select_yes()
        meanwhile()
        answered = self.watch_for_answer()
        self.terminal.type(ENTER)
        return answered

    def recover(self, request_id: str) -> Answer:
        answered, recovered = self.watch_for_answer(), self.terminal.watch_for(RECOVERED)
        self.submit(f"/delete recover {request_id}")
        return self.terminal.wait(
            lambda: Answer(kind="deleted", text=RECOVERED) if recovered() else answered(),
            "the outcome of the recovery",
        )

    def watch_for_answer(self) -> Callable[[], Answer | None]:
        """A condition for the next outcome of a delete. Mind's only sign of success is to exit with 0."""
        said, offered = self.terminal.watch_for(*REFUSALS, *UNDECIDED), self.terminal.watch_for("mind resume")

        def answered() -> Answer | None:
            status = self.terminal.exit_status
            if text := said():
                self.terminal.settle(self.mind.settle_seconds)
                message = self._message(text)
                if text in UNDECIDED:
                    return Answer(kind="undecided", text=message, cause=UNDECIDED[text])
                # During a turn, a refusal for another reason says nothing about the guard on busy sessions.
                counts = not self._in_turn or text == DISABLED or "(session_busy)" in message
                return Answer(kind="refused" if counts else "undecided", text=message)
            if status is None:
                return None
            flaw = "It offered to resume the session that it had deleted." if offered() else ""
            return Answer(
                kind="undecided" if status else "deleted", text=f"Mind exited with {status}.", flaw=flaw
            )

        return answered

    def close(self) -> None:
        if self.alive:
            self.submit("/quit")
            if status := self.terminal.wait_exit():
                raise Stalled(f"Mind exited with {status} on /quit.", self.screen())

    def _await_chat(self, turn: Turn) -> Exchange:
        def chat() -> Exchange | None:
            chats = (e for e in self.mind.service.proxy.exchanges if e.path == CHAT_ROUTE)
            return next((e for e in chats if turn.cue in e.request_markers), None)

        return self.terminal.wait(chat, "the prompt to reach the service")

    def _message(self, text: str) -> str:
        """The whole of the newest message that holds this text, with its code or request id."""
        messages = [part.split("\n\n")[0] for part in self.terminal.text.split("■")]
        return " ".join(next((m for m in reversed(messages) if squeezed(text) in squeezed(m)), text).split())
