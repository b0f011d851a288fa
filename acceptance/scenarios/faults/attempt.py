"""One fault on one fresh session: the moves that the cases share, and the states that they record."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...checks.check import Check
from ...checks.faults import FaultFired, FaultState, Standing, When
from ...core.errors import NotResumed, Stalled, Unsupported
from ...core.events import Answer
from ...core.manifest import Session
from ...core.text import squeezed
from ...drivers.base import BY_ID, Conversation
from ...host.host import Host
from ...host.injection import Fault, Injection
from ...host.waiting import poll, wait_until
from ...model.script import Shell, Spawn, Turn
from ...model.words import to_words
from ...run.look import LONGEST_SETTLING, digest, require_in_sandbox
from ...targets.fault_support import NO_INTENT
from ..case import Case
from ..talk import ask_to_delete, delete_calls, new_turn, note_deleted, say
from .standing import standings

# Shortened waits to try in turn. On a busy machine the product may give up before the fault can fire.
PATIENCES = (0.3, 3.0, 15.0)


class Attempt:
    conversation: Conversation

    def __init__(self, run: Host, check: str, cleanup: ExitStack) -> None:
        self.run, self.check, self.subject = run, check, ""
        self.support, self.way = run.target.faults, run.target.delete_ways[0]
        self.bystanders = [run.manifest.session("control")]
        # Files that must come through unchanged, with their digests.
        self.guarded: dict[Path, str] = {}
        self.cleanup = cleanup

    def require_intent(self) -> None:
        if not self.support.saves_intent:
            raise Unsupported(NO_INTENT)

    def new_session(self, suffix: str = "") -> Session:
        return self.run.new_session("probe", self.check.replace(".", "-").replace("_", "-") + suffix)

    def own(self, conversation: Conversation) -> Conversation:
        """It ends with the case, whatever happens."""
        self.cleanup.callback(conversation.kill)
        return conversation

    def begin(self, *, family: bool = False, patience: float | None = None) -> None:
        self.hold_session(family=family, patience=patience)
        self.note("before")

    def hold_session(self, *, family: bool, patience: float | None) -> None:
        """With `family`, it runs a tool and a sub-agent, so that every store has it."""
        run, target = self.run, self.run.target
        self.session = session = self.new_session()
        self._impatient = bool(patience)
        self._earlier_look_ups = len(self.support.look_ups())
        self.conversation = self.own(
            self.support.open_impatient(session, patience) if patience else target.open(session)
        )
        turn, child = new_turn(run, session), None
        if family and "tool" in target.channels:
            turn.steps.append(Shell("echo done"))
        if family and target.subagent_depth and self.support.uses_subagent:
            child = run.new_session("probe", f"{session.name}-child", parent=session)
            turn.steps.append(Spawn(childs_turn := new_turn(run, child)))
        say(run, self.conversation, turn)
        if child:
            target.identify(child, childs_turn)
            if not child.ids:
                raise Stalled("The model started no sub-agent, which this fault needs.")

    def stored(self) -> dict[str, Standing]:
        """The standings, once the session's reply is in its record. Products write late."""
        found: dict[str, Standing] = {}

        def written() -> bool:
            found.update(standings(self.run, [self.session, *self.bystanders]))
            return self.session.markers["reply"] in found[self.session.name].markers

        poll(written, min(self.run.timeout, LONGEST_SETTLING), interval=0.1)
        return found

    def add_bystander(self) -> Conversation:
        other = self.new_session("-bystander")
        conversation = self.own(self.run.target.open(other))
        say(self.run, conversation, new_turn(self.run, other))
        self.bystanders.append(other)
        return conversation

    def fired(self, fired: bool, how: str) -> bool:
        self.run.record(FaultFired(session=self.session.name, fired=fired, how=how))
        return fired

    def note(self, when: When, answer: Answer | None = None, **seen: bool | None) -> FaultState:
        run, session, support = self.run, self.session, self.support
        if answer and answer.kind == "deleted":
            note_deleted(run, session)
        bystanders = self.stored() if when == "before" else standings(run, [session, *self.bystanders])
        look_ups = support.look_ups()[self._earlier_look_ups :]
        intent = support.intent(session) if support.saves_intent else None
        state = FaultState(
            check=self.check,
            session=session.name,
            subject=self.subject,
            when=when,
            answer=answer,
            own=bystanders.pop(session.name),
            bystanders=bystanders,
            harmed_files=[run.sandbox.relative(p) for p, was in self.guarded.items() if digest(p) != was],
            deletes=[call.request_id for call in delete_calls(run) if call.root == session.id],
            look_ups=[str(exchange.request.get("request_id")) for exchange in look_ups],
            intent=intent,
            intent_shown=intent in squeezed(self.conversation.shown()) if intent else None,
        )
        self.latest = run.record(state.model_copy(update=seen))
        return self.latest

    def delete(self) -> Answer:
        if self.way == BY_ID:
            self.conversation.close()
        return ask_to_delete(self.run, self.session, self.way, self.conversation)

    def start_delete(self, meanwhile: Callable[[], None] = lambda: None) -> Callable[[], Answer | None]:
        require_in_sandbox(self.run, self.session)
        return self.conversation.start_delete(self.way, meanwhile)

    def delete_under(self, fault: Fault) -> tuple[Answer, Injection]:
        with self.support.proxy.inject(fault, self.session) as injection:
            return self.delete(), injection

    def struck(self, injection: Injection) -> bool:
        """Record whether a fault at the proxy fired. One that spoils a reply needs a real success."""
        name, status = injection.fault.name, injection.service_status
        if not injection.fired:
            return self.fired(False, f"No delete passed the proxy that could get this: {name}.")
        if injection.fault.reaches_service and status not in (200, 204):
            return self.fired(False, f"The service itself answered {status}.")
        return self.fired(True, f"Injected: {name}.")

    @contextmanager
    def held(self, fault: Fault) -> Iterator[tuple[Injection, Callable[[], Answer | None]]]:
        """Confirm the delete, and enter the block once the proxy holds its request or its reply."""
        with self.support.proxy.inject(fault, self.session) as injection:
            answered = self.start_delete()
            self.wait(lambda: injection.fired or answered(), "the delete to reach the proxy")
            yield injection, answered

    def wait(self, condition: Callable[[], object], what: str) -> None:
        wait_until(condition, what, self.run.timeout, screen=self.conversation.screen)

    def outcome(self, answered: Callable[[], Answer | None]) -> Answer:
        what = "the outcome of the delete"
        return wait_until(answered, what, self.run.timeout, screen=self.conversation.screen)

    def try_turn(self, conversation: Conversation, label: str) -> bool:
        """Whether the product takes one more turn in this conversation's session."""
        if not conversation.alive:
            return False
        turn, session = self.scripted_turn(conversation.session, label), conversation.session
        self.support.try_turn(conversation, turn)
        self.run.save()
        with suppress(Unsupported):
            return turn.reply in squeezed(conversation.shown())
        return turn.reply in standings(self.run, [session])[session.name].markers

    def scripted_turn(self, session: Session, label: str) -> Turn:
        turn = new_turn(self.run, session, label)
        if self.run.target.scripted:
            self.run.model.expect(turn)
        else:
            turn.prompt = to_words(turn)
        return turn

    def resume(self) -> bool:
        try:
            self.conversation = self.own(self.run.target.resume(self.session))
        except NotResumed:
            return False
        return True

    def restart(self) -> None:
        """Leave, and go on in a new process with an empty session."""
        self.conversation.close()
        self.conversation = self.own(self.run.target.open(self.new_session("-empty")))

    def finish(self) -> None:
        """With the fault lifted, end the job: recover what is pending, or else delete again."""
        run, latest, answer = self.run, self.latest, None
        if latest.intent:
            if latest.own.turns:
                self.support.deliver(self.session)
            if self._impatient or not self.conversation.alive:
                self.restart()
            answer = self.support.recover(self.conversation, latest.intent)
        elif any(record.session == self.session.name for record in latest.own.records):
            self.conversation.close()
            if self.resume():
                answer = self.delete()
            elif BY_ID in run.target.delete_ways:
                answer = ask_to_delete(run, self.session, BY_ID, None)
        self.note("end", answer)


def fault_case(title: str, check: Check, play: Callable[[Attempt], object]) -> Case:
    def whole(run: Host) -> None:
        with ExitStack() as cleanup:
            play(Attempt(run, check.id, cleanup))

    return Case(f"fault: {title}", "last", whole, [check], standalone=True)
