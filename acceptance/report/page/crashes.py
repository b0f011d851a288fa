"""Each undisturbed delete as its calls in order, with the points that a check names."""

from dataclasses import dataclass, field

from ...core.crashes import DeleteTraced, ErrorTried, FileCall, KillTried, replay_of
from ...core.history import History
from ...core.report import CheckResult, Report
from ...core.text import shortened


@dataclass
class CallRow:
    """Like calls in a row are shown once, unless something tells them apart."""

    call: FileCall
    numbers: list[int]
    judged: bool
    # What the product said when the call failed.
    answer: str
    after_kill: list[CheckResult] = field(default_factory=list)
    after_error: list[CheckResult] = field(default_factory=list)

    @property
    def appearance(self) -> object:
        return str(self.call), self.call.state, self.answer, self.after_error


def traces(report: Report, history: History) -> list[tuple[DeleteTraced, list[CallRow]]]:
    return [(trace, _rows(report, history, trace)) for trace in history.all(DeleteTraced)]


def _rows(report: Report, history: History, trace: DeleteTraced) -> list[CallRow]:
    def naming(call: FileCall, fault: str) -> list[CheckResult]:
        return [c for c in report.checks if f"{fault} {replay_of(c.id, call.point)}" in c.detail]

    killed = {tried.point for tried in history.all(KillTried, sandbox=trace.sandbox)}
    kills = {call.state: naming(call, trace.kill_at(call)) for call in trace.calls if call.point in killed}
    errors = {tried.point: tried for tried in history.all(ErrorTried, sandbox=trace.sandbox)}
    rows: list[CallRow] = []
    for number, call in enumerate(trace.calls, 1):
        row = CallRow(call, [number], call.state in kills, _answer(errors.get(call.point)))
        row.after_kill, row.after_error = kills.get(call.state, []), naming(call, call.failure)
        if rows and rows[-1].appearance == row.appearance:
            rows[-1].numbers.append(number)
        else:
            rows.append(row)
    return rows


def _answer(tried: ErrorTried | None) -> str:
    if not (tried and tried.fired):
        return "did not fire" if tried else "not tried"
    return shortened(tried.answer.text, 80) if tried.answer else "no answer"
