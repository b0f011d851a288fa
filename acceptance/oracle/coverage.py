"""What was tested: a marker was seen before a confirmed delete, and the disk was searched after it."""

from collections.abc import Iterator
from typing import Literal

from ..core.capabilities import BY_ID, CHANNELS, NO_SUCH_WAY, PROVOCATIONS
from ..core.events import Provoked
from ..core.history import History
from ..core.manifest import is_inherited
from ..core.report import Coverage
from .sessions import Deletion, Sessions, kind_of
from .stored import seen_markers

# By how far the test of a channel or a way got.
_REASONS = (
    "No session that had it was deleted with the product's confirmation.",
    "Its marker was never seen before the delete.",
    "The disk was not searched in full after the delete.",
    "",
)


def coverage(history: History) -> list[Coverage]:
    capabilities, progress = history.capabilities, _progress(history)

    def row(kind: Literal["channel", "way"], name: str, offered: bool, feature: str) -> Coverage:
        if offered or (kind, name) in progress:
            reason = _REASONS[progress.get((kind, name), 0)]
            return Coverage(kind=kind, name=name, tested=not reason, reason=reason)
        lacking = kind == "way" and name in capabilities.lacking_ways
        skip = NO_SUCH_WAY if lacking else capabilities.without(feature)
        return Coverage(kind=kind, name=name, tested=False, reason=skip.reason, skip=skip.cause)

    def provocation(name: str) -> Coverage:
        attempts = history.all(Provoked, name=name)
        if any(not attempt.skip for attempt in attempts):
            # One with no marker of its own is as far as the prompts are.
            return row("channel", name if ("channel", name) in progress else "prompt", True, "").model_copy(
                update={"name": name}
            )
        if skip := attempts[0].skip if attempts else None:
            return Coverage(kind="channel", name=name, tested=False, reason=skip.reason, skip=skip.cause)
        return row("channel", name, name != "approval", name)

    channels = {"prompt": True, "reply": True, **{name: name in capabilities.channels for name in CHANNELS}}
    channels |= {"subagent": capabilities.subagent_depth > 0, "fork": capabilities.forks != "no"}
    every_way = (*capabilities.delete_ways, *capabilities.lacking_ways, BY_ID)
    ways = {way: way in capabilities.delete_ways for way in every_way}
    return [
        *(row("channel", name, offered, name) for name, offered in channels.items()),
        *map(provocation, PROVOCATIONS),
        *(row("way", name, offered, "delete_by_id") for name, offered in ways.items()),
    ]


def _progress(history: History) -> dict[tuple[str, str], int]:
    sessions, progress = history.derived(Sessions), dict[tuple[str, str], int]()
    for deletion in (d for d in sessions.completed() if d.outcome == "deleted"):
        seen = seen_markers(history, before=deletion.started)
        searched = any(not scan.unreadable for scan in sessions.settled_scans(deletion))
        for channel, marker in _markers(history, deletion):
            reached = 1 if marker not in seen else 3 if searched else 2
            for key in (("channel", channel), ("way", deletion.started.way)):
                progress[key] = max(progress.get(key, 0), reached)
    return progress


def _markers(history: History, deletion: Deletion) -> Iterator[tuple[str, str]]:
    """Each marker that this delete puts to the test, with its row's name."""
    for member in deletion.family:
        for channel, marker in member.markers.items():
            kind = channel if channel in PROVOCATIONS else kind_of(member, channel)
            yield "subagent" if member.parent else kind, marker
    for fork in (s for s in history.manifest.sessions if s.source == deletion.session.name):
        yield from (("fork", marker) for channel, marker in fork.markers.items() if is_inherited(channel))
