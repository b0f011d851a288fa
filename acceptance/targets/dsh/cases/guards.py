"""`guard.*`: requests that the plugin's routes must refuse, at no cost to what they name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .... import Stalled
from ....cases import (
    Case,
    Check,
    Doubt,
    Event,
    History,
    Operation,
    Outcome,
    Passed,
    Player,
    Scan,
    Scanned,
    Violation,
    perform,
    record_answer,
    start_deleting,
    unreadable_in,
)
from ....tools import listed
from ..api import HungUp, new_session_id
from ..service import RouteReply
from ..stores import LOG_FILE
from .steps import baseline, dsh_of, saved

HOSTS_OWN = "hosts-own"
_LARGEST_BODY = 4096


class GuardTried(Event):
    """`missing` is what was there before it and not after. The general rules watch a session's stores."""

    request: str
    reply: RouteReply
    missing: list[str] = []
    guard: str = ""


@dataclass(frozen=True)
class Guard:
    id: str
    subject: str
    # It gets the name of the saved session that the guard protects, if there is one.
    requests: Callable[[Player, str], Iterator[GuardTried]]
    session: str = ""
    # None where the contract asks for a refusal and names no status.
    status: int | None = None
    error: str = ""
    # Statuses that refuse the request for another reason, so that the guard was never reached.
    inconclusive: tuple[int, ...] = (400, 401, 422)

    @property
    def wanted(self) -> str:
        return f"{self.status} {self.error}".strip() if self.status else "a refusal"

    def refused_by(self, reply: RouteReply) -> bool:
        if self.status is None:
            return reply.status is None or 400 <= reply.status < 500
        return reply.status == self.status and self.error in ("", reply.error)


def _delete(player: Player, name: str, *, cookie: bool = True, **more: str) -> Iterator[GuardTried]:
    dsh, session = dsh_of(player), player.session(name)
    start_deleting(player, session, "route", stored=bool(session.markers))
    try:
        reply = dsh.service.post_delete(session.id, cookie=cookie, **more)
    except HungUp:
        if not more:
            raise
        # Also a way to refuse a body.
        reply = RouteReply(status=None)
    # Whatever does not call the session deleted has to leave it whole.
    record_answer(player, reply.answer(refusal=reply.status))
    missing = [] if session.id in dsh.api.sessions() else ["its place in the list"]
    yield GuardTried(request="the delete", reply=reply, missing=missing)


def _no_cookie(player: Player, name: str) -> Iterator[GuardTried]:
    reply = dsh_of(player).service.preview(player.session(name).id, cookie=False)
    yield GuardTried(request="the preview", reply=reply)
    yield from _delete(player, name, cookie=False)


def _unknown(player: Player, _: str) -> Iterator[GuardTried]:
    yield GuardTried(request="the delete", reply=dsh_of(player).service.post_delete(new_session_id()))


def _unsaved(player: Player, _: str) -> Iterator[GuardTried]:
    dsh, session = dsh_of(player), player.host.new_session("probe", "unsaved", check="guard.unsaved")
    session.ids = [new_session_id()]
    dsh.api.probe("unsaved", session.id)
    if session.id not in dsh.api.sessions() or dsh.stores.log_folders(session.id):
        raise Stalled("DSH did not keep the new session in memory alone.")
    yield from _delete(player, session.name)


def _outside(player: Player, _: str) -> Iterator[GuardTried]:
    """A decoy lies wherever these ids lead from the log folders or the cache, all inside the sandbox."""
    dsh, sandbox = dsh_of(player), player.host.sandbox
    home, log = dsh.stores.home, f"decoy/{LOG_FILE}"
    decoys = [home / log, home.parent / log, home / "storages" / "decoy.json"]
    for request, session_id in (
        ("a relative path", "../../decoy"),
        ("an absolute path", str(home / "decoy")),
    ):
        for decoy in decoys:
            sandbox.write(decoy, "{}\n")
        reply = dsh.service.post_delete(session_id)
        missing = [sandbox.relative(decoy) for decoy in decoys if not decoy.exists()]
        yield GuardTried(request=request, reply=reply, missing=missing)
    for decoy in decoys:
        decoy.unlink(missing_ok=True)


_oversized = partial(_delete, padding="x" * _LARGEST_BODY)
GUARDS = (
    Guard("guard.cookie", "a request with no cookie", _no_cookie, "no-cookie", 401, inconclusive=(400, 422)),
    Guard("guard.unknown", "an unknown id", _unknown, status=404),
    Guard("guard.unsaved", "a session that is only in memory", _unsaved, status=409, error="unpersisted"),
    Guard("guard.own", "the host's own session", _delete, HOSTS_OWN, 409),
    Guard("guard.size", "a body over 4 KiB", _oversized, "oversized", inconclusive=(401, 403, 404, 409)),
    Guard("guard.path", "an id that points outside the store", _outside, inconclusive=(401,)),
)


@dataclass(frozen=True)
class TryGuard(Operation):
    id: str


@perform.register
def _try_guard(operation: TryGuard, player: Player) -> None:
    # A route that refuses everything, or does not exist, would pass for a guard.
    if (preview := dsh_of(player).service.preview(player.host.control.id)).status != 200:
        raise Stalled(f"An ordinary preview got {preview}. Check routes.preview and fields.session.")
    guard = next(guard for guard in GUARDS if guard.id == operation.id)
    for tried in guard.requests(player, guard.session):
        tried.guard = guard.id
        player.host.record(tried)


def _refuses(guard: Guard, history: History) -> Iterator[Outcome]:
    for tried in (requests := history.some(GuardTried, guard=guard.id)):
        if tried.missing:
            yield Violation(f"Lost through {tried.request}: {listed(tried.missing)}.")
        if tried.reply.status == 405:
            yield Doubt("DSH answered 405, as it does for a route that nobody serves. Check routes.delete.")
        elif tried.reply.status in guard.inconclusive:
            yield Doubt(f"It refused {tried.request} for another reason: {tried.reply}.")
        elif not guard.refused_by(tried.reply):
            yield Violation(f"{tried.request.capitalize()} got {tried.reply}, not {guard.wanted}.")
    if guard.session:
        yield from unreadable_in(history.some(Scanned, after=requests[-1])[:1])
    yield Passed(f"Answered {listed(tried.reply for tried in requests)}, and nothing was lost.")


def _case(guard: Guard) -> Case:
    plan: list[Operation] = [TryGuard(guard.id)]
    if name := guard.session:
        plan = [*saved(name, guard.id), baseline(name), *plan, Scan(f"after {guard.subject}")]
    expected = f"The plugin answers {guard.subject} with {guard.wanted}, and removes nothing."
    check = Check(guard.id, expected, [partial(_refuses, guard)])
    return Case(f"try {guard.subject}", plan, [check], standalone=True)


CASES = [_case(guard) for guard in GUARDS]
