"""`--explore` and `--replay`: search for a history that breaks a rule, shrink it, and record the outcome."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile

from ..core.cores import usable_cores
from ..core.errors import Stalled, UsageError
from ..core.events import RunStopped
from ..core.generated import (
    COUNTEREXAMPLE_FILE,
    Breach,
    Counterexample,
    Explored,
    Steps,
    UserStep,
    read_counterexample,
)
from ..core.normalize import Normalizer
from ..core.options import Options
from ..core.report import Problem
from ..core.text import counted
from ..drivers.base import Target
from ..engine.player import Player
from ..host.disk import remove
from ..host.isolation import ignore_signals
from ..host.run import Run
from ..oracle.build import build_report
from ..oracle.explored import EXPLORE, breaches_in
from ..oracle.known.file import KnownEntry
from ..oracle.known.match import Known
from ..suites.generated import EXPLORING, Repertoire, playable
from ..suites.plan import Plan
from .histories import Histories, Played
from .planning import MOST_JOBS_BY_DEFAULT, jobs_for

_REPEATS = 3
# So many histories that could not be decided end the search, which can no longer pass.
_MOST_DOUBTS = 3


def repertoire_of(target: Target) -> Repertoire:
    offers = {"resume": target.resumes, "rename": target.renames, "archive": target.archives}
    return Repertoire(target.capabilities, frozenset(name for name, offered in offers.items() if offered))


def replay_for(target: Target, options: Options) -> Counterexample | None:
    """Refuses a file that this target cannot play as it stands."""
    if not options.replay:
        return None
    replay = read_counterexample(options.replay)
    if replay.target != target.name:
        # What another product's default run had excuses nothing here.
        replay.besides = []
    if playable(replay.operations, repertoire_of(target)) != replay.operations:
        raise UsageError(
            f"{options.replay} deletes nothing, or has a step that {target.name} cannot take at that point. "
            "Put the original back, or explore anew."
        )
    return replay


def explore(
    run: Run, main: Player, plan: Plan, known: Sequence[KnownEntry], replay: Counterexample | None
) -> None:
    """Once the run's own plan has ended."""
    options, repertoire = run.manifest.options, repertoire_of(main.target)
    search = Exploration(run, repertoire, Histories(run, repertoire, known, _jobs(run, main.target)), known)
    try:
        with main.step(EXPLORING.name, [check.id for check in EXPLORE]):
            if not (main.target.scripted or run.manifest.isolation.network_sealed):
                raise Stalled(
                    "The network is not sealed, so histories could reach a real model. None was played."
                )
            if replay:
                search.old = set(replay.besides)
                search.find([replay.operations])
            else:
                search.old = _causes_in_default_run(run, plan, known)
                search.explore(options.explore or 0, options.seed or 0)
    except KeyboardInterrupt:
        main.host.record(RunStopped(reason="It was interrupted."))
    finally:
        ignore_signals()
    search.save()
    main.host.record(search.explored)


def _jobs(run: Run, target: Target) -> int:
    """With a view and a network each, copies cannot disturb each other. They wait for half of their time."""
    options, isolation = run.manifest.options, run.manifest.isolation
    if options.jobs or target.slow_start or not (isolation.private_temp and isolation.network_sealed):
        return jobs_for(target, options)
    return min(2 * usable_cores(), MOST_JOBS_BY_DEFAULT)


def _causes_in_default_run(run: Run, plan: Plan, known: Sequence[KnownEntry]) -> set[str]:
    """A finding that a known entry accepts is left to that entry, which also names its channels."""
    report = build_report(history := run.history(), plan.checks, run.directory.path, known)
    report.findings = [finding for finding in report.findings if finding.fatal and not finding.accepted]
    return {breach.cause for breach, _ in breaches_in(report, history)}


