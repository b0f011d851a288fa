"""An entry's family of transcripts goes with it, except those that a remaining entry refers to."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from .... import Session
from ....cases import (
    Case,
    Check,
    Delete,
    DeleteAnswered,
    Doubt,
    History,
    Operation,
    Outcome,
    Passed,
    Player,
    Resume,
    Scan,
    Scanned,
    Violation,
    perform,
    unreadable_in,
)
from ....tools import listed
from ..config import ARCHIVE, new_key
from ..conversation import BY_RPC
from ..legacy import LegacyEntry, import_entries
from .common import text_is_gone

_EXPECTED = {
    "family.compaction": "Transcripts around a compaction are archived with the entry, and their rows go.",
    "family.shared": "A transcript that two entries share stays whole until the last goes, and goes then.",
    "family.usage": "An entry's usage predecessors go with it, unless another entry refers to them.",
}
# For each check, its entries in the order of their deletion.
ENTRIES = {
    "family.compaction": [LegacyEntry("compacted", compacted=("pre-compaction", "post-compaction"))],
    # A shared transcript is filed under the first entry's key, so both orders are tried.
    "family.shared": [
        LegacyEntry("owner-a", compacted=("shared-a", "owner-a")),
        LegacyEntry("sharer-a", compacted=("shared-a", "sharer-a"), second=True),
        LegacyEntry("sharer-b", compacted=("shared-b", "sharer-b"), second=True),
        LegacyEntry("owner-b", compacted=("shared-b", "owner-b")),
    ],
    "family.usage": [
        LegacyEntry("successor", usage=("predecessor", "shared-predecessor")),
        LegacyEntry("other-successor", usage=("shared-predecessor",), second=True),
    ],
}
_ROWS = "table transcript_events,"
_ALL = [entry for entries in ENTRIES.values() for entry in entries]
_LAST_OWNER = {name: entry.name for entry in _ALL for name in entry.members}


def cases() -> Iterator[Case]:
    rule = partial(text_is_gone, names=list(_LAST_OWNER))
    residue = Check(
        "family.residue", "No text of the deleted families is left in the sandbox.", [rule], local=True
    )
    checks = [Check(id, expected, [partial(_goes_whole, check=id)]) for id, expected in _EXPECTED.items()]
    yield Case("import families of transcripts", [Import()], [*checks, residue], "prepared", standalone=True)
    for check in checks:
        names = tuple(entry.name for entry in ENTRIES[check.id])
        plan: list[Operation] = [Scan(f"before the deletes of {check.id}", names)]
        for name in names:
            plan += [Resume(name, required=True), Delete(name, BY_RPC), Scan(f"after the delete of {name}")]
        yield Case(f"delete the entries of {check.id}", plan, [check, residue], standalone=True)


@dataclass(frozen=True)
class Import(Operation):
    """Each transcript is a session. Its parent is the last entry to refer to it, with which it has to go."""


@perform.register
def _import(operation: Import, player: Player) -> None:
    run, sessions = player.host, dict[str, Session]()
    for check, entries in ENTRIES.items():
        for entry in entries:
            sessions[entry.name] = parent = run.new_session("probe", entry.name, check=check)
            parent.ids = [new_key()]
            for name in (name for name in entry.members[1:] if _LAST_OWNER[name] == entry.name):
                sessions[name] = run.new_session("probe", name, parent=parent)
    for session in sessions.values():
        session.ids.append(str(uuid.uuid4()))
        run.mark(session, "prompt")
        run.mark(session, "reply")
    import_entries(player.target, _ALL, sessions)


def _goes_whole(history: History, check: str) -> Iterator[Outcome]:
    members = [session for session in history.manifest.sessions if session.check == check]
    needed = members
    for name in (entry.name for entry in ENTRIES[check]):
        answered, released = history.one(DeleteAnswered, session=name), history.manifest.family(name)
        before = history.one(Scanned, before=answered, sandbox=answered.sandbox)
        after = history.some(Scanned, after=answered, sandbox=answered.sandbox)[0]
        if absent := [session.name for session in needed if not _holds_text(before, session, _ROWS)]:
            yield Doubt(f"The import had not stored the transcript {listed(absent)}.")
            return
        if answered.answer.kind != "deleted":
            yield Violation(f"Deleting {name}: it answered {answered.answer.text}.")
            return
        needed = [session for session in needed if session not in released]
        for session in members:
            rows, archive = _tables(after, session), session.ids[-1] + ARCHIVE
            subject = f"Deleting {name}: {session.name}"
            if session in needed:
                whole = rows >= _tables(before, session) and _holds_text(after, session, _ROWS)
                if not whole or any(archive in match.path for match in after.matches):
                    yield Violation(f"{subject} was changed or archived, though another entry refers to it.")
            elif rows:
                yield Violation(f"{subject} still has rows in {listed(sorted(rows))}.")
            if session in released and not _holds_text(after, session, archive):
                yield Violation(f"{subject} has no archive that holds its text.")
        yield from unreadable_in([after])
        yield Passed(f"With {name} went {listed(session.name for session in released)}.")


def _holds_text(scan: Scanned, session: Session, place: str) -> bool:
    live = (match for match in scan.matches if match.kind == "live")
    return {m.marker for m in live if place in m.path or place in m.location} >= set(session.markers.values())


def _tables(scan: Scanned, session: Session) -> set[str]:
    return {
        record.location.removeprefix("table ") for record in scan.records if record.session == session.name
    }
