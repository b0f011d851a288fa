"""Mind in the terms of `--faults`: its error codes, its receipt, its saved plans and its stores."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.case import Case
from ...core.errors import Stalled, TurnCut, Unsupported
from ...core.events import Answer, Exchange
from ...core.manifest import Session
from ...drivers.base import Conversation
from ...host.injection import Edit, Fault
from ...model.script import Turn
from ..fault_support import SERVER_ERROR, FaultSupport, Move
from .conversation import MindConversation
from .identities import pair
from .operations import OPERATOR_CASES, operational_cases
from .protocol import DELETE_ROUTE, request_id, unused_identity

if TYPE_CHECKING:
    from .target import Mind

# The real status of session_cleanup_pending is not known. Any status must leave the outcome open.
_STATUSES = {
    SERVER_ERROR: 500,
    "session_cleanup_pending": 409,
    "session_busy": 409,
    "owner_mismatch": 403,
    "session_missing": 404,
    "request_id_conflict": 409,
}
_RECOVERED = "Session deletion recovered."
# The order in which Mind clears them. The transcripts go just before agents.db.
_CLEARED = ("effects.db", "approvals.db", "runtime.db", "agents.db", "history.db")
# These are 26 hours apart, so at any time one of them has another date than the user's.
_ZONES = {"EAST-14": 14, "WEST+12": -12}


class MindFaults(FaultSupport):
    target: "Mind"

    saves_intent = True
    operator_cases = OPERATOR_CASES

    def error(self, code: str) -> Fault:
        details = {"code": code, "message": "Injected by wipecheck.", "retryable": code.endswith("pending")}
        return Fault(
            f"a forged {code}", "forge", _STATUSES[code], {"details": details, "trace_id": "injected"}
        )

    def bad_receipt(self, flaw: str) -> Fault:
        stranger = unused_identity()
        edits = {
            "request_id": Edit("set", "request_id", request_id()),
            "root": Edit("set", "sid", stranger["sid"]),
            "missing_target": Edit("drop_last", "targets"),
            "extra_target": Edit("append", "targets", stranger),
            "repeated_target": Edit("repeat_last", "targets"),
            "extra_field": Edit("set", "ok", True),
        }
        return Fault(f"an edited receipt ({flaw.replace('_', ' ')})", "edit", edit=edits[flaw])

    def open_impatient(self, session: Session, seconds: float) -> MindConversation:
        return self._open(session, MIND_STANDIN_TIMEOUT=str(seconds))

    def intent(self, session: Session) -> str:
        plans = self.target.stores.query(
            "history.db", "SELECT request_id, plan FROM session_deletions WHERE NOT completed"
        )
        return next((str(id) for id, plan in plans if json.loads(plan)["root"]["sid"] == session.id), "")

    def intent_store(self) -> Path:
        return self.target.stores.database("history.db")

    def recover(self, conversation: Conversation, request_id: str) -> Answer:
        assert isinstance(conversation, MindConversation)
        answered, recovered = conversation.watch_for_answer(), conversation.terminal.watch_for(_RECOVERED)
        conversation.submit(f"/delete recover {request_id}")
        return conversation.terminal.wait(
            lambda: Answer(kind="deleted", text=_RECOVERED) if recovered() else answered(),
            "the outcome of the recovery",
        )

    def look_ups(self) -> list[Exchange]:
        return [e for e in self.proxy.current() if (e.method, e.path) == ("GET", DELETE_ROUTE)]

    def deliver(self, session: Session) -> None:
        service, family = self.target.service, self.target.run.manifest.family(session.name)
        # Built from the manifest, so that it can name nothing but this run's own sessions.
        body = {**pair(session), "request_id": self.intent(session)}
        descendants = [pair(child) for child in family[1:] if child.ids]
        reply = service.api.call("POST", DELETE_ROUTE, body={**body, "descendants": descendants})
        if reply.status != 200:
            raise Stalled(f"The service answered {reply} when the lost request was delivered.")

    def try_turn(self, conversation: Conversation, turn: Turn) -> None:
        assert isinstance(conversation, MindConversation)
        terminal = conversation.terminal
        refused, replied = terminal.watch_for("■"), terminal.watch_for(turn.reply)
        conversation.submit(turn.prompt)
        terminal.wait(lambda: refused() or replied() or not terminal.alive, "a reply or a refusal")
        if replied():
            with suppress(TurnCut):
                conversation.finish(turn)
        terminal.settle()

    def has_reached(self, session: Session, database: Path) -> bool | None:
        if database.name not in _CLEARED:
            return None
        earlier, stores = _CLEARED[: _CLEARED.index(database.name)], self.target.stores
        left = [Path(record.path).name for record in stores.records([session])]
        if "runtime.db" in earlier and any(name.endswith(".jsonl") for name in left):
            return False
        marked = any(stores.state.glob(f"sessions/*/*/*/session-{session.id}.jsonl.deleted"))
        return marked and not set(earlier) & set(left)

    def change_session(self, session: Session) -> None:
        mind = self.target
        if not mind.standin:
            raise Unsupported("There is no known way to switch the real Mind's session under its menu.")
        done = mind.run.sandbox.execute([*mind.command, "archive", session.id], mind.environment())
        if not mind.stores.is_archived(session):
            raise Stalled("A second process could not archive the session.", done.output)

    @contextmanager
    def adopting(self, parent: Session, child: Session) -> Iterator[None]:
        sql = "SELECT payload FROM agent_graph_checkpoints WHERE root_session_id = ?"
        saved = self.target.stores.query("agents.db", sql, parent.id)
        if not saved or not (graph := json.loads(saved[0][0])).get("records"):
            raise Stalled("The session has no agent graph to add a sub-agent to.")
        record: dict[str, Any] = graph["records"][0]
        # Mind does not load a graph with a repeated id, and would stop for that reason instead.
        agent = {
            key: f"{value}_late" if key in ("agent_id", "task_name", "task_path") else value
            for key, value in record["thread"]["agent"].items()
        }
        graph["records"].append({**record, "thread": {**record["thread"], **pair(child), "agent": agent}})
        self._save_graph(parent, json.dumps(graph))
        try:
            yield
        finally:
            self._save_graph(parent, saved[0][0])

    @contextmanager
    def open_moved(self, fresh: Session, pending: Session, move: Move) -> Iterator[Conversation]:
        state = self.target.run.sandbox.inside(self.target.stores.state)
        with ExitStack() as undo:
            if move == "time_zone":
                conversation = self._open(fresh, TZ=self._zone_with_another_date(pending))
            else:
                moved = state.rename(state.with_name(f"{state.name}-moved"))
                undo.callback(moved.rename, state)
                # A product that goes by the old paths makes them anew.
                undo.callback(shutil.rmtree, state, ignore_errors=True)
                conversation = self._open(fresh, MIND_STATE_HOME=str(moved))
            undo.callback(conversation.kill)
            yield conversation

    def cases(self) -> list[Case]:
        return operational_cases(self.target)

    def _open(self, session: Session, **environment: str) -> MindConversation:
        return MindConversation(self.target, session, self.target.launch(session.name, extra=environment))

    def _save_graph(self, root: Session, payload: str) -> None:
        database = self.target.run.sandbox.inside(self.target.stores.database("agents.db"))
        try:
            with closing(sqlite3.connect(database, timeout=self.target.run.timeout)) as graphs, graphs:
                sql = "UPDATE agent_graph_checkpoints SET payload = ? WHERE root_session_id = ?"
                graphs.execute(sql, (payload, root.id))
        except sqlite3.Error as error:
            raise Stalled(f"Cannot change the agent graph: {error}.") from None

    def _zone_with_another_date(self, session: Session) -> str:
        """Mind files a transcript under the local date of the milliseconds in its sid."""
        created = int(session.id.split("_")[2], 36) / 1000
        date = time.localtime(created)[:3]
        return next(zone for zone, hours in _ZONES.items() if time.gmtime(created + hours * 3600)[:3] != date)
