"""Plays cases on one target in one sandbox, and holds what lasts from one operation to the next."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import singledispatch

from pydantic_core import to_jsonable_python

from ..core.capabilities import Skip
from ..core.case import Case
from ..core.errors import NotDescribed, Stalled, Unsupported
from ..core.events import DeleteCall, Performed, Record, StepEnded
from ..core.manifest import MAIN, Session
from ..core.operations import Operation
from ..drivers.base import Conversation, Target
from ..host.waiting import wait_until
from ..model.script import Turn
from ..model.words import to_words
from .progress import Progress


@singledispatch
def perform(operation: Operation, player: "Player") -> None:
    """Carries out one operation. Each kind registers a function, which acts and records but never judges.

    @perform.register
    def _archive(operation: Archive, player: Player) -> None:
        player.target.archive(player.session(operation.session), away=True)
    """
    raise NotImplementedError(f"nothing performs {type(operation).__name__}")


@dataclass
class LastDelete:
    session: Session
    # How many delete requests the product had sent before it. None once its own are in the history.
    earlier_calls: int | None
    # On the monotonic clock: when it began or, once answered, when that was.
    at: float


class Player:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.host = target.run
        self.progress = Progress()
        # Those that are open now, by session name.
        self.conversations: dict[str, Conversation] = {}
        self.last_delete: LastDelete | None = None
        # A new session has taken a turn since the last delete, and since the target last started.
        self.followed_up = False

    def play_case(self, case: Case) -> None:
        with self.step(case.name, [check.id for check in case.checks]):
            try:
                self.play(case.operations)
            finally:
                for name in [name for name in self.conversations if name != "root"]:
                    self.conversations.pop(name).kill()

    def play(self, operations: Iterable[Operation]) -> None:
        for operation in operations:
            arguments = to_jsonable_python(operation, fallback=repr)
            self.host.record(Performed(operation=type(operation).__name__, arguments=arguments))
            perform(operation, self)

    @contextmanager
    def step(self, name: str, checks: Sequence[str] = ()) -> Iterator[None]:
        """A stall makes the named checks unknown, and `Unsupported` skips them. With none, either stalls."""
        host, started = self.host, time.monotonic()
        host.step = name if host.name == MAIN else f"{host.name}: {name}"
        host.tell(self.progress.line_for(host.step))
        ended = StepEnded(name=host.step, seconds=0, outcome="stalled", checks=list(checks))
        try:
            yield
            ended.outcome = "done"
        except Unsupported as lack:
            described = not isinstance(lack, NotDescribed)
            skip = Skip(str(lack)) if described else self.target.capabilities.without(str(lack))
            if not checks:
                raise Stalled(f'The step "{name}" cannot be left out. {skip.reason}') from None
            ended.outcome, ended.skip, ended.reason = "unsupported", skip, skip.reason
        except Stalled as stall:
            ended.reason, ended.screen = stall.reason, stall.screen
            if not checks:
                raise
            host.tell(f"  {stall}")
        finally:
            ended.seconds = round(time.monotonic() - started, 3)
            host.record(ended)
            host.step = ""

    def session(self, name: str) -> Session:
        for session in self.host.manifest.sessions:
            if session.name == name:
                return session
        raise Stalled(f"An earlier step did not get as far as making the {name} session.")

    def conversation(self, name: str) -> Conversation:
        if name not in self.conversations:
            raise Stalled(f"The {name} session is not open.")
        return self.conversations[name]

    def hold(self, conversation: Conversation) -> Conversation:
        """Later operations find it under its session's name, and it ends with the case."""
        self.conversations[conversation.session.name] = conversation
        return conversation

    def new_turn(self, session: Session, label: str = "") -> Turn:
        """A plain turn with fresh markers: `prompt` and `reply`, or `LABEL` and `LABEL_reply`."""
        cue = self.host.mark(session, label or "prompt")
        reply = self.host.mark(session, f"{label}_reply" if label else "reply")
        return Turn(cue=cue, reply=reply, title=session.markers.get("title", ""))

    def script(self, turn: Turn) -> Turn:
        """Tell the scripted model of a finished turn or, for a real model, put the turn into words."""
        if self.target.scripted:
            self.host.model.expect(turn)
        else:
            turn.prompt = to_words(turn)
        return turn

    def begin(self, conversation: Conversation, turn: Turn) -> None:
        conversation.send(self.script(turn))
        self.host.save()

    def say(self, conversation: Conversation, turn: Turn) -> None:
        self.begin(conversation, turn)
        conversation.finish(turn)

    def records(self, sessions: Iterable[Session]) -> list[Record]:
        asked = {session.name: session for session in sessions if session.ids}
        # A fork's file has its source's text, and could be taken for the source's if nobody claimed it.
        forks = [session for session in self.host.sessions if session.source and session.name not in asked]
        try:
            records = self.target.records([*asked.values(), *forks])
            return [record for record in records if all(record.session != fork.name for fork in forks)]
        except (OSError, sqlite3.Error) as error:
            raise Stalled(f"Cannot read the product's stores: {error}.") from None

    def require_in_sandbox(self, session: Session) -> None:
        """Comes before every delete: a product that stores elsewhere may be at the user's own data."""
        what = f"the {session.name} session to be stored inside the sandbox; until it is, no delete is sent"
        wait_until(lambda: self.records([session]), what, self.host.timeout, interval=0.1)

    def delete_calls(self) -> list[DeleteCall]:
        return self.target.service.delete_calls() if self.target.service else []
