"""`wipecheck selftest`: why a pass can be believed."""

import shutil
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import click

from ..core.cores import usable_cores
from ..core.errors import ExitStatus, UsageError
from ..core.output import echo, echo_json
from ..core.text import counted, log_lines
from ..selftest.catalogue import Defect, all_defects, missing_for, select
from ..selftest.results import Results, as_expected, gather
from ..selftest.trials import Trial, plan_trials, run_trials


@click.command()
@click.option("--target", metavar="NAME", help="Just this target's stand-in. Default: all that can run here.")
@click.option(
    "--only", multiple=True, metavar="NAME", help="Just this defect, or those of this check or run."
)
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="Runs at once. Default: two per core.")
@click.option("--list", "listing", is_flag=True, help="List the defects, and run nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(target: str | None, only: tuple[str, ...], jobs: int | None, listing: bool, as_json: bool) -> int:
    """Run the harness against each planted defect, and against the clean stand-in.

    Exit status: 0 if every defect is caught by the check meant for it and the clean stand-in passes,
    1 on a miss or a false alarm, 3 if the clean stand-in's verdict is unknown.
    """
    catalogue = all_defects()
    defects = select(catalogue, target and target.lower(), only)
    if listing:
        if as_json:
            echo_json([defect.model_dump() for defect in defects if defect.expected], indent=2)
        else:
            echo(*_listing(defects))
        return ExitStatus.PASSED
    left_out = {
        name: why for name, one in {d.target: d for d in defects}.items() if (why := missing_for(one))
    }
    if not (defects := [defect for defect in defects if defect.target not in left_out]):
        raise UsageError(" ".join(left_out.values()))
    started, trials = time.monotonic(), plan_trials(defects, whole=not only)
    _run(trials, {defect.variable for defect in catalogue}, jobs or 2 * usable_cores())
    results = gather(trials, left_out, whole=not only)
    if as_json:
        echo_json(results.model_dump(mode="json"), indent=2)
    else:
        echo(*_table(results, time.monotonic() - started))
    return results.exit_status


def _run(trials: Sequence[Trial], variables: set[str], jobs: int) -> None:
    """Only the directories of runs that went wrong are kept."""
    folder = Path(tempfile.mkdtemp(prefix="wipecheck-selftest-"))
    kept = []
    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with closing(run_trials(trials, folder, jobs, variables)) as ending:
            for count, trial in enumerate(ending, 1):
                note = ""
                if as_expected(trial):
                    shutil.rmtree(folder / trial.name, ignore_errors=True)
                else:
                    kept.append(trial)
                    note = f" went wrong: see {folder / trial.name}"
                echo(f"[{count}/{len(trials)}] {trial.name}{note}", err=True)
    finally:
        if not kept:
            shutil.rmtree(folder, ignore_errors=True)


def _listing(defects: Sequence[Defect]) -> Iterator[str]:
    for defect in defects:
        yield f"{defect.name} ({defect.target}, {defect.run} run, {defect.expected or 'must pass'})"
        yield f"  {defect.description}"


def _table(results: Results, seconds: float) -> Iterator[str]:
    yield "Selftest of wipecheck, on stand-ins with planted defects"
    yield ""
    width = max(len(defect.name) for defect in results.defects) if results.defects else 0
    for defect in results.defects:
        others = [check for check in defect.failed if check != defect.expected]
        also = f" (and {counted(len(others), 'other')})" if others and defect.caught else ""
        outcome = "caught" if defect.caught else "MISSED"
        yield f"{outcome}  {defect.target:<5} {defect.name:<{width}}  {defect.expected}{also}"
    yield ""
    for defect in results.defects:
        if not defect.caught:
            yield f"Missed {defect.name}: {defect.description}"
            yield from log_lines(f"  {defect.expected} gave {defect.detail}")
    yield from (f"On the clean stand-in, {alarm}" for alarm in results.alarms)
    if results.unproven:
        yield f"No defect is meant for: {', '.join(results.unproven)}."
    yield from (f"Left out {target}. {reason}" for target, reason in results.left_out.items())
    caught = sum(defect.caught for defect in results.defects)
    total = counted(len(results.defects), "defect")
    yield f"Caught {caught} of {total}. The clean stand-in: {results.clean}. It took {seconds:.0f} s."
