"""Mind's service in the scenario's terms: delete calls, receipts and turn states."""

from collections.abc import Sequence
from typing import Any

from ... import Answer, DeleteCall, Receipt, Service, Session, Stalled, TurnState, Unsupported
from ...cases import Exchange
from ...tools import Host, Proxy
from .api import Api, ServiceReply
from .identities import pair
from .protocol import (
    ACCESS_ROUTE,
    DELETE_ROUTE,
    RECEIPT_SHAPE,
    STATUS_ROUTE,
    VIEW_ACCESS_ROUTES,
    new_request_id,
    unused_identity,
)


class MindService(Service):
    # Set when the target is prepared.
    run: Host
    api: Api
    proxy: Proxy

    def __init__(self) -> None:
        # From before the root's delete, by session name. They are secrets, so they stay out of the history.
        self.view_tokens: dict[str, str] = {}
        # The turn that the harness posts under deleted ids. It is nothing that the delete left behind.
        self.probe_turn = ""

    def delete_posts(self, root: Session | None = None) -> list[Exchange]:
        posts = [e for e in self.proxy.current() if (e.method, e.path) == ("POST", DELETE_ROUTE)]
        return [post for post in posts if root is None or post.request.get("sid") == root.id]

    def delete_calls(self) -> list[DeleteCall]:
        return [
            DeleteCall(
                request_id=str(post.request.get("request_id")),
                root=self._name(post.request),
                named=[self._name(post.request), *map(self._name, _objects(post.request.get("descendants")))],
                receipt=self._receipt(post),
            )
            for post in self.delete_posts()
        ]

    def post_delete(
        self, request_id: str, root: dict[str, str], descendants: Sequence[dict[str, str]] = ()
    ) -> ServiceReply:
        body = {**root, "request_id": request_id, "descendants": list(descendants)}
        return self.api.call("POST", DELETE_ROUTE, body=body)

    def delete(self, session: Session) -> Answer:
        reply = self.post_delete(new_request_id(), pair(session))
        self.run.note(busy={"status": reply.status, "code": reply.code})
        return _answer(reply, refusal=(409, "session_busy"))

    def deliver(self, session: Session, request_id: str) -> None:
        """Built from the manifest, so that it can name nothing but this run's own sessions."""
        descendants = [pair(child) for child in self.run.manifest.family(session.name)[1:] if child.ids]
        if (reply := self.post_delete(request_id, pair(session), descendants)).status != 200:
            raise Stalled(f"The service answered {reply} when the lost request was delivered.")

    def delete_unknown(self) -> Answer:
        reply = self.post_delete(new_request_id(), unused_identity())
        self.run.note(missing={"status": reply.status, "code": reply.code})
        return _answer(reply, refusal=(404, "session_missing"))

    def replay(self, call: DeleteCall) -> dict[str, Receipt]:
        post = next(post for post in self.delete_posts() if post.request.get("request_id") == call.request_id)
        found = self.api.call("GET", DELETE_ROUTE, query={"request_id": call.request_id})
        repeated = self.api.call("POST", DELETE_ROUTE, body=post.request)
        if faulted := [reply for reply in (found, repeated) if reply.faults_the_request]:
            raise Stalled(f"The service did not take wipecheck's own request: {faulted[0]}.")
        return {
            "the look-up": self._receipt(found.exchange),
            "the repeated request": self._receipt(repeated.exchange),
        }

    def turn_status(self, session: Session, turn: str) -> ServiceReply:
        return self.api.call("GET", STATUS_ROUTE, query={**pair(session), "turn_id": turn})

    def turn_states(self, sessions: Sequence[Session]) -> list[TurnState]:
        turns = [(session, turn) for session in sessions for turn in session.turns if turn != self.probe_turn]
        return [self._turn_state(session, turn) for session, turn in turns]

    def interrupt(self, session: Session, turn: str) -> ServiceReply:
        body = {"request_id": new_request_id(), "turn_id": turn}
        return self.api.call("POST", "/turn/interrupt", query=pair(session), body=body)

    def set_access(self, session: Session, *, allowed: bool) -> None:
        """Only the stand-in has a route for this."""
        self.api.call("POST", ACCESS_ROUTE, body={**pair(session), "allowed": allowed})

    def view_access(self, session: Session) -> ServiceReply:
        route = next((route for route in VIEW_ACCESS_ROUTES if route in self.api.routes), None)
        if route is None:
            raise Unsupported("The service offers no view-access route.")
        reply = self.api.call("POST", route, body={**pair(session), "proto": "mind.chat"})
        self.run.secrets.add(view_token(reply), "a view token")
        return reply

    def events(self, session: Session, token: str) -> ServiceReply:
        return self.api.call(
            "GET", "/mind-replay", query={**pair(session), "vt": token, "after_seq": 0, "limit": 5000}
        )

    def _turn_state(self, session: Session, turn: str) -> TurnState:
        reply = self.turn_status(session, turn)
        state = TurnState(session=session.name, turn=turn, state="unclear", status=reply.status)
        if reply.status == 404:
            state.state = "absent"
        elif reply.status == 200 and "terminal" in reply.data:
            state.state = "ended" if reply.data["terminal"] else "active"
        return state

    def _name(self, ids: dict[str, Any]) -> str:
        """A session is a pair, so its sid with another cid must not pass for it."""
        sid, cid = str(ids.get("sid", "")), str(ids.get("cid", ""))
        return (
            sid
            if [sid, cid] in [session.ids for session in self.run.manifest.sessions]
            else f"{sid} with {cid}"
        )

    def _receipt(self, exchange: Exchange) -> Receipt:
        reply, shape = exchange.reply, set(exchange.reply_shape)
        malformed = [f"The receipt has the extra field {key}." for key in sorted(shape - RECEIPT_SHAPE)]
        malformed += [f"The receipt lacks the field {key}." for key in sorted(RECEIPT_SHAPE - shape)]
        return Receipt(
            status=exchange.status,
            request_id=str(reply.get("request_id", "")),
            root=self._name(reply),
            state=str(reply.get("status", "")),
            targets=[self._name(target) for target in _objects(reply.get("targets"))],
            malformed=malformed,
            digest=exchange.reply_digest,
        )


def view_token(reply: ServiceReply) -> str:
    data = reply.data.get("data")
    return str(data.get("vt", "")) if isinstance(data, dict) else ""


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {} for item in value] if isinstance(value, list) else []


def _answer(reply: ServiceReply, refusal: tuple[int, str]) -> Answer:
    """As Mind's client reads it: a refusal needs both its status and its code."""
    if reply.status == 200:
        return Answer(kind="deleted", text="the service answered 200")
    return Answer(kind="refused" if (reply.status, reply.code) == refusal else "undecided", text=str(reply))
