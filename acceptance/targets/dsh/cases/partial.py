"""`partial.*`: a delete that cannot finish is reported, and shown, as one that did not.

Each is then finished, by a second delete or by a restart, and the general rules hold the session to be gone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ....cases import (
    AskService,
    Case,
    Check,
    Delete,
    Doubt,
    Event,
    History,
    OnSession,
    Outcome,
    Passed,
    Player,
    Start,
    Stop,
    Violation,
    perform,
)
from ..conversation import BY_ROUTE
from ..dialog import ButtonPressed
from .steps import baseline, dsh_of, saved

READ_ONLY, HELD = "read-only", "held-in-memory"


@dataclass(frozen=True)
class DeleteReadOnly(OnSession):
    """Delete while its log folder is read-only and, unless that was called a success, again afterwards."""


@dataclass(frozen=True)
class DeleteHeld(OnSession):
    """Delete while the host cannot take it out of memory."""


class ObstacleMet(Event):
    """What the host had of a session after a delete with something in its way."""

    session: str
    has_log: bool
    listed: bool


@perform.register
def _delete_read_only(operation: DeleteReadOnly, player: Player) -> None:
    session = player.session(operation.session)
    folder = dsh_of(player).stores.log_folders(session.id)[0]
    mode = folder.stat().st_mode
    folder.chmod(0o500)
    try:
        _delete(player, session.name)
    finally:
        if folder.exists():
            folder.chmod(mode)
    if not session.deleted and folder.exists():
        player.play([Delete(session.name, BY_ROUTE)])


@perform.register
def _delete_held(operation: DeleteHeld, player: Player) -> None:
    api, session = dsh_of(player).api, player.session(operation.session)
    api.probe("hold", session.id)
    try:
        _delete(player, session.name)
    finally:
        api.probe("release", session.id)


def _delete(player: Player, name: str) -> None:
    dsh, id = dsh_of(player), player.session(name).id
    player.play([Delete(name)])
    has_log = bool(dsh.stores.log_folders(id))
    player.host.record(ObstacleMet(session=name, has_log=has_log, listed=id in dsh.api.sessions()))


def _is_reported(name: str, history: History) -> Iterator[Outcome]:
    left, pressed = history.one(ObstacleMet, session=name), history.one(ButtonPressed, session=name)
    if not (left.listed if name == HELD else left.has_log):
        yield Doubt("The fault did not fire: the delete got past it.")
        return
    if not pressed.sent:
        yield Doubt("The page sent no delete request.")
        return
    reply = pressed.sent[-1]
    if name == HELD:
        if not reply.still_live:
            yield Violation(
                "The host still has the session, but the reply has neither stillLive nor deferred."
            )
        if left.has_log:
            yield Violation("The log was left too.")
    elif history.manifest.session(name).id in reply.deleted:
        yield Violation("The log is still there, but the reply lists the session as deleted.")
    elif reply.status == 200 and not reply.warnings:
        yield Violation("The log is still there, but the reply has no warning.")
    if not pressed.warning:
        yield Violation("The page showed no warning.")
    yield Passed(f"Reported, and shown as: {pressed.warning}")


FILES = Check(
    "partial.files",
    "A log that cannot be removed is left out of `deleted`, and the page warns of it.",
    [partial(_is_reported, READ_ONLY)],
)
LIVE = Check(
    "partial.live",
    "A session that stays in the host's memory is reported as `stillLive`, and the page warns of it.",
    [partial(_is_reported, HELD)],
)
_FILES = [*saved(READ_ONLY, FILES.id), baseline(READ_ONLY), DeleteReadOnly(READ_ONLY)]
_LIVE = [*saved(HELD, LIVE.id), baseline(HELD), DeleteHeld(HELD), Stop(), Start(), AskService()]
CASES = [
    Case("delete a session whose folder is read-only", _FILES, [FILES], standalone=True),
    Case("delete a session that the host cannot let go", _LIVE, [LIVE], "last", standalone=True),
]
