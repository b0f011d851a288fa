"""Runs the checks on the evidence, and gathers their results into a report."""

import json
import shlex
from collections.abc import Iterator, Sequence

from ..checks.check import Check
from ..checks.judge import verdict
from ..drive.waiting import waiting
from ..evidence.observations import Look, RunStopped, StepEnded
from ..known.assess import assess
from ..known.file import Entry
from ..known.general import General
from ..known.match import Known
from ..known.suggest import accepting_entries
from ..run.context import Run
from ..run.manifest import Manifest
from ..run.options import Options
from .model import CheckResult, LeftoverId, Report, StepTime, Stop
from .text import one_line


def build_report(
    run: Run, checks: Sequence[Check], entries: Sequence[Entry], seconds: float, other_ids: Sequence[str] = ()
) -> Report:
    """`other_ids` are those of checks that --only or --verify left out, which a known file may name."""
    evidence, manifest = run.evidence(), run.manifest
    known, general = Known(entries, manifest.target.name), General(manifest, run.directory.path)
    assessed = [assess(check, evidence, known, general, strict=run.options.strict) for check in checks]
    results = [result for result, _ in assessed]
    statuses = [result.status for result in results]
    looks = evidence.all(Look)[-1:] if run.verifying else evidence.all(Look)
    stops = [] if run.verifying else evidence.all(RunStopped)
    steps = [] if run.verifying else evidence.all(StepEnded)
    report = Report(
        title=one_line(manifest.target.title),
        target=manifest.target,
        verdict=verdict([*statuses, "unknown"] if stops else statuses),
        checks=results,
        findings=[finding for _, findings in assessed for finding in findings],
        leftover_ids=[leftover for look in looks[-1:] for leftover in _leftover_ids(manifest, look)],
        unreadable=list(
            {(item.path, item.reason): item for look in looks for item in look.unreadable}.values()
        ),
        stopped=Stop(reason=stops[0].reason, screen=stops[0].screen) if stops else None,
        notes=[*_notes(manifest), *_known_notes(run, known, results, other_ids)],
        isolation=manifest.isolation,
        directory=str(run.directory.path),
        command=shlex.join(_command(run.options)),
        steps=[StepTime(name=step.name, seconds=step.seconds, outcome=step.outcome) for step in steps],
        seconds=round(seconds, 2),
        waited_seconds=round(waiting.seconds, 2),
    )
    report.accepting_entries = accepting_entries(report)
    # The evidence is redacted already, but the command line and the target's version are not.
    return Report.model_validate(json.loads(run.secrets.redact(json.dumps(report.model_dump(mode="json")))))


def _leftover_ids(manifest: Manifest, look: Look) -> list[LeftoverId]:
    owners = {id: s.name for s in manifest.sessions if s.deleted and s.role != "probe" for id in s.ids}
    return [
        LeftoverId(
            id=sighting.marker,
            session=owners[sighting.marker],
            path=sighting.path,
            location=sighting.location,
        )
        for sighting in look.sightings
        if sighting.marker in owners
    ]


def _notes(manifest: Manifest) -> Iterator[str]:
    target = manifest.target
    if target.tested_version and target.version not in (target.tested_version, "unknown"):
        yield f"This is {target.name} {target.version}; the tested release is {target.tested_version}."
    if manifest.options.only:
        yield "--only left checks out, so this is no verdict on the product."


def _known_notes(
    run: Run, known: Known, results: list[CheckResult], other_ids: Sequence[str]
) -> Iterator[str]:
    yield from known.stale(results)
    if known.is_for_others:
        yield f"The known file has no entry for the target {run.manifest.target.name}."
    yield from known.strangers([*(result.id for result in results), *other_ids])


def _command(options: Options) -> Iterator[str]:
    yield "wipecheck"
    for name, value in options.model_dump(exclude_defaults=True, exclude={"snapshot_update"}).items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            yield flag
        elif name == "entrypoint":
            yield from (flag, shlex.join(value))
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from (flag, str(item))
