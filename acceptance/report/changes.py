"""What changed between two reports, by the identities that stay the same from run to run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..core.causes import names_cause
from ..core.normalize import broadened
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
        if old.format != new.format:
            was, now = _in_one_form(was, now, id)
        conclusive = after is not None and after.conclusive
        # What the later run did not see to the end was not fixed.
        groups: dict[Kind, set[Part]] = {
            "new": now - was,
            "fixed" if conclusive else "undecided": was - now,
            "unchanged": was & now,
        }
        kinds = {kind for kind, parts in groups.items() if parts}
        if not conclusive and any(check and check.status != "skip" for check in (before, after)):
            kinds.add("undecided")
        was_label, label = (check.label if check else "not run" for check in (before, after))
        for kind in kinds or {"unchanged"}:
            yield Change(kind, id, was_label, label, sorted(groups.get(kind, ())))


def _in_one_form(was: set[Part], now: set[Part], check: str) -> tuple[set[Part], set[Part]]:
    """Format 1 wrote `#` for more, and joined several causes in one sentence."""
    was, now = ({Part(broadened(part.what), part.whose) for part in parts} for parts in (was, now))

    def split(parts: set[Part], others: set[Part]) -> set[Part]:
        named = {p: [o for o in others if not p.whose and names_cause(p.what, o.what, check)] for p in parts}
        return {cause for part in parts for cause in named[part] or [part]}

    return split(was, now), split(now, was)


def _parts(report: Report, check: CheckResult | None) -> set[Part]:
    """Accepted ones count too, so a known file changes nothing here."""
    if check is None:
        return set()
    parts = {Part(problem.general) for problem in check.problems}
    parts |= {Part(f"{f.general_place} ({f.kind})", f.general_whose) for f in report.findings_of(check)}
    return parts or ({Part("A warning; the report has its detail.")} if check.status == "warn" else set())
