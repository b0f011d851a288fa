"""Reads from the history how much of a session is stored."""

import re
from collections.abc import Iterable, Sequence

from ..core.capabilities import Kept
from ..core.events import Drafted, Event, Match, Record, Scanned, TurnStates
from ..core.history import History
from ..core.manifest import SERVICE_FOLDER, Session, is_inherited, run_path
from ..core.places import fits

# What a product has to show again, and send again, when it resumes a session.
SPOKEN = ("inherited", "inherited_reply", "prompt", "reply", "parting", "parting_reply")
# A product may drop these while the session lives.
_FLEETING = ("draft", "removed_file")


def products_matches(history: History, scan: Scanned) -> list[Match]:
    """Those that are not in the user's own files."""
    return [m for m in scan.matches if run_path(scan.sandbox, m.path) not in history.manifest.user_files]


def stored_markers(history: History, scan: Scanned) -> set[str]:
    """The markers that the product itself had put on disk. A service that has the records counts."""
    folder = f"{SERVICE_FOLDER}/"
    has_records = any(glob.startswith(folder) for glob in history.capabilities.record_globs)
    return {m.marker for m in products_matches(history, scan) if has_records or not m.path.startswith(folder)}


def seen_markers(history: History, before: Event | None = None) -> set[str]:
    """The markers that were on disk, on the wire or in the composer. To be shown is not to be stored."""
    seen = {draft.marker for draft in history.all(Drafted, before=before)}
    lines = history.derived(_first_seen)
    return seen | {marker for marker, line in lines.items() if not before or line < before.line}


def _first_seen(history: History) -> dict[str, int]:
    lines: dict[str, int] = {}
    for event in history.all(Event):
        if isinstance(event, Scanned):
            markers = [match.marker for match in products_matches(history, event)]
        else:
            markers = [each.marker for each in event.seen() if each.surface != "screen"]
        lines |= dict.fromkeys(set(markers).difference(lines), event.line)
    return lines


def on_record(history: History, scan: Scanned, session: Session) -> list[str]:
    """The session's channels that are live in the files that sessions are resumed from."""
    live = {match.marker for match in _in_records(history, scan, session)}
    return [channel for channel, marker in session.markers.items() if marker in live]


def baselines(history: History, session: Session) -> list[Scanned]:
    names = {session.name, *_ancestors(history, session)}
    return [scan for scan in history.all(Scanned, sandbox=session.sandbox) if names & set(scan.baseline_of)]


def left_with_source(history: History, session: Session) -> set[str]:
    """What a fork inherited, but never had a local copy of. It has none to lose or to redraw."""
    for scan in baselines(history, session)[:1] if session.source else ():
        theirs, own = ({r.path for r in records_of(scan, [name])} for name in (session.source, session.name))
        copied = {m.marker for m in _in_records(history, scan, session) if m.path not in theirs - own}
        return {c for c, marker in session.markers.items() if is_inherited(c) and marker not in copied}
    return set()


def lost_text(history: History, session: Session, before: Scanned, after: Scanned) -> list[str]:
    """The channels that were on record in one scan, and are not in another."""
    if after.unreadable:
        return []
    exempt = {*_FLEETING, *left_with_source(history, session), *on_record(history, after, session)}
    return [channel for channel in on_record(history, before, session) if channel not in exempt]


def records_of(scan: Scanned, names: Sequence[str | None]) -> list[Record]:
    return [record for record in scan.records if record.session in names]


def lost_records(names: Sequence[str], before: Scanned, after: Scanned) -> list[Record]:
    left = records_of(after, names)
    return [] if after.unreadable else [r for r in records_of(before, names) if r not in left]


def losses(history: History, family: Sequence[Session], before: Scanned, after: Scanned) -> list[str]:
    """What these sessions lost on disk between two scans, in words."""
    lost = [record.brief for record in lost_records([member.name for member in family], before, after)]
    return lost + ["its text"] * any(lost_text(history, member, before, after) for member in family)


def known_turns(asked: Iterable[TurnStates], names: Sequence[str]) -> set[str]:
    """The turns of these sessions that the service knew."""
    turns = (turn for answer in asked for turn in answer.turns if turn.session in names)
    return {turn.turn for turn in turns if turn.known}


def retention_rule(rules: Sequence[Kept], match: Match, channel: str) -> Kept | None:
    """The rule by which the product says that it keeps this."""
    for rule in rules:
        in_place = fits(match.path, rule.path) and re.search(rule.location, match.location)
        if in_place and (not rule.channels or channel in rule.channels):
            return rule
    return None


def rule_covering_records(history: History, session: Session) -> Kept | None:
    """A retention rule that would excuse the session's own transcript, and so any delete that leaves it."""
    spoken = {session.markers[channel]: channel for channel in SPOKEN if channel in session.markers}
    for scan in baselines(history, session):
        for match in (match for match in _in_records(history, scan, session) if match.marker in spoken):
            rule = retention_rule(history.capabilities.kept, match, spoken[match.marker])
            if rule and any(_holds(record, match) for record in records_of(scan, [session.name])):
                return rule
    return None


def _holds(record: Record, match: Match) -> bool:
    in_file = f"{match.path.removesuffix('-wal')}/".startswith(f"{record.path}/")
    return in_file and (
        not record.location or bool(re.search(rf"{re.escape(record.location)}\b", match.location))
    )


def _in_records(history: History, scan: Scanned, session: Session) -> list[Match]:
    markers, globs = set(session.markers.values()), history.capabilities.record_globs
    return [
        match
        for match in scan.matches
        if match.marker in markers
        and match.kind == "live"
        and run_path(scan.sandbox, match.path) not in history.manifest.user_files
        and any(fits(match.path, glob) for glob in globs)
    ]


def _ancestors(history: History, session: Session) -> list[str]:
    parent = history.manifest.session(session.parent) if session.parent else None
    return [parent.name, *_ancestors(history, parent)] if parent else []
