"""A sandbox that is put back again and again, and what is asked of the product each time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from signal import SIGKILL

from ...core.capabilities import BY_ID
from ...core.crashes import Listing, Restarted
from ...core.errors import NotResumed, OpenElsewhere, Stalled, Unsupported
from ...core.escapes import without_escapes
from ...core.events import Answer, Match, Resumed, Scanned, Unread
from ...core.manifest import Session
from ...core.operations import Close, Kill, Start, Stop
from ...core.text import squeezed
from ...drivers.faults import SavesRequests
from ...host.process import Process
from ...host.snapshots import Snapshot, Snapshots
from ...host.terminal import Terminal
from ...host.waiting import grace_period, poll
from ..operations.delete import ask_to_delete, ways_without_conversation
from ..operations.observe import await_quiet
from ..operations.reopen import await_shown, named_in
from ..player import Player


class Rewinding:
    """It begins where the control and `session` are stored, and closed."""

    def __init__(self, player: Player, session: Session, way: str) -> None:
        self.player, self.session, self.way = player, session, way
        self._host, self._target, self._sandbox = player.host, player.target, player.host.sandbox
        self.snapshots = Snapshots(self._sandbox)
        self.base = self.at_rest()
        self._sandbox.confinement.gate().use()

    def at_rest(self) -> Snapshot:
        """End every program, and copy the sandbox."""
        self._end_programs()
        return self.snapshots.take()

    @contextmanager
    def started_on(self, snapshot: Snapshot) -> Iterator[None]:
        self._go_to(snapshot)
        try:
            self.player.play([Start()])
            yield
        finally:
            self.player.play([Kill(name) for name in list(self.player.conversations)])

    def rewind(self) -> None:
        """So that the steps after this one find every session whole, as the history says that it is."""
        self._go_to(self.base)
        self.player.play([Start()])

    def restart(self, *, with_session: bool = True) -> Restarted:
        """List the sessions, and resume each. The one to be deleted stays open."""
        listing, resumes = self.listing(), [self.resume(self._host.control)]
        self.close(self._host.control)
        resumes += [self.resume(self.session)] if with_session else []
        return Restarted(listing=listing, resumes=list(filter(None, resumes)), scan=self.scan())

    def listing(self) -> Listing | None:
        failed = self.failure_from_now()
        try:
            text = squeezed(self._target.listing())
        except Unsupported:
            return None
        except Stalled as stall:
            if not failed():
                raise
            return Listing(failure=last_words(stall))
        return Listing(sessions=named_in(text, self.player))

    def resume(self, session: Session) -> Resumed | None:
        failed, resumed = self.failure_from_now(), Resumed(session=session.name, opened=False)
        try:
            conversation = self.player.hold(self._target.resume(session))
        except Unsupported:
            return None
        except NotResumed as refusal:
            return resumed.model_copy(update={"refusal": str(refusal)})
        except Stalled as stall:
            if not (failed() or isinstance(stall, OpenElsewhere)):
                raise
            return resumed.model_copy(update={"refusal": last_words(stall)})
        resumed.opened = True
        if session is not self.session:
            with suppress(Unsupported):
                spoken = {session.markers["prompt"], session.markers["reply"]}
                resumed.shown = sorted(await_shown(conversation, spoken, self._host.timeout))
        return resumed

    def close(self, session: Session) -> None:
        self.player.play([Close(session.name, may_hang=True)])

    def open_for_delete(self) -> None:
        if self.way != BY_ID:
            try:
                self.player.hold(self._target.resume(self.session))
            except NotResumed as refusal:
                raise Stalled(f"The {self.session.name} session could not be resumed: {refusal}") from None

    def delete(self) -> Answer:
        """In its own way. Any but the one by id needs the session open."""
        if self.way == BY_ID:
            self.close(self.session)
        return ask_to_delete(self.player, self.session, self.way)

    @property
    def pending(self) -> str:
        return self._target.pending_request(self.session) if isinstance(self._target, SavesRequests) else ""

    def delete_again(self) -> Answer | None:
        """None where the product offers no way to ask for it."""
        target, session, failed = self._target, self.session, self.failure_from_now()
        conversation = self.player.conversations.get(session.name)
        try:
            if isinstance(target, SavesRequests) and (request := self.pending):
                target.deliver(session)
                finisher = Session(role="probe", name=session.name)
                return target.recover(conversation or self.player.hold(target.open(finisher)), request)
            if conversation:
                return self.delete()
            for way in ways_without_conversation(target):
                if way in (BY_ID, self.way):
                    return ask_to_delete(self.player, session, way)
        except Stalled as stall:
            if not failed():
                raise
            return Answer(kind="undecided", text=last_words(stall))
        if self.way in target.ways_by_title and self.player.records([session]):
            raise Stalled("It cannot be resumed, and wipecheck reaches the product's picker only that way.")
        return None

    def settled(self, is_done: Callable[[Scanned], bool]) -> Scanned:
        """Late writes get their whole time only while something is still to be done."""
        if self._sandbox.processes():
            await_quiet(self.player, 0)
            scans = [self.scan()]

            def done() -> bool:
                scans.append(self.scan())
                return is_done(scans[-1]) or not self._sandbox.processes()

            if not is_done(scans[0]):
                poll(done, self._target.watch_seconds, interval=1)
        self.close(self.session)
        return self.scan()

    def settled_and_restarted(self, is_done: Callable[[Scanned], bool]) -> tuple[Scanned, Scanned]:
        """A scan for each. A product may tidy up when it starts, so it gets that chance if it needs it."""
        if is_done(left := self.settled(is_done)):
            return left, left
        self._end_programs()
        self.player.play([Start()])
        self.resume(self._host.control)
        self.settled(is_done)
        self.close(self._host.control)
        return left, self.scan()

    def scan(self) -> Scanned:
        """With one match for each marker in each file or table, since a run makes hundreds of these."""
        found = self._host.search()
        matches = {
            (f.marker, f.path, f.kind, f.location.partition(",")[0] * f.location.startswith("table "))
            for f in found.findings
        }
        return Scanned(
            when="",
            sandbox=self._host.name,
            matches=[Match(marker=m, path=p, kind=k, location=table) for m, p, k, table in sorted(matches)],
            records=self.player.records(self._host.sessions),
            unreadable=[Unread(path=item.path, reason=item.reason) for item in found.unreadable],
        )

    def failure_from_now(self) -> Callable[[], bool]:
        """A condition: a program has ended with a failure by itself, and not by wipecheck's kill."""
        programs = self._sandbox.programs
        ended = {id(program) for program in programs if not program.alive}
        return lambda: any(p.exit_status not in (None, 0, -SIGKILL) for p in programs if id(p) not in ended)

    def output_from_now(self) -> Callable[[], str]:
        """Of the programs that run now. A notice may have left the screen again by then."""

        def output(program: Terminal | Process) -> str:
            return program.cast.output if isinstance(program, Terminal) else program.output

        running = [(program, len(output(program))) for program in self._sandbox.programs if program.alive]
        return lambda: "\n".join(without_escapes(output(program)[start:]) for program, start in running)

    def countdown(self) -> threading.Timer:
        """Once it is started, it ends the wait for an answer that a failed call may never bring."""
        timer = threading.Timer(grace_period(self._host.timeout), self._sandbox.kill_all)
        timer.daemon = True
        return timer

    def _go_to(self, snapshot: Snapshot) -> None:
        self._end_programs()
        self.snapshots.restore(snapshot)

    def _end_programs(self) -> None:
        self.player.play([Stop()])
        self._sandbox.kill_all()


def last_words(stall: Stalled) -> str:
    lines = [" ".join(line.split()) for line in stall.screen.splitlines() if line.strip()]
    return " ".join(lines[-2:])[-200:] if lines else stall.reason
