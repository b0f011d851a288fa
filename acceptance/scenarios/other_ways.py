"""A product's ways to delete often differ, so each further way gets a fully marked session of its own."""

from functools import partial

from ..checks.delete import REPEAT, confirmed_check, resume_check
from ..checks.residue import residue_checks
from ..evidence.observations import Repeated
from ..run.context import Run
from ..run.look import look, read_records, watch
from ..targets.base import BY_ID, Target
from .busy import SHORT_WATCH
from .case import Case
from .plant import finish_planting, follow_up, plant
from .talk import delete, holding, say, try_to_resume


def other_way_cases(target: Target) -> list[Case]:
    cases = []
    for way in target.delete_ways[1:]:
        name, suffix = f"by-{way}", f".{way}"
        checks = [
            confirmed_check(name, suffix),
            resume_check(name, suffix),
            *residue_checks(name, target.kept, suffix),
        ]
        cases.append(
            Case(f"delete a session by {way}", "started", partial(_play, name=name, way=way), checks)
        )
    if BY_ID in target.delete_ways:
        cases.append(Case("delete the root again", "restarted", _repeat, [REPEAT]))
    return cases


def _play(run: Run, name: str, way: str) -> None:
    probe = run.new_session("probe", name)
    with holding(run, run.target.open(probe)) as conversation:
        plant(run, conversation)
        say(run, conversation, follow_up(run, probe))
        finish_planting(run, conversation)
        delete(run, probe, way, conversation)
        watch(run, min(run.target.watch_seconds, SHORT_WATCH))
        look(run, f"after the delete by {way}")
    try_to_resume(run, probe)


def _repeat(run: Run) -> None:
    root = run.manifest.session("root")
    # What the first delete left of the root is another check's business, and a second may remove it.
    others = [session for session in run.manifest.sessions if not session.deleted and session is not root]
    before = read_records(run, others)
    answer = run.target.delete_by_id(root.id)
    run.record(Repeated(answer=answer, before=before, after=read_records(run, others)))
