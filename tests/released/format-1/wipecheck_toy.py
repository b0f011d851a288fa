"""A target in Python, for the line-based agent in tests/targets/declared/toy.py."""

from collections.abc import Sequence
from pathlib import Path

from wipecheck import (
    Answer,
    Dialect,
    NotResumed,
    Record,
    Session,
    Target,
    TerminalConversation,
    Turn,
    Unsupported,
)


class Toy(Target):
    name = executable = "toy"
    tested_version = "1.2.3"
    install = 'nothing; use --entrypoint "python tests/targets/declared/toy.py"'
    # It offers the model no tools, which would otherwise mark its requests as side requests.
    dialect = Dialect(side_request="Write a title")
    delete_ways = ("command",)
    record_globs = ("home/.toy/sessions/*",)

    def environment(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{self.run.model.url}/v1"}

    def prepare(self) -> None:
        """It needs no configuration file."""

    def open(self, session: Session) -> "ToyConversation":
        return self._converse(session, [])

    def resume(self, session: Session) -> "ToyConversation":
        return self._converse(session, ["--resume", session.id])

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        return [
            Record(session=session.name, path=self.run.sandbox.relative(path))
            for session in sessions
            for path in self.transcripts()
            if path.stem == session.id
        ]

    def delete_by_id(self, session_id: str) -> Answer:
        said = self.run.sandbox.execute([*self.command, "--delete", session_id], self.environment()).output
        if "Deleted" in said:
            return Answer(kind="deleted", text=said.strip())
        is_refusal = "No such session" in said or "is busy" in said
        return Answer(kind="refused" if is_refusal else "undecided", text=said.strip())

    def transcripts(self) -> list[Path]:
        return sorted(self.run.sandbox.home.glob(".toy/sessions/*.json"))

    def _converse(self, session: Session, arguments: list[str]) -> "ToyConversation":
        conversation = ToyConversation(self, session, arguments)
        terminal = conversation.terminal
        terminal.wait(lambda: terminal.screen.endswith(">") or terminal.shows("No such session"), "a prompt")
        if terminal.shows("No such session"):
            raise NotResumed(terminal.screen)
        return conversation


class ToyConversation(TerminalConversation):
    def __init__(self, toy: Toy, session: Session, arguments: list[str]) -> None:
        command = [*toy.command, *arguments]
        super().__init__(session, toy.run.sandbox.terminal(session.name, command, toy.environment()))
        self._toy = toy

    def send(self, turn: Turn) -> None:
        self.terminal.type(f"{turn.prompt}\r")
        self.terminal.wait(lambda: self._toy.run.model.requests_for(turn), "the prompt to reach the model")

    def finish(self, turn: Turn) -> None:
        self.terminal.wait_for(f"{turn.reply}\n>")
        stored = [path.stem for path in self._toy.transcripts() if turn.cue in path.read_text()]
        self.session.ids = self.session.ids or stored

    def shown(self) -> str:
        raise Unsupported("It does not draw a resumed session again.")

    def close(self) -> None:
        if self.alive:
            self.terminal.type("/quit\r")
            self.terminal.wait_exit()
