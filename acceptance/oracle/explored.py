"""The checks of one generated history, what it broke, and the `explore.*` checks that sum them all up."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..core.capabilities import Capabilities
from ..core.generated import COUNTEREXAMPLE_FILE, Breach, Explored, Steps
from ..core.history import History
from ..core.normalize import broadened
from ..core.report import Report
from ..core.text import counted, listed
from ..core.verdicts import Check, Doubt, Outcome, Passed, Violation
from .checks import REPEAT, story_checks, way_checks
from .rules.bystanders import was_checked
from .sessions import Sessions

_GONE, _KEPT, _CONFIRMED = "explore.gone", "explore.kept", "explore.confirmed"
# In a rule's sentence: whose delete it was, when a loss was seen, and which channels or words.
_PARTICULARS = re.compile(r"^Deleting the \S+: |(?<=its local record) .*|: .*")


def _summed_up(history: History, id: str) -> Iterator[Outcome]:
    explored = history.one(Explored)
    size = counted(len(explored.counterexample), "step")
    heading = f"After the {size} of {COUNTEREXAMPLE_FILE}:" if explored.counterexample else ""
    yield from (Violation(b.cause, heading=heading) for b in explored.breaches if b.check == id)
    if causes := explored.excused.get(id):
        text = f"Tolerated, known, or in the default run too: {listed((c.rstrip('.') for c in causes), 3)}."
        yield Violation(text, severity="warn")
    yield from map(Doubt, explored.doubts)
    if explored.histories:
        histories = "1 history" if explored.histories == 1 else f"{explored.histories} histories"
        yield Passed(f"It held in {histories}, with {counted(explored.steps, 'step')}.")
    elif not any(breach.check == id for breach in explored.breaches):
        yield Doubt("No history was played to its end.")


EXPLORE = [
    Check(id, f"In every generated history, {expected}.", [partial(_summed_up, id=id)], open_ended=True)
    for id, expected in {
        _GONE: "what was deleted is nowhere: on disk, on screen, at the model or on the wire",
        _KEPT: "every other session, and each of the user's files, stays whole",
        _CONFIRMED: "each delete succeeds, and the product says so only once it has",
    }.items()
]


def intact_check(session: str) -> Check:
    """For a session that its history never deletes."""
    return Check(
        f"{session}.intact",
        f"The {session} session stays whole.",
        [partial(_whole, name=session)],
        open_ended=True,
    )


def _whole(history: History, name: str) -> Iterator[Outcome]:
    return was_checked(history, history.manifest.session(name))


def checks_for(steps: Steps, capabilities: Capabilities) -> list[Check]:
    """Views of the general rules, whose doubts make them unknown as in the story."""
    suffixes = dict.fromkeys(capabilities.suffix(step.way) for step in steps if step.way)
    views = [check for suffix in suffixes for check in way_checks(suffix)]
    views += story_checks("workspace.intact", *["model.forgotten"] * capabilities.scripted)
    if capabilities.has_service:
        views += story_checks("delete.receipt", "delete.scope", "remote.gone", "wire.forgotten")
    isolation = (f"isolation.{name}" for name in ("config", "secrets", "writes", "network"))
    kept = {name for step in steps for name in (step.session, step.fork) if name}
    kept -= {step.session for step in steps if step.way}
    return [
        *(replace(check, rules=[_something_went], open_ended=True) for check in views),
        *story_checks("screen.forgotten", "control.intact", *isolation),
        *map(intact_check, sorted(kept)),
        *[REPEAT] * any(step.do == "delete_again" for step in steps),
    ]


def _something_went(history: History) -> Iterator[Outcome]:
    if completed := history.derived(Sessions).completed():
        yield Passed(f"It held through {counted(len(completed), 'delete')}.")


def breaches_in(report: Report, history: History) -> Iterator[tuple[Breach, bool]]:
    """Each with whether it fails its run. A cause names no session, channel, moment or way to delete."""
    longest_first = sorted((session.name for session in history.manifest.sessions), key=len, reverse=True)
    names = f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})"
    sessions = re.compile(rf"(?<![\w/.-]){names}(?:, {names})*(?: and \d+ more)?(?![\w/-])")
    for finding in report.findings:
        told = f"text is {'still' if finding.kind == 'live' else 'recoverable'} in {finding.general_place}."
        text = f"The deleted {finding.session} session's {told}"
        # Among hundreds of random names, some read as words and so stay in the general form.
        cause = f"Deleted {broadened(told)}"
        yield Breach(check=_GONE, cause=cause, text=text), finding.fatal and not finding.accepted
    for check in report.checks:
        for problem in check.problems:
            cause = (
                sessions.sub("SESSION", broadened(_PARTICULARS.sub("", problem.general))).rstrip(".") + "."
            )
            text = f"{check.id}: {problem.general}"
            yield Breach(check=_summary_of(check.id), cause=cause, text=text), not problem.accepted


def _summary_of(id: str) -> str:
    if id.endswith(".intact") or id in ("delete.scope", "delete.repeat", "isolation.config"):
        return _KEPT
    return _CONFIRMED if id.startswith("delete.") else _GONE