@dataclass
class Exploration:
    run: Run
    repertoire: Repertoire
    histories: Histories
    known: Sequence[KnownEntry]
    # Causes that do not end the search.
    old: set[str] = field(default_factory=set)
    explored: Explored = field(default_factory=Explored)
    # Of the latest history that was played in the search.
    number: int = 0
    # The shortest failing history so far.
    found: Played | None = None

    def explore(self, seconds: float, seed: int) -> None:
        # Late, since Hypothesis takes a while to load.
        from ..suites.drawing import histories

        scratch = self.histories.folder / "hypothesis"
        drawn, deadline = histories(self.repertoire, seed, scratch), time.monotonic() + seconds
        try:
            self.find(chain(islice(drawn, 1), _until(deadline, drawn)))
        finally:
            remove(scratch)
        self.narrow_down(seconds)

    def narrow_down(self, seconds: float) -> None:
        """Shrink the failing history, if there is one, and see how often it fails."""
        if not (first := self.found):
            return
        remarks = self.explored.remarks
        remarks.append(f"History {self.number} failed, with {len(first.steps)} steps.")
        self.run.tell(f"  {remarks[-1]} Shrinking it.")
        if not self._shrink(first, time.monotonic() + seconds):
            remarks.append("The time for shrinking ran out, so some steps may be needless.")
        again = undecided = 0
        with closing(self.histories.play([self.found.steps] * _REPEATS)) as repeats:
            for played in repeats:
                again += (failed := self._fails_like(played, first))
                undecided += bool(played.outcome.doubt) and not failed
                remove(played.folder)
        remarks.append(f"The failure came again in {again} of {_REPEATS} further plays.")
        remarks += [f"{undecided} of those did not reach their end."] * bool(undecided)

    def find(self, histories: Iterable[Steps]) -> None:
        explored = self.explored
        with closing(self.histories.play(histories)) as playing:
            for played in playing:
                self.number += 1
                self.run.tell(f"  history {self.number}: {counted(len(played.steps), 'step')}")
                if played.outcome.doubt and not self._new(played):
                    # Among hundreds, one may well stall on a busy machine.
                    self._note_excused(played)
                    remove(played.folder)
                    [played] = self.histories.play([played.steps])
                self._note_excused(played)
                if played.outcome.doubt and not self._new(played):
                    steps = " ".join(map(str, played.steps))
                    where = f"It is in {played.folder.relative_to(self.run.directory.path)}"
                    explored.doubts.append(
                        f"A history was undecided twice. {played.outcome.doubt} {where}: {steps}"
                    )
                    if len(explored.doubts) == _MOST_DOUBTS:
                        return
                    continue
                if not played.outcome.doubt:
                    explored.histories += 1
                    explored.steps += len(played.steps)
                if self._new(played):
                    self.found = played
                    return
                remove(played.folder)

    def save(self) -> None:
        if not (found := self.found):
            return
        explored, new = self.explored, self._new(found)
        explored.counterexample, explored.breaches = found.steps, [*new, *explored.breaches]
        explored.sentences = list(dict.fromkeys(breach.text for breach in new))
        explored.folder = str(found.folder.relative_to(self.run.directory.path))
        saved = Counterexample(
            target=self.run.manifest.target.name, operations=found.steps, besides=sorted(self.old)
        )
        fields = saved.model_dump(exclude_defaults=True)
        text = json.dumps({"format": saved.format, **fields}, indent=2)
        self.run.directory.write(COUNTEREXAMPLE_FILE, self.run.secrets.redact(text) + "\n")

    def _shrink(self, first: Played, deadline: float) -> bool:
        """True once no step can be left out. Hypothesis's shrinker would need hundreds of plays."""
        from ..suites.drawing import shorter

        tried, needed, found = set[Steps](), set[UserStep](), first
        while candidates := {
            c: s for c, s in shorter(found.steps, self.repertoire).items() if c not in tried
        }:
            if time.monotonic() > deadline:
                return False
            # A step that was needed before most likely still is.
            ordered = sorted(candidates, key=lambda candidate: candidates[candidate] in needed)
            with closing(self.histories.play(_until(deadline, ordered))) as playing:
                for played in playing:
                    tried.add(played.steps)
                    if self._fails_like(played, first):
                        self.found, found, longer = played, played, found
                        remove(longer.folder)
                        self.run.tell(f"  It also fails with {counted(len(found.steps), 'step')}.")
                        break
                    needed.add(candidates[played.steps])
                    remove(played.folder)
        return True

    def _fails_like(self, played: Played, first: Played) -> bool:
        """Under each check that the first failed, so that shrinking loses no failure."""
        causes, wanted = {breach.cause for breach in self._new(played)}, self._new(first)
        return {b.check for b in wanted if b.cause in causes} == {b.check for b in wanted}

    def _new(self, played: Played) -> list[Breach]:
        return [b for b in played.outcome.failing if b.cause not in self.old and not self._is_known(b)]

    def _is_known(self, breach: Breach) -> bool:
        """By an entry for its `explore.*` check."""
        general = Normalizer(self.run.manifest, self.run.directory.path).sentence(breach.cause)
        Known(self.known, self.run.manifest).accept_problems(
            breach.check, [problem := Problem(text=breach.cause, general=general)]
        )
        return bool(problem.accepted)

    def _note_excused(self, played: Played) -> None:
        explored, new = self.explored, self._new(played)
        for breach in (b for b in (*played.outcome.failing, *played.outcome.tolerated) if b not in new):
            if self._is_known(breach):
                explored.breaches += [breach] * all(breach.cause != b.cause for b in explored.breaches)
            elif breach.cause not in (causes := explored.excused.setdefault(breach.check, [])):
                causes.append(breach.cause)


def _until(deadline: float, histories: Iterable[Steps]) -> Iterator[Steps]:
    return takewhile(lambda _: time.monotonic() < deadline, histories)
