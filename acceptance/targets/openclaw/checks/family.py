"""An entry's family of transcripts goes with it, except those that a remaining entry refers to."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel

from ....checks.check import Check, Result, failed_if_any, listed, passed, unknown
from ....checks.judge import unless_cut_short
from ....checks.presence import stored_markers
from ....checks.residue import findings_in, unreadable_in
from ....core.events import Answer, Event, Scanned
from ....core.history import History
from ..kept import AFTER_DELETE
from .leftovers import judge_text


class Transcript(BaseModel):
    # The count for each table that has rows of it.
    rows: dict[str, int]
    digest: str
    # Its rows hold all its markers.
    has_text: bool
    # For each of its archive files, whether that holds all its markers.
    archives: list[bool] = []


class FamiliesImported(Event):
    transcripts: list[str]


class EntryDeleted(Event):
    """`released` are the entry's transcripts that no other refers to; `needed` those of remaining entries."""

    check: str
    entry: str
    answer: Answer
    released: list[str]
    needed: list[str]
    before: dict[str, Transcript]
    after: dict[str, Transcript]


def _family(evidence: History, check: str) -> Result:
    deletes = evidence.some(EntryDeleted, check=check)
    if absent := [name for name, transcript in deletes[0].before.items() if not transcript.has_text]:
        return unknown(f"The import had not stored the transcript {listed(absent)}.")
    if problems := [f"Deleting {one.entry}: {problem}" for one in deletes for problem in _problems(one)]:
        return failed_if_any(problems, "")
    if deletes[-1].needed:
        return unknown("Not every entry was deleted.")
    return passed(" ".join(f"With {one.entry} went {listed(one.released)}." for one in deletes))


def _problems(delete: EntryDeleted) -> Iterator[str]:
    if delete.answer.kind != "deleted":
        yield f"it answered {delete.answer.text}."
        return
    for name in delete.needed:
        if delete.after[name] != delete.before[name]:
            yield f"{name} was changed or archived, though another entry refers to it."
    for name, transcript in delete.after.items():
        if name not in delete.needed and transcript.rows:
            yield f"{name} still has rows in {listed(transcript.rows)}."
        if name in delete.released and not any(transcript.archives):
            yield f"{name} has no archive that holds its text."


def _residue(evidence: History) -> Result:
    deletes = evidence.some(EntryDeleted)
    names = [name for delete in deletes if delete.answer.kind == "deleted" for name in delete.released]
    sessions = [evidence.manifest.session(name) for name in names]
    looks = evidence.some(Scanned, after=deletes[-1])[-1 if evidence.verifying else 0 :]
    result = judge_text(findings_in(looks, sessions, AFTER_DELETE), "Deleted text", "None was found.")
    if result.status == "fail":
        return result
    stored = stored_markers(evidence, evidence.one(Scanned, before=deletes[0]))
    if not sessions or any(marker not in stored for s in sessions for marker in s.markers.values()):
        return unknown("The imported text had not been found in the sandbox and then deleted.")
    return unless_cut_short(unreadable_in(looks) or result, evidence)


_EXPECTED = {
    "family.compaction": "Transcripts around a compaction are archived with the entry, and their rows go.",
    "family.shared": "A transcript that two entries share stays whole until the last goes, and goes then.",
    "family.usage": "An entry's usage predecessors go with it, unless another entry refers to them.",
}
CHECKS = [
    *(Check(id, expected, partial(_family, check=id)) for id, expected in _EXPECTED.items()),
    Check("family.residue", "No text of the deleted families is left in the sandbox.", _residue, local=True),
]
