"""One open session on an agent's connection."""

import base64
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import NotDescribed, Stalled, TurnCut
from ...core.events import Answer
from ...core.manifest import Session
from ...host.waiting import poll, wait_until
from ...model.script import Shell, Turn
from ...model.wire import Json
from ..base import Conversation
from ..target_file.conversation import add_title_and_reasoning
from .conformance import State

if TYPE_CHECKING:
    from .connection import AgentProcess
    from .target import AcpTarget

_PROMPT = "session/prompt"
# An agent may enter a session into its list only after the first turn's answer.
_LISTING_SECONDS = 3.0


class AcpConversation(Conversation):
    def __init__(self, target: "AcpTarget", session: Session, agent: "AgentProcess") -> None:
        super().__init__(session)
        self._target, self._agent, self._id = target, agent, session.id
        agent.opened.add(self._id)
        agent.open.add(self._id)
        target.run.save()

    @property
    def alive(self) -> bool:
        return self._id in self._agent.open and self._agent.pipe.alive

    @property
    def crashed(self) -> bool:
        return bool(self._agent.pipe.exit_status)

    @property
    def takes_pastes(self) -> bool:
        return True

    def screen(self) -> str:
        return self._agent.pipe.last_lines()

    def shown(self) -> str:
        return self._agent.text_of(self._id)

    def send(self, turn: Turn) -> None:
        run = self._target.run
        add_title_and_reasoning(turn, self.session)
        if any(isinstance(step, Shell) and step.guarded for step in turn.steps):
            self._agent.asks[self._id] = []
        blocks = [{"type": "text", "text": turn.prompt}, *map(_block, turn.attachments)]
        blocks += ({"type": "resource_link", "uri": f.as_uri(), "name": f.name} for f in turn.attachments)
        if turn.attachments and self._target.takes("image") and self._target.takes("embeddedContext"):
            marker = run.mark(self.session, "resource")
            blocks.append(_resource(run.sandbox.workspace / f"{self.session.name}-unsaved.txt", marker))
        self._agent.turns[self._id] = prompt = self._agent.begin(_PROMPT, sessionId=self._id, prompt=blocks)
        self._target.in_turn.add(self.session.name)
        what = "the prompt to reach the scripted model at {model_url}, as a turn"
        wait_until(
            lambda: run.model.requests_for(turn) or prompt.done(), what, run.timeout, screen=self.screen
        )
        if not run.model.requests_for(turn):
            raise Stalled(f"The prompt never reached the scripted model: {self._end_turn()}", self.screen())

    def finish(self, turn: Turn) -> None:
        ending = self._end_turn()
        if turn.reply not in self.shown():
            raise TurnCut(f"A turn of the {self.session.name} session was cut short: {ending}", self.screen())
        if self._target.offers("list") and turn.cue == self.session.markers.get("prompt"):
            poll(lambda: self._id in self._target.list_on(self._agent), _LISTING_SECONDS, interval=1)

    def finish_failed(self, turn: Turn) -> None:
        self._end_turn()

    def entitle(self, title: str) -> None:
        self._agent.result("session/set_title", sessionId=self._id, title=title)
        self._target.await_title(self, title)

    def compact(self) -> None:
        updates = list(self._agent.updates[self._id])
        commands = [command for update in updates for command in update.get("availableCommands") or ()]
        if not any(command.get("name") == "compact" for command in commands):
            raise NotDescribed("compaction")
        self._agent.result(_PROMPT, sessionId=self._id, prompt=[{"type": "text", "text": "/compact"}])

    def awaits_approval(self) -> bool:
        asks = self._agent.asks.get(self._id)
        if asks == [] and self._agent.turns[self._id].done():
            raise Stalled(
                f"The agent asked no permission for model.guarded. {self._end_turn()}", self.screen()
            )
        return any(not ask.done() for ask in asks or ())

    def approve(self) -> None:
        self._agent.answer_asks(self._id, allow=True)

    def fork(self, fork: Session) -> "AcpConversation":
        target = self._target
        fork.ids = [self._agent.result("session/fork", sessionId=self._id, **target.place)["sessionId"]]
        forked = AcpConversation(target, fork, self._agent)
        self.let_go()
        return forked

    def delete(self, way: str) -> Answer:
        answered = self.start_delete(way)
        return wait_until(
            answered, "the answer to session/delete", self._target.run.timeout, screen=self.screen
        )

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        target, agent = self._target, self._agent
        state: State = "in mid-turn" if self.session.name in target.in_turn else "open"
        if way == "closed":
            self.let_go()
            state = "closed"
        meanwhile()
        answered = target.start_deleting(agent, self._id, state)

        def answer() -> Answer | None:
            nonlocal answered, state
            if (given := answered()) and given.kind == "refused" and state == "open":
                # The protocol lets it refuse an active session, which a client then closes.
                self.let_go()
                state = "closed"
                answered = target.start_deleting(target.agent(rather=agent), self._id, state)
                return None
            return given

        return answer

    def close(self) -> None:
        self._target.seek_what_was_deleted()
        self.let_go()

    def kill(self) -> None:
        # What the process still knows of a deleted session would go with it. A stall is on record.
        with suppress(Stalled):
            if self.session.deleted:
                self._target.seek_what_was_deleted()
        if self._id in self._agent.open:
            self._agent.pipe.kill()

    def _end_turn(self) -> str:
        reply = self._agent.await_reply(_PROMPT, self._agent.turns[self._id])
        self._target.in_turn.discard(self.session.name)
        return reply.error or f"It ended with {reply.result.get('stopReason')}."

    def let_go(self) -> None:
        agent = self._agent
        if not self.alive:
            return
        if self._target.offers("close"):
            closing = agent.begin("session/close", sessionId=self._id)
            agent.answer_asks(self._id, allow=False)
            reply = agent.await_reply("session/close", closing)
            if reply.error and not self.session.deleted:
                raise Stalled(f"session/close failed: {reply.error}", self.screen())
        agent.open.discard(self._id)
        if not (agent.open or self._target.offers("close")):
            agent.leave()


def _block(file: Path) -> Json:
    if file.suffix != ".png":
        return _resource(file, file.read_text())
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(file.read_bytes()).decode()}


def _resource(file: Path, text: str) -> Json:
    return {"type": "resource", "resource": {"uri": file.as_uri(), "mimeType": "text/plain", "text": text}}
