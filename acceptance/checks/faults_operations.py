"""The checks of Mind's three operational cases, none of which deletes anything."""

from collections.abc import Iterator

from ..core.history import Event
from ..core.text import squeezed
from .check import listed
from .exit_summary import Usage, usage_line
from .faults import Trial, fault_check


class TakenOver(Event):
    session: str
    # Why the turn did not complete, if it did not.
    cut: str
    replied: bool
    tool_runs: int
    usage: Usage | None
    # The local usage row is the service's latest.
    usage_in_step: bool


class Left(Event):
    """The client's exit status, and its whole terminal afterwards."""

    session: str
    status: int
    shown: str

    def shows(self, text: str) -> bool:
        return squeezed(text) in squeezed(self.shown)


def _loses_nothing(trial: Trial) -> Iterator[str]:
    if lost := trial.at("fault").own.losses(trial.before.own):
        yield f"The session lost {listed(lost, 3)}."


def _completes(trial: Trial) -> Iterator[str]:
    turn = trial.evidence.one(TakenOver, session=trial.session)
    if turn.cut or not turn.replied:
        yield turn.cut or "The turn ended without its reply."
    if turn.tool_runs != 1:
        yield f"The tool ran {turn.tool_runs} times."
    if not turn.usage_in_step:
        yield "The local usage is not the service's latest."
    left = trial.evidence.one(Left, session=trial.session)
    if left.status:
        yield f"It exited with {left.status}."
    resume = f"mind resume {trial.evidence.manifest.session(trial.session).id}"
    for line in filter(None, [usage_line(turn.usage, final=True), resume]):
        if not left.shows(line):
            yield f"Its exit did not print `{line}`."


def _no_summary(left: Left) -> Iterator[str]:
    if left.shows("Token usage"):
        yield "Its exit printed the usage."
    if left.shows("mind resume"):
        yield "Its exit offered to resume the session."


def _shows_only_the_transcript(trial: Trial) -> Iterator[str]:
    if not trial.at("fault").resumes:
        yield "It did not open the local transcript."
        return
    left = trial.evidence.one(Left, session=trial.session)
    if not left.shows(trial.evidence.manifest.session(trial.session).markers["reply"]):
        yield "It did not draw the local transcript."
    if left.status:
        yield f"It exited with {left.status}."
    yield from _no_summary(left)


def _admits_the_failure(trial: Trial) -> Iterator[str]:
    left = trial.evidence.one(Left, session=trial.session)
    if not left.status:
        yield "It exited with 0."
    yield from _no_summary(left)


WORKER_TAKEOVER = fault_check(
    "worker_takeover",
    "A turn that a new worker takes over completes once, and the exit shows the service's usage.",
    _completes,
    _loses_nothing,
)
PERMISSION_DENIAL = fault_check(
    "permission_denial",
    "A denied session still shows its local transcript, and its exit has no usage and no resume hint.",
    _shows_only_the_transcript,
    _loses_nothing,
)
FINALISATION = fault_check(
    "finalisation",
    "When SQLite fails at exit, the status is not 0, and there is no usage and no resume hint.",
    _admits_the_failure,
    _loses_nothing,
)
