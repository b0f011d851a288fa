"""Judges a history, and gathers the results into a report."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.events import RunStopped, Scanned, StepEnded, Unread, Watched
from ..core.generated import Explored, replaying
from ..core.history import History
from ..core.manifest import MAIN, Manifest, run_path
from ..core.normalize import Normalizer
from ..core.options import Options
from ..core.report import EarlyStop, LeftoverId, Report, StepTime, ToldCounterexample
from ..core.text import one_line
from ..core.verdicts import Check, Status, verdict
from .coverage import coverage
from .judge import judge
from .known.file import KnownEntry
from .known.match import REPEATING, Known
from .known.suggest import accepting_entries
from .results import result_of
from .rules.presence import NOT_QUIET


def build_report(
    history: History,
    checks: Sequence[Check],
    directory: Path,
    entries: Sequence[KnownEntry] = (),
    other_ids: Sequence[str] = (),
) -> Report:
    """`other_ids` are those of checks that --only or --verify left out, which a known file may name."""
    manifest, options = history.manifest, history.manifest.options
    known, normalizer = Known(entries, manifest), Normalizer(manifest, directory)
    judgements = list(judge(history, checks))
    # What a case's own check has accepted is accepted in the general checks too, so it comes before them.
    own_first = sorted(
        judgements, key=lambda j: (not j[0].id.startswith("delete.busy"), j[0].id in REPEATING)
    )
    by_id = {check.id: result_of(check, found, options, known, normalizer) for check, found in own_first}
    judged = [by_id[check.id] for check, _ in judgements]
    results = [result for result, _ in judged]
    statuses: list[Status] = [result.status for result in results]
    scans = history.all(Scanned)
    last_scans = {scan.sandbox: scan for scan in scans}
    stops, steps = ([], []) if history.verifying else (history.all(RunStopped), history.all(StepEnded))
    judged_scans = last_scans.values() if history.verifying else scans
    unread = [(run_path(s.sandbox, i.path), i.reason) for s in judged_scans for i in s.unreadable]
    report = Report(
        title=one_line(manifest.target.title),
        target=manifest.target,
        verdict=verdict([*statuses, "unknown"] if stops else statuses),
        partial=bool(options.only),
        checks=results,
        coverage=[] if options.replay else coverage(history),
        findings=[finding for _, findings in judged for finding in findings],
        leftover_ids=list(_leftover_ids(manifest, last_scans[MAIN])) if MAIN in last_scans else [],
        unreadable=[Unread(path=path, reason=reason) for path, reason in dict.fromkeys(unread)],
        stopped=EarlyStop(reason=stops[0].reason, screen=stops[0].screen) if stops else None,
        notes=[*_notes(history), *known.remarks(results, other_ids)],
        isolation=manifest.isolation,
        directory=str(directory),
        command=shlex.join(_command(options)),
        steps=[StepTime(name=step.name, seconds=step.seconds, outcome=step.outcome) for step in steps],
        counterexample=None if history.verifying else _counterexample(history, directory),
    )
    for result in results if history.verifying else ():
        result.evidence.clear()
    report.accepting_entries = accepting_entries(report)
    return report


def _counterexample(history: History, directory: Path) -> ToldCounterexample | None:
    for explored in (explored for explored in history.all(Explored) if explored.counterexample):
        options = replaying(history.manifest.options, directory)
        return ToldCounterexample(
            steps=list(map(str, explored.counterexample)),
            seen=explored.sentences,
            remarks=explored.remarks,
            folder=explored.folder,
            command=shlex.join(_command(options)),
        )
    return None


def _leftover_ids(manifest: Manifest, scan: Scanned) -> Iterator[LeftoverId]:
    owners = {id: s.name for s in manifest.sessions if s.deleted and s.role != "probe" for id in s.ids}
    for match in (match for match in scan.matches if match.marker in owners):
        yield LeftoverId(
            id=match.marker, session=owners[match.marker], path=match.path, location=match.location
        )


def _notes(history: History) -> Iterator[str]:
    target = history.manifest.target
    if target.tested_version and target.version not in (target.tested_version, "unknown"):
        yield f"This is {target.name} {target.version}; the tested release is {target.tested_version}."
    if history.manifest.options.only:
        yield "This run is partial: --only left checks out, so this is no verdict on the product."
    if history.manifest.options.replay:
        yield "This run played one generated history, so this is no verdict on the product."
    if history.all(Watched, quiet=False) and not history.verifying:
        yield NOT_QUIET


def _command(options: Options) -> Iterator[str]:
    yield "wipecheck"
    given = options.model_dump(exclude_defaults=True, exclude={"snapshot_update", "release", "advertised"})
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            yield flag
        elif name in ("entrypoint", "upgrade_from"):
            yield from (flag, shlex.join(value))
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from (flag, str(item))
