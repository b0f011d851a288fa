"""What changed between two reports, by the identities that stay the same from run to run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..core.report import CheckResult, Report

Kind = Literal["new", "undecided", "fixed", "unchanged"]
KINDS: tuple[Kind, ...] = ("new", "undecided", "fixed", "unchanged")


class Part(NamedTuple):
    """One thing that a check holds against the product: a problem, or one channel's text in one place."""

    what: str
    whose: str = ""


@dataclass(frozen=True)
class Change:
    """A check appears once for each kind of change that it has."""

    kind: Kind
    check: str
    before: str
    after: str
    parts: list[Part]


def changes(old: Report, new: Report) -> Iterator[Change]:
    earlier, later = ({check.id: check for check in report.checks} for report in (old, new))
    for id in later | earlier:
        before, after = earlier.get(id), later.get(id)
        was, now = _parts(old, before), _parts(new, after)
        statuses = (before.status if before else "not run", after.status if after else "not run")
        conclusive = after is not None and after.conclusive
        # What the later run did not see to the end was not fixed.
        groups: dict[Kind, set[Part]] = {
            "new": now - was,
            "fixed" if conclusive else "undecided": was - now,
            "unchanged": was & now,
        }
        kinds = {kind for kind, parts in groups.items() if parts}
        if not conclusive and not set(statuses) <= {"skip", "not run"}:
            kinds.add("undecided")
        if not kinds:
            kinds.add("unchanged")
        for kind in kinds:
            yield Change(kind, id, *statuses, sorted(groups.get(kind, ())))


def _parts(report: Report, check: CheckResult | None) -> set[Part]:
    """Accepted ones count too, so a known file changes nothing here."""
    if check is None:
        return set()
    parts = {Part(problem.general) for problem in check.problems}
    parts |= {Part(f"{f.general_place} ({f.kind})", f.general_whose) for f in report.findings_of(check)}
    return parts or ({Part("A warning; the report has its detail.")} if check.status == "warn" else set())
