"""`--exit-summary`: every way out of Mind's client, after every kind of session."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..checks import exit_summary as checks
from ..checks.exit_summary import Exited, RecoveredLater, ReplyLost
from ..core.errors import Stalled, Unsupported
from ..core.manifest import Session
from ..host.host import Host
from ..model.script import Usage
from ..run.look import read_records
from .case import Case
from .talk import delete_calls, holding, new_turn, note_deleted, say

if TYPE_CHECKING:
    from ..targets.mind.conversation import MindConversation
    from ..targets.mind.exits import Before, Exits

# A real provider starts to cache only once a conversation is long enough.
MOST_TURNS_FOR_A_CACHE_HIT = 3


class Alias(NamedTuple):
    name: str
    keys: str
    status: int = 0
    columns: int = 100
    colour: bool = True


ALIASES = (
    Alias("slash-quit", "/quit"),
    Alias("slash-q", "/q", columns=44),
    Alias("slash-exit", "/exit"),
    Alias("quit", "quit"),
    Alias("exit", "exit", colour=False),
    Alias("slash-shutdown", "/shutdown"),
    Alias("ctrl-d", "Ctrl+D"),
    Alias("ctrl-c", "Ctrl+C", status=130),
)


def exit_summary_cases(exits: "Exits") -> list[Case]:
    story = _Story(exits)
    alone = partial(Case, moment="last", standalone=True)
    live = [checks.USAGE, checks.STORED_USAGE, checks.STYLE, checks.CURSOR, checks.SCROLLBACK]
    aliases = [
        alone(
            f"exit by {alias.keys}",
            play=partial(story.leave_by, alias=alias),
            checks=[checks.alias_check(*alias[:3]), *([] if alias.colour else [checks.STYLE])],
        )
        for alias in ALIASES
    ]
    return [
        alone("exit after a turn", play=story.after_turns, checks=live),
        *aliases,
        alone("exit after a cold resume", play=story.cold_resume, checks=[checks.COLD_RESUME]),
        # Last of those that share a session, which cannot be resumed afterwards.
        alone("exit by archiving", play=story.archive, checks=[checks.ARCHIVED]),
        alone("exit from an empty session", play=story.empty, checks=[checks.EMPTY]),
        alone(
            "exit after a call without usage",
            play=partial(story.with_provider, case="unreported", reports=["full", "none"]),
            checks=[checks.UNREPORTED],
        ),
        alone(
            "exit without cache details",
            play=partial(story.with_provider, case="cache unknown", reports=["no_cache"]),
            checks=[checks.CACHE_UNKNOWN],
        ),
        Case("read the root's usage", "planted", story.before_the_delete, [checks.DELETED]),
        Case("read the deleted root's summary", "deleted", story.after_the_delete, [checks.DELETED]),
        alone("exit after a lost reply", play=story.lost_reply, checks=[checks.UNDECIDED, checks.RECOVERED]),
    ]


class _Story:
    def __init__(self, exits: "Exits") -> None:
        self.exits = exits
        self.used: Session | None = None
        self.root_before: Before | None = None

    def after_turns(self, run: Host) -> None:
        session = run.new_session("probe", "summary")
        with holding(run, conversation := self.exits.open(session)):
            say(run, conversation, new_turn(run, session))
            for number in range(MOST_TURNS_FOR_A_CACHE_HIT):
                say(run, conversation, new_turn(run, session, f"more{number}"))
                if (self.exits.usage(session) or {}).get("cached_input_tokens") != 0:
                    break
            exited = self.leave("live", conversation, "/quit")
        exited.stored_usage = self.exits.stored_usage(session, list(exited.usage or {}))
        self.record(run, exited)
        self.used = session

    def used_session(self, run: Host) -> Session:
        """One session with a past serves every case that only resumes it."""
        if not self.used:
            session = run.new_session("probe", "summary")
            with holding(run, run.target.open(session)) as conversation:
                say(run, conversation, new_turn(run, session))
            self.used = session
        return self.used

    def leave_by(self, run: Host, alias: Alias) -> None:
        conversation = self.exits.resume(self.used_session(run), columns=alias.columns, colour=alias.colour)
        with holding(run, conversation):
            exited = self.leave(alias.keys, conversation, alias.keys)
        exited.colour_allowed = alias.colour
        self.record(run, exited)

    def cold_resume(self, run: Host) -> None:
        session = self.used_session(run)
        with holding(run, conversation := self.exits.resume(session)):
            self.record(run, self.leave("resumed", conversation, "/quit"))
        with holding(run, conversation := self.exits.resume(session)):
            say(run, conversation, new_turn(run, session, "resumed"))
            self.record(run, self.leave("continued", conversation, "/quit"))

    def archive(self, run: Host) -> None:
        with holding(run, conversation := self.exits.resume(self.used_session(run))):
            self.record(run, self.leave("archived", conversation, "/archive"))

    def empty(self, run: Host) -> None:
        for keys in ("/exit", "Ctrl+D"):
            with holding(run, conversation := self.exits.open(run.new_session("probe", "empty"))):
                self.record(run, self.leave(f"empty {keys}", conversation, keys))

    def with_provider(self, run: Host, case: str, reports: list[Usage]) -> None:
        if not run.target.scripted:
            raise Unsupported("A real provider cannot be made to leave counts out.")
        session = run.new_session("probe", case.replace(" ", "-"))
        with holding(run, conversation := self.exits.open(session)):
            for report in reports:
                turn = new_turn(run, session, report)
                turn.usage = report
                say(run, conversation, turn)
            exited = self.leave(case, conversation, "/quit")
        exited.fully_reported = False
        self.record(run, exited)

    def before_the_delete(self, run: Host) -> None:
        self.root_before = self.exits.before(self.exits.root)

    def after_the_delete(self, run: Host) -> None:
        if not self.root_before or self.exits.root.alive:
            raise Stalled("The client did not exit after the root's delete, so there is no summary to read.")
        self.record(run, self.exits.exited("deleted", self.exits.root, self.root_before))

    def lost_reply(self, run: Host) -> None:
        session = run.new_session("probe", "lost-reply")
        assert run.target.service
        with holding(run, conversation := self.exits.open(session)):
            say(run, conversation, new_turn(run, session))
            usage = self.exits.usage(session)
            injected = self.exits.delete_losing_the_reply(conversation)
            turns, records = run.target.service.turn_states([session]), read_records(run, [session])
            run.record(ReplyLost(injected=injected, turns=turns, records=records))
            if not (calls := [call for call in delete_calls(run) if call.root == session.id]):
                raise Stalled("The client sent no delete request.", conversation.screen())
            exited = self.leave("undecided", conversation, "/exit")
        exited.usage, exited.request_id = usage, calls[0].request_id or ""
        self.record(run, exited)
        with holding(run, conversation := self.exits.open(run.new_session("probe", "recovery"))):
            said, confirmed = self.exits.recover(conversation, exited.request_id)
        if confirmed:
            note_deleted(run, session)
        posts = sum(call.root == session.id for call in delete_calls(run))
        records = read_records(run, [session])
        run.record(RecoveredLater(said=said, confirmed=confirmed, posts=posts, records=records))

    def leave(self, case: str, conversation: "MindConversation", keys: str) -> Exited:
        before = self.exits.before(conversation)
        # A client that has wrongly exited already is judged by what it printed.
        if conversation.alive:
            self.exits.leave(conversation, keys)
        exited = self.exits.exited(case, conversation, before)
        exited.usage_after = self.exits.usage(conversation.session)
        return exited

    def record(self, run: Host, exited: Exited) -> None:
        run.record(exited)
        self.exits.note(run.history().all(Exited))
