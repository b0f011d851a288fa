"""Imports entries that name families of transcripts, then deletes them one by one."""

import uuid
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ....core.case import Case
from ....host.host import Host
from ....run.look import require_in_sandbox
from .. import legacy
from ..checks.family import CHECKS, EntryDeleted, FamiliesImported
from ..config import new_key
from ..conversation import BY_RPC, OpenClawConversation
from ..transcripts import read_transcripts

if TYPE_CHECKING:
    from ..target import OpenClaw


@dataclass(frozen=True)
class Entry:
    """Transcripts are named as in the manifest. An entry goes by the name of its current one."""

    name: str
    compacted: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    # The importer leaves out a transcript that two entries claim at once, so the second comes later.
    second: bool = False

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.compacted, *self.usage]))


# For each check, its entries in the order of their deletion.
ENTRIES = {
    "family.compaction": [Entry("compacted", compacted=("pre-compaction", "post-compaction"))],
    # A shared transcript is filed under the first entry's key, so both orders are tried.
    "family.shared": [
        Entry("owner-a", compacted=("shared-a", "owner-a")),
        Entry("sharer-a", compacted=("shared-a", "sharer-a"), second=True),
        Entry("sharer-b", compacted=("shared-b", "sharer-b"), second=True),
        Entry("owner-b", compacted=("shared-b", "owner-b")),
    ],
    "family.usage": [
        Entry("successor", usage=("predecessor", "shared-predecessor")),
        Entry("other-successor", usage=("shared-predecessor",), second=True),
    ],
}
_ALL = [entry for entries in ENTRIES.values() for entry in entries]
_TRANSCRIPTS = list(dict.fromkeys(name for entry in _ALL for name in entry.members))


def cases(openclaw: "OpenClaw") -> list[Case]:
    return [
        Case("import families of transcripts", "prepared", _import, CHECKS, standalone=True),
        Case(
            "delete the imported entries", "started", partial(_delete_all, openclaw), CHECKS, standalone=True
        ),
    ]


def _import(run: Host) -> None:
    sessions = {name: run.new_session("probe", name) for name in _TRANSCRIPTS}
    for session in sessions.values():
        session.ids = [str(uuid.uuid4())]
        run.mark(session, "prompt")
        run.mark(session, "reply")
    ids = {name: session.id for name, session in sessions.items()}
    for entry in _ALL:
        sessions[entry.name].ids.insert(0, new_key())
    run.save()
    unwritten = dict(sessions)
    for second in (False, True):
        entries = [entry for entry in _ALL if entry.second == second]
        index = {
            sessions[entry.name].id: legacy.entry(
                ids[entry.name],
                compacted=[ids[name] for name in entry.compacted],
                usage=[ids[name] for name in entry.usage],
            )
            for entry in entries
        }
        new = [unwritten.pop(name) for entry in entries for name in entry.members if name in unwritten]
        legacy.import_entries(run, index, new)
    run.record(FamiliesImported(transcripts=_TRANSCRIPTS))


def _delete_all(openclaw: "OpenClaw", run: Host) -> None:
    if run.history().all(FamiliesImported):
        for check, entries in ENTRIES.items():
            with run.step(f"delete the entries of {check}", [check, "family.residue"]):
                _delete(openclaw, check, entries)


def _delete(openclaw: "OpenClaw", check: str, entries: list[Entry]) -> None:
    run = openclaw.run
    sessions = {name: run.manifest.session(name) for entry in entries for name in entry.members}
    after = read_transcripts(run.sandbox.path, list(sessions.values()))
    for position, entry in enumerate(entries, 1):
        require_in_sandbox(run, sessions[entry.name])
        answer = OpenClawConversation(openclaw, sessions[entry.name]).delete(BY_RPC)
        before, after = after, read_transcripts(run.sandbox.path, list(sessions.values()))
        needed = sorted({name for remaining in entries[position:] for name in remaining.members})
        released = [name for name in entry.members if name not in needed]
        for name in released:
            sessions[name].deleted = answer.kind == "deleted"
        run.save()
        run.record(
            EntryDeleted(
                check=check,
                entry=entry.name,
                answer=answer,
                released=released,
                needed=needed,
                before=before,
                after=after,
            )
        )
