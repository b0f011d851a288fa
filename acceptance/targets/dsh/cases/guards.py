"""`guard.*`: requests that the plugin's routes must refuse, at no cost to what they name."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ....checks.check import Check, Result, failed_if_any, listed, unknown
from ....core.case import Case
from ....core.errors import Stalled
from ....core.events import Event
from ....core.history import History
from ....core.manifest import Session
from ....host.host import Host
from ..api import HungUp
from ..service import Reply
from .probes import saved_probe

if TYPE_CHECKING:
    from ..target import Dsh

_LARGEST_BODY = 4096
# What was asked, the reply, and what was lost by it.
Attempt = tuple[str, Reply, list[str]]


class GuardTried(Event):
    guard: str
    request: str
    reply: Reply
    lost: list[str]


@dataclass(frozen=True)
class Guard:
    name: str
    subject: str
    attempts: Callable[["Dsh"], Iterator[Attempt]]
    # None where the contract asks for a refusal and names no status.
    status: int | None = None
    error: str = ""
    # Statuses that refuse the request for another reason, so that the guard was never reached.
    beside_the_point: tuple[int, ...] = (400, 401, 422)

    @property
    def wanted(self) -> str:
        return f"{self.status} {self.error}".strip() if self.status else "a refusal"

    def refused_by(self, reply: Reply) -> bool:
        if self.status is None:
            return reply.status is None or 400 <= reply.status < 500
        return reply.status == self.status and self.error in ("", reply.error)


def _at_cost_of(dsh: "Dsh", session: Session, request: str, send: Callable[[], Reply]) -> Attempt:
    before, reply = dsh.stores.places(session), send()
    lost = [f"its {place}" for place in before if place not in dsh.stores.places(session)]
    return request, reply, lost if session.id in dsh.api.sessions() else [*lost, "its place in the list"]


def _no_cookie(dsh: "Dsh") -> Iterator[Attempt]:
    probe = saved_probe(dsh, "no-cookie").session
    yield "the preview", dsh.service.preview(probe.id, cookie=False), []
    yield _at_cost_of(dsh, probe, "the delete", lambda: dsh.service.post_delete(probe.id, cookie=False))


def _unknown(dsh: "Dsh") -> Iterator[Attempt]:
    yield "the delete", dsh.service.post_delete(f"session-{uuid.uuid4()}"), []


def _unsaved(dsh: "Dsh") -> Iterator[Attempt]:
    probe = dsh.run.new_session("probe", "unsaved")
    probe.ids = [f"session-{uuid.uuid4()}"]
    dsh.run.save()
    dsh.api.probe("unsaved", probe.id)
    if probe.id not in dsh.api.sessions() or dsh.stores.log_folders(probe.id):
        raise Stalled("DSH did not keep the new session in memory alone.")
    yield _at_cost_of(dsh, probe, "the delete", lambda: dsh.service.post_delete(probe.id))


def _own_session(dsh: "Dsh") -> Iterator[Attempt]:
    probe = saved_probe(dsh, "hosts-own", session_id=dsh.host.own_session).session
    yield _at_cost_of(dsh, probe, "the delete", lambda: dsh.service.post_delete(probe.id))


def _oversized(dsh: "Dsh") -> Iterator[Attempt]:
    probe = saved_probe(dsh, "oversized").session

    def send() -> Reply:
        try:
            return dsh.service.post_delete(probe.id, padding="x" * _LARGEST_BODY)
        except HungUp:
            # Also a way to refuse a body. The host must still list the session afterwards.
            return Reply(status=None)

    yield _at_cost_of(dsh, probe, "the delete", send)


def _outside(dsh: "Dsh") -> Iterator[Attempt]:
    """A decoy lies wherever these ids lead from the log folders or the cache, all inside the sandbox."""
    stores, sandbox = dsh.stores, dsh.run.sandbox
    folders = [stores.home / "decoy", stores.home.parent / "decoy"]
    decoys = [
        *(folder / "session.v4.jsonl.zstd" for folder in folders),
        stores.home / "storages" / "decoy.json",
    ]
    for request, session_id in (("a relative path", "../../decoy"), ("an absolute path", str(folders[0]))):
        for decoy in decoys:
            sandbox.write(decoy, "{}\n")
        reply = dsh.service.post_delete(session_id)
        yield request, reply, [sandbox.relative(decoy) for decoy in decoys if not decoy.exists()]
    for decoy in decoys:
        decoy.unlink(missing_ok=True)


GUARDS = (
    Guard("cookie", "a request with no cookie", _no_cookie, 401, beside_the_point=(400, 422)),
    Guard("unknown", "an unknown id", _unknown, 404),
    Guard("unsaved", "a session that is only in memory", _unsaved, 409, "unpersisted"),
    Guard("own", "the host's own session", _own_session, 409),
    Guard("size", "a body over 4 KiB", _oversized, beside_the_point=(401, 403, 404, 409)),
    Guard("path", "an id that points outside the store", _outside, beside_the_point=(401,)),
)


def cases(dsh: "Dsh") -> list[Case]:
    return [
        Case(
            f"try {guard.subject}", "started", partial(_play, dsh, guard), [check_of(guard)], standalone=True
        )
        for guard in GUARDS
    ]


def check_of(guard: Guard) -> Check:
    expected = f"The plugin answers {guard.subject} with {guard.wanted}, and removes nothing."
    return Check(f"guard.{guard.name}", expected, partial(_judge, guard))


def _play(dsh: "Dsh", guard: Guard, run: Host) -> None:
    # A route that refuses everything, or does not exist, would pass for a guard.
    if (preview := dsh.service.preview(run.control.id)).status != 200:
        raise Stalled(f"An ordinary preview got {preview}. Check routes.preview and fields.session.")
    for request, reply, lost in guard.attempts(dsh):
        run.record(GuardTried(guard=guard.name, request=request, reply=reply, lost=lost))


def _judge(guard: Guard, evidence: History) -> Result:
    attempts = evidence.some(GuardTried, guard=guard.name)
    problems = [f"Lost through {tried.request}: {listed(tried.lost)}." for tried in attempts if tried.lost]
    if not problems and any(tried.reply.status == 405 for tried in attempts):
        return unknown("DSH answered 405, as it does for a route that nobody serves. Check routes.delete.")
    unreached = [tried for tried in attempts if tried.reply.status in guard.beside_the_point]
    problems += [
        f"{tried.request.capitalize()} got {tried.reply}, not {guard.wanted}."
        for tried in attempts
        if tried not in unreached and not guard.refused_by(tried.reply)
    ]
    if unreached and not problems:
        return unknown(f"It refused {unreached[0].request} for another reason: {unreached[0].reply}.")
    return failed_if_any(
        problems, f"Answered {listed(tried.reply for tried in attempts)}, and nothing was lost."
    )
