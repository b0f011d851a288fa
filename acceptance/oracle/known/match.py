"""Which entry accepts a finding or a problem, and which entries nothing needed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ...core.manifest import Manifest
from ...core.migration import names_cause
from ...core.normalize import CASE_PREFIX, broadened
from ...core.places import spellings
from ...core.report import Acceptable, CheckResult, Problem, ReportedFinding
from ...core.text import one_line
from .aliases import Aliases
from .file import KnownEntry

# What a turn does after its delete is reported under its own check, and again by the general rules.
_LEFT_BY_TURN = re.compile(
    r"During [^:]+: the (?:turn wrote to|deleted session (?:is still recorded in|went on calling)) "
    r"(?P<place>.+?)(?: after the delete)?\."
)
_REPEATS = (
    re.compile(r"The (?P<session>\S+) is still recorded in (?P<place>.+)\."),
    re.compile(r"Sent to (?P<place>the model) after the delete: (?P<session>\S+) \w+\."),
)
# They repeat what a case's own check finds of its deleted sessions, so they are matched after it.
REPEATING = ("residue.live", "residue.recoverable")


class Known:
    """It fills in `accepted`. Where the main session has the same leak, that becomes the general form."""

    def __init__(self, entries: Sequence[KnownEntry], manifest: Manifest) -> None:
        self._manifest, self._target = manifest, manifest.target.name
        self._entries = [entry for entry in entries if _fits(entry.target.lower(), self._target.lower())]
        self._for_others = [e for e in entries if not _fits(e.target.lower(), self._target.lower())]
        # For each entry that was needed: which of its channels were.
        self._used: dict[KnownEntry, set[str]] = {}
        # For a session and a place: the problems in which its own check says that a turn got there.
        self._left_by_turn: dict[tuple[str, str], list[Problem]] = {}
        # For a marker and a place: why its own check accepts it there.
        self._accepted_findings: dict[tuple[str, ...], str] = {}

    def accept_problems(self, check: str, problems: Sequence[Problem]) -> None:
        aliases, seen = Aliases(self._manifest, check), {problem.general for problem in problems}
        entries = [entry for entry in self._entries if entry.problem and _fits(entry.check, check)]
        broad = Counter(map(broadened, {form for text in seen for form in aliases.of_sentence(text)}))
        for problem in problems:
            forms = aliases.of_sentence(problem.general)
            texts = [problem.general, *forms, one_line(CASE_PREFIX.sub("", problem.text))]
            texts += [broadened(form) for form in forms if broad[broadened(form)] == 1]
            texts = [spelling for text in texts for spelling in spellings(text)]
            problem.general = next((form for form in forms if form in seen), problem.general)
            for entry in entries:
                if any(_fits(entry.problem, t) or names_cause(entry.problem, t, check) for t in texts):
                    self._use(entry, problem, set())
            if left := _LEFT_BY_TURN.fullmatch(problem.text):
                for session in (session for session in self._manifest.sessions if session.check == check):
                    self._left_by_turn.setdefault((session.name, left["place"]), []).append(problem)
            for again in filter(None, (pattern.fullmatch(problem.text) for pattern in _REPEATS)):
                self._follow_turn(problem, again["session"], again["place"])

    def accept_findings(self, check: str, findings: Sequence[ReportedFinding]) -> None:
        aliases = Aliases(self._manifest, check)
        entries = [entry for entry in self._entries if _fits(entry.check, check)]
        seen = {(f.general_place, f.kind, f.general_whose) for f in findings}
        broad = Counter(map(_broad, {(f.general_path, f.general_location) for f in findings}))
        for finding in findings:
            path, place = CASE_PREFIX.sub("", finding.path), (finding.general_path, finding.general_location)
            places = [place, (path, finding.location), (finding.path, finding.location)]
            paths, locations = zip(*places, *[_broad(place)] * (broad[_broad(place)] == 1), strict=True)
            paths = tuple(spelling for each in paths for spelling in spellings(each))
            names = aliases.of_text(finding.session, finding.channel)
            whose = [f"{finding.session}.{finding.channel}", *names]
            for entry in (entry for entry in entries if _fits(entry.kind, finding.kind)):
                channels = {channel for channel in entry.channels if _fits(channel, *whose)}
                if channels and _fits(entry.path, *paths) and _fits(entry.location, *locations):
                    self._use(entry, finding, channels)
            self._follow_turn(finding, finding.session, path)
            same = (finding.marker, finding.path, finding.location)
            if check in REPEATING:
                finding.accepted = finding.accepted or self._accepted_findings.get(same, "")
            elif finding.accepted:
                self._accepted_findings[same] = finding.accepted
            if names and finding.general_channel == "*":
                finding.general_session = names[1].rpartition(".")[0]
            elif names:
                name = next(
                    (n for n in names[1:] if (finding.general_place, finding.kind, n) in seen), names[0]
                )
                finding.general_session, _, finding.general_channel = name.rpartition(".")

    def remarks(self, results: Sequence[CheckResult], other_ids: Sequence[str]) -> Iterator[str]:
        """Only a check that saw everything can tell that something no longer occurs."""
        ids, told = [*(result.id for result in results), *other_ids], set[str]()
        for entry in self._entries:
            checks = [result for result in results if _fits(entry.check, result.id)]
            which = f"The known entry on line {entry.line}"
            unused = [channel for channel in entry.channels if channel not in self._used.get(entry, ())]
            if not _fits(entry.check, *ids) and entry.check not in told:
                told.add(entry.check)
                hint = _nearest(entry.check, ids)
                yield f"{which} names the check {entry.check}, which this run does not have.{hint}"
            elif checks and all(c.conclusive for c in checks) and (unused or entry not in self._used):
                part = f" for {', '.join(unused)}" if entry in self._used else ""
                yield f"{which} ({entry.check}: {entry.problem or entry.path}) no longer occurs{part}."
        if self._for_others and not self._entries:
            yield f"The known file has no entry for the target {self._target}."
        for target, line in {entry.target: entry.line for entry in reversed(self._for_others)}.items():
            if hint := _nearest(target, [self._target]):
                yield f"The known entry on line {line} is for the target {target}, so it was not used.{hint}"

    def _follow_turn(self, repeat: Acceptable, session: str, place: str) -> None:
        for first in self._left_by_turn.get((session, place), ()):
            repeat.repeats, repeat.accepted = True, repeat.accepted or first.accepted

    def _use(self, entry: KnownEntry, accepted: Acceptable, channels: set[str]) -> None:
        self._used.setdefault(entry, set()).update(channels)
        accepted.accepted = accepted.accepted or entry.reason


def _broad(place: tuple[str, str]) -> tuple[str, str]:
    """An entry of the first release has this form. It counts only where it stands for a single place."""
    return broadened(place[0], digits=2), broadened(place[1])


def _nearest(name: str, choices: Sequence[str]) -> str:
    return "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), choices, 1, 0.75))


def _fits(pattern: str, *texts: str) -> bool:
    """`*` is the only wildcard."""
    if "*" not in pattern:
        return pattern in texts
    return any(fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern)) for text in texts)
