"""The `Target` that a file with `protocol = "acp"` declares."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.capabilities import BY_ID
from ...core.case import Case
from ...core.errors import NotDescribed, NotResumed, Stalled, Unsupported, UsageError
from ...core.events import Answer
from ...core.manifest import Session, control_name
from ...core.options import Options
from ...core.user_files import parse_toml, read_text
from ...host.pipe import Pipe
from ...host.waiting import wait_until
from ..target_file.program import namesake
from ..target_file.target import MAX_BYTES, TargetFile, image_with_comment
from .conformance import CONFORMANCE, NOT_FOUND, AcpDeleted, AcpListed, AcpRevisitStalled, State, advertises
from .conversation import AcpConversation
from .revisiting import Deleted, revisit
from .schema import AcpDeclaration

if TYPE_CHECKING:
    from .connection import AgentProcess, RpcReply

_MOST_PAGES, _MOST_TRIES = 1000, 4
_INTERNAL_ERROR = -32603
# The features that are the agent's to advertise, with their methods.
_METHODS = {"fork": "fork", "list": "list", "resume": "load"}
_NOT_IN_THE_PROTOCOL = ("confirmation", "draft", "search", "service", "status", "replay")
_HINTS = {
    "title": "The agent lets no client set one. A title that it makes itself carries the prompt's marker.",
    "compaction": "The agent advertises no compact command, and did not compact by itself.",
    **dict.fromkeys(("ephemeral", "ephemeral_resume", "expiry"), "The ACP driver does not test it."),
}


def names_a_protocol(path: Path) -> bool:
    """What else is wrong with the file is for its schema to say."""
    with suppress(UsageError):
        return "protocol" in parse_toml(path, read_text(path, MAX_BYTES, ""))
    return False


class AcpTarget(TargetFile):
    """Like an editor, it holds one session after another on a connection. Two at once get a process each."""

    schema = AcpDeclaration
    has_handshake = True
    declared: AcpDeclaration

    def __init__(self, options: Options, path: Path) -> None:
        super().__init__(options, path)
        self._agents: list[AgentProcess] = []
        self._advertised = options.advertised or {}
        if options.advertised and not self.offers("delete"):
            raise UsageError(
                namesake(self, self.version())
                or f"{self.name} does not advertise session/delete, so it has no delete to test over ACP. "
                "If it can delete in a terminal, describe that: `wipecheck init` writes a starter."
            )
        attaches = self.takes("image") or self.takes("embeddedContext")
        self.lacks |= {feature for feature, method in _METHODS.items() if not self.offers(method)}
        self.lacks |= {*_NOT_IN_THE_PROTOCOL, *["attachment"] * (not attaches)}
        self.hints = {**self.hints, **_HINTS}
        self.channels |= {"attachment", *["title"] * self.offers("title")} - self.lacks
        self.renames = "title" in self.channels
        self.resumes = "resume" not in self.lacks
        if self.resumes and "fork" not in self.lacks:
            self.forks = "blocking" if self.declared.sessions.fork_blocks_delete else "independent"
        self.delete_ways = ("open", "closed", BY_ID) if self.offers("close") else ("open", BY_ID)
        self.lacking_ways = () if self.offers("close") else ("closed",)
        self.approval_ways = frozenset(self.delete_ways if self.dialect.guarded else ())

    def offers(self, method: str) -> bool:
        return advertises(self._advertised, method)

    def takes(self, block: str) -> bool:
        offered = self._advertised.get("agentCapabilities") or {}
        return bool((offered.get("promptCapabilities") or {}).get(block))

    @property
    def place(self) -> dict[str, Any]:
        return {"cwd": str(self.run.sandbox.workspace), "mcpServers": []}

    def version(self) -> str:
        return str((self._advertised.get("agentInfo") or {}).get("version") or "unknown")

    def cases(self) -> list[Case]:
        return [CONFORMANCE]

    def connect(self) -> "AgentProcess":
        from .connection import AgentProcess

        pipe = self.run.sandbox.spawn(self.program.command(self.declared.arguments), self.environment(), Pipe)
        assert isinstance(pipe, Pipe)
        self._agents.append(agent := AgentProcess(self.run, pipe, len(self._agents) + 1))
        try:
            agent.initialize(self.declared.acp.capabilities)
        except Stalled:
            pipe.kill()
            raise
        return agent

    def agent(self, rather: "AgentProcess | None" = None, new_to: str = "") -> "AgentProcess":
        """A process with no open session, that has never had this one. Idle ones that have had it leave."""
        self.seek_what_was_deleted()
        for agent in filter(None, [rather, *self._agents]):
            if agent.pipe.alive and not agent.open:
                if new_to not in agent.opened:
                    return agent
                agent.leave()
        agent = self.connect()
        if not self._advertised:
            raise Stalled("The agent answered initialize only at its second start, after the plan was made.")
        return agent

    def stop(self) -> None:
        self.seek_what_was_deleted()
        for agent in self._agents:
            agent.leave()

    def open(self, session: Session) -> AcpConversation:  # type: ignore[override]
        agent = self.agent()
        if (reply := self._opening(agent, "session/new")).error:
            raise Stalled(f"session/new failed: {reply.error}", agent.pipe.last_lines())
        session.ids = [reply.result["sessionId"]]
        return AcpConversation(self, session, agent)

    def resume(self, session: Session) -> AcpConversation:  # type: ignore[override]
        if not self.resumes:
            raise NotDescribed("resume")
        agent = self.agent(new_to=session.id)
        reply = self._opening(agent, "session/load", sessionId=session.id)
        control = None
        if reply.error and reply.code != NOT_FOUND:
            # Agents differ in their errors for a missing session, and a crash gives one of them too.
            if not (control := self._load_control(agent, session)):
                failure = f"session/load failed, perhaps for any session: {reply.error}"
                raise Stalled(failure, agent.pipe.last_lines())
            # It may have become ready only now.
            reply = agent.call("session/load", sessionId=session.id, **self.place)
        conversation = None if reply.error else AcpConversation(self, session, agent)
        if control:
            control.let_go()
        if not conversation:
            raise NotResumed(reply.error)
        return conversation

    def listing(self) -> str:
        if not self.offers("list"):
            raise NotDescribed("list")
        return self.list_on(self.agent())

    def list_on(self, agent: "AgentProcess") -> str:
        """An editor asks for one folder's sessions, and an agent may answer that from another store."""
        rows = [*_pages(agent), *_pages(agent, cwd=self.place["cwd"])]
        text, ids = json.dumps(rows), {row["sessionId"] for row in rows}
        names = [session.name for session in self.run.sessions if session.id in ids]
        markers = sorted(self.run.markers_in(text.encode()))
        self.run.record(AcpListed(process=agent.number, sessions=names, markers=markers))
        return text

    def seek_what_was_deleted(self) -> None:
        """In each process that knew it. Put off until the disk was searched, since it may tidy up."""
        for agent in (agent for agent in self._agents if agent.pipe.alive):
            deleted, agent.to_revisit = agent.to_revisit, []
            try:
                if deleted and self.offers("list"):
                    self.list_on(agent)
                for each in deleted:
                    revisit(self, agent, each)
            except Stalled as stall:
                self.run.record(AcpRevisitStalled(process=agent.number, reason=stall.reason))
                raise

    def start_deleting(self, agent: "AgentProcess", id: str, state: State) -> Callable[[], Answer | None]:
        known = [session for session in self.run.sessions if session.id == id and not session.deleted]
        name, state = (known[0].name, state) if known else ("", "unknown")
        call, answer = agent.begin("session/delete", sessionId=id), None

        def answered() -> Answer | None:
            nonlocal answer
            if not answer and (reply := agent.reply_to("session/delete", call)):
                self.run.record(
                    AcpDeleted(
                        process=agent.number, session=name, state=state, code=reply.code, error=reply.error
                    )
                )
                if (answer := _answer(reply)).kind == "deleted":
                    self._revisit_later(agent, known)
            return answer

        return answered

    def delete_by_id(self, session_id: str) -> Answer:
        agent = self.agent(new_to=session_id)
        answered = self.start_deleting(agent, session_id, "never opened in this process")
        what = "the answer to session/delete"
        return wait_until(answered, what, self.run.timeout, screen=agent.pipe.last_lines)

    def delete_closed(self, session: Session, way: str) -> Answer:
        return self.delete_by_id(session.id)

    def delete_unknown(self) -> Answer:
        super().delete_unknown()
        raise Unsupported("The protocol asks for success here, which acp.delete_unknown judges.")

    def attachment(self, marker: str) -> tuple[str, bytes]:
        return (".png", image_with_comment(marker)) if self.takes("image") else super().attachment(marker)

    def _revisit_later(self, deleter: "AgentProcess", sessions: list[Session]) -> None:
        for session, agent in product(sessions, self._agents):
            if agent is deleter or session.id in agent.opened:
                was_idle = agent is deleter and session.name not in self.in_turn
                received = len(agent.received) if was_idle else None
                agent.to_revisit.append(Deleted(session, received))

    def _opening(self, agent: "AgentProcess", method: str, **params: str) -> "RpcReply":
        """On a busy machine an agent may give up waiting for its own start, so it is asked again."""
        for _ in range(_MOST_TRIES):
            if (reply := agent.call(method, **params, **self.place)).code != _INTERNAL_ERROR:
                break
        return reply

    def _load_control(self, agent: "AgentProcess", other: Session) -> AcpConversation | None:
        name = control_name(self.run.name)
        for control in (s for s in self.run.sessions if s.name == name != other.name):
            if not self._opening(agent, "session/load", sessionId=control.id).error:
                return AcpConversation(self, control, agent)
        return None


def _answer(reply: "RpcReply") -> Answer:
    if not reply.error:
        return Answer(kind="deleted", text="session/delete succeeded.")
    return Answer(kind="refused", text=reply.error, not_found=reply.code == NOT_FOUND)


def _pages(agent: "AgentProcess", **only: str) -> Iterator[dict[str, Any]]:
    cursor = dict[str, str]()
    for _ in range(_MOST_PAGES):
        page = agent.result("session/list", **only, **cursor)
        yield from page["sessions"]
        if not (page.get("nextCursor") and page["nextCursor"] != cursor.get("cursor")):
            return
        cursor = {"cursor": page["nextCursor"]}
    raise Stalled(f"session/list had not ended after {_MOST_PAGES} pages.")
