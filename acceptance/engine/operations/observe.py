"""Looks at the sandbox and at the screens, without touching either."""

import time
from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import Stalled, Unsupported
from ...core.events import Scanned, Shown, Unread, Watched
from ...core.manifest import CASES_FOLDER, MAIN, SHORTEST_ID, Session, run_path
from ...core.operations import Scan, Watch
from ...core.text import squeezed
from ...host.disk import digest, file_states
from ...host.waiting import poll, waiting
from ...oracle.stored import on_record, seen_markers
from ..player import Player, perform

_QUIET_SECONDS = 0.3
_LONGEST_SETTLING = 5.0


@perform.register
def _scan(operation: Scan, player: Player) -> None:
    host = player.host
    whole = [member for name in operation.baseline_of for member in host.manifest.family(name)]
    scanned, deadline = _scanned(player, operation), time.monotonic() + min(host.timeout, _LONGEST_SETTLING)
    while (
        whole
        and not operation.in_turn
        and not _holds_all(player, scanned, whole)
        and time.monotonic() < deadline
    ):
        with waiting():
            time.sleep(0.2)
        scanned = _scanned(player, operation)
    record_displays(player)
    host.record(scanned)


@perform.register
def _watch(operation: Watch, player: Player) -> None:
    seconds = min(player.target.watch_seconds, operation.at_most or player.target.watch_seconds)
    if player.host.name == MAIN and not operation.at_most:
        player.host.prepare_search(_deleted_ids(player))
        player.host.use_idle_time()
    passed = time.monotonic() - player.last_delete.at if player.last_delete else seconds
    player.host.record(Watched(quiet=await_quiet(player, seconds - passed)))


def await_quiet(player: Player, seconds: float) -> bool:
    """The one timed wait: give late writes these seconds, then wait for the sandbox to fall quiet."""
    end, sandbox = time.monotonic() + seconds - _QUIET_SECONDS, player.host.sandbox.path
    with suppress(Unsupported):
        player.target.flush()
    poll(lambda: time.monotonic() >= end, seconds, interval=0.05)
    states = [file_states(sandbox, skip=sandbox / CASES_FOLDER)]

    def quiet() -> bool:
        time.sleep(_QUIET_SECONDS)
        states.append(file_states(sandbox, skip=sandbox / CASES_FOLDER))
        return states.pop(0) == states[0]

    return bool(poll(quiet, _LONGEST_SETTLING, interval=0))


def record_displays(player: Player) -> None:
    for shown in player.host.displays.news():
        player.host.record(shown)


def record_shown(player: Player, program: str, since: int, text: str) -> None:
    """For what a driver read, perhaps off a page or a connection, from a program begun after line `since`."""
    if markers := player.host.markers_in(f"{text}\n{squeezed(text)}".encode(errors="replace")):
        player.host.record(Shown(program=program, since=since, markers=sorted(markers)))


def _holds_all(player: Player, scanned: Scanned, sessions: Sequence[Session]) -> bool:
    """Products write late."""
    history = player.host.history()
    for session in (s for s in sessions if "reply" in s.markers and not s.parent):
        # A compaction may have dropped the first turn.
        needed = {"compacted", "compacted_reply"} if "compacted" in session.markers else {"prompt", "reply"}
        if not needed <= set(on_record(history, scanned, session)):
            return False
    markers = {marker for session in sessions for marker in session.markers.values()}
    elsewhere = markers - {match.marker for match in scanned.matches}
    return not elsewhere or elsewhere <= seen_markers(history)


def _deleted_ids(player: Player) -> frozenset[str]:
    return frozenset(id for s in player.host.sessions if s.deleted for id in s.ids if len(id) >= SHORTEST_ID)


def _scanned(player: Player, operation: Scan) -> Scanned:
    host, prefix = player.host, run_path(player.host.name, "")
    host.sandbox.confinement.begin_scan()
    # Each new set of texts needs a new matcher, so ids are sought only where the report lists them.
    found = host.search(_deleted_ids(player) if operation.with_ids else frozenset())
    matches = list(host.sandbox.confinement.matches([*found.findings, *host.strays()]))
    unreadable = [Unread(path=item.path, reason=item.reason) for item in found.unreadable]
    try:
        records = player.records(host.sessions)
    except Stalled as stall:
        records = []
        unreadable.append(Unread(path=".", reason=stall.reason))
    user_files = {
        path.removeprefix(prefix): was
        for path, was in dict(host.manifest.user_files).items()
        if path.startswith(prefix)
    }
    return Scanned(
        when=operation.when,
        sandbox=host.name,
        matches=matches,
        records=records,
        unreadable=unreadable,
        harmed_user_files=[
            path
            for path, was in user_files.items()
            if not path.startswith(f"{CASES_FOLDER}/") and digest(host.sandbox.path / path) != was
        ],
        baseline_of=list(operation.baseline_of),
    )
