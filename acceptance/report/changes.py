"""What changed between two runs, by the identities that stay the same from run to run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from ..core.migration import names_cause
from ..core.normalize import OLD_PAGE, broadened
from ..core.places import place_in
from ..core.report import CheckResult, Report, ReportedFinding

Kind = Literal["new", "undecided", "fixed", "partly fixed", "unchanged", "not compared"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Fate = Literal["new", "undecided", "gone", "still", "not compared"]
_FATES: tuple[Fate, ...] = get_args(Fate)


class Part(NamedTuple):
    """One thing that a check holds against the product: a problem, or one channel's text in one place."""

    what: str
    whose: str = ""


@dataclass(frozen=True)
class Side:
    """One of the two runs. `channels` has those of each session; without it, nothing counts as untested."""

    report: Report
    channels: Mapping[str, set[str]] | None = None

    def lacks(self, session: str, channel: str) -> bool:
        if self.channels is None:
            return False
        return session not in self.channels or bool(channel and channel not in self.channels[session])


@dataclass(frozen=True)
class Change:
    kind: Kind
    check: str
    before: str
    after: str
    parts: list[tuple[Fate, Part]]


def changes(old: Side, new: Side) -> Iterator[Change]:
    """One for each check of either run."""
    earlier, later = ({check.id: check for check in side.report.checks} for side in (old, new))
    for id in later | earlier:
        before, after = earlier.get(id), later.get(id)
        fates = _fates(old, new, before, after)
        parts = sorted(((f, part) for part, f in fates.items()), key=lambda p: (_FATES.index(p[0]), p[1]))
        was, now = (check.label if check else "not run" for check in (before, after))
        yield Change(_kind(before, after, set(fates.values())), id, was, now, parts)


def _kind(before: CheckResult | None, after: CheckResult | None, fates: set[Fate]) -> Kind:
    if "new" in fates:
        return "new"
    if after and after.status != "skip" and not after.conclusive:
        return "undecided"
    if not (_was_made(before) and _was_made(after)):
        return "unchanged" if before and after and before.status == after.status else "not compared"
    if "gone" in fates:
        return "fixed" if fates == {"gone"} else "partly fixed"
    return "not compared" if fates == {"not compared"} else "unchanged"


def _fates(old: Side, new: Side, before: CheckResult | None, after: CheckResult | None) -> dict[Part, Fate]:
    was, now = _parts(old, before, new), _parts(new, after, old)
    if old.report.format != new.report.format and before and after:
        was, now = _in_one_form(was, now, after.id)
    # Where a product lacked a feature, it had none of that feature's defects.
    judged_before = before is not None and (_was_made(before) or before.skip == "product_lacks")
    fates: dict[Part, Fate] = {}
    for part in was | now:
        if (part in was and part in now) or all(_has_old_pages(side.report, part) for side in (old, new)):
            fates[part] = "still"
        elif part in now:
            fates[part] = "new" if judged_before and now[part] else "not compared"
        elif after and _was_made(after) and not after.conclusive:
            fates[part] = "undecided"
        else:
            fates[part] = "gone" if _was_made(after) and was[part] else "not compared"
    return fates


def _was_made(check: CheckResult | None) -> bool:
    return check is not None and check.status != "skip"


def _parts(side: Side, check: CheckResult | None, other: Side) -> dict[Part, bool]:
    """Each with whether the other run tested for it. Accepted ones count, so a known file changes nothing."""
    if check is None:
        return {}
    named = [(Part(problem.general), _named_in(problem.text, side)) for problem in check.problems]
    named += [(_part(f), [(f.session, f.channel)]) for f in side.report.findings_of(check)]
    parts: dict[Part, bool] = {}
    for part, texts in named:
        parts[part] = parts.get(part) or not any(other.lacks(*text) for text in texts)
    return parts or ({Part("A warning; the report has its detail."): True} if check.status == "warn" else {})


def _named_in(problem: str, side: Side) -> list[tuple[str, str]]:
    """The sessions that a sentence names, each with the channel that follows it, if one does."""
    own, words = side.channels or {}, pairwise([*re.findall(r"[\w-]+", problem), ""])
    return [(word, then if then in own[word] else "") for word, then in words if word in own]


def _part(finding: ReportedFinding) -> Part:
    """Whose rows survive in a database's old pages is chance, so they are one part."""
    if finding.general_location.startswith(OLD_PAGE):
        return Part(f"{place_in(finding.general_path, OLD_PAGE)} (recoverable)")
    return Part(f"{finding.general_place} ({finding.kind})", finding.general_whose)


def _has_old_pages(report: Report, part: Part) -> bool:
    """In that database, under any check: after which way to delete they survive is chance too."""
    return OLD_PAGE in part.what and any(
        broadened(_part(finding).what) == broadened(part.what)
        for finding in {f.general_place: f for f in report.findings}.values()
    )


def _in_one_form(
    was: dict[Part, bool], now: dict[Part, bool], check: str
) -> tuple[dict[Part, bool], dict[Part, bool]]:
    """Format 1 wrote `#` for more, and joined several causes in one sentence."""
    was, now = ({Part(broadened(p.what), p.whose): tested for p, tested in of.items()} for of in (was, now))

    def split(parts: dict[Part, bool], others: dict[Part, bool]) -> dict[Part, bool]:
        named = {p: [o for o in others if not p.whose and names_cause(p.what, o.what, check)] for p in parts}
        return {cause: tested for part, tested in parts.items() for cause in named[part] or [part]}

    return split(was, now), split(now, was)
