import json
import re
from pathlib import Path

import psutil
import pytest

from wipecheck.core.options import Options
from wipecheck.core.report import CheckResult, EarlyStop, Report
from wipecheck.runner.planning import plan_of
from wipecheck.runner.registry import load_target
from wipecheck.selftest.catalogue import Defect, all_defects
from wipecheck.selftest.results import gather
from wipecheck.selftest.trials import Trial

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def defects():
    return [defect for defect in all_defects() if defect.target == "mind"]


def test_every_check_has_a_defect_and_every_defect_a_check(defects):
    runs = {"deletion": Options(), "exit-summary": Options(exit_summary=True), "faults": Options(faults=True)}
    checks = {
        run: {c.id for c in plan_of(load_target(options), options).checks} for run, options in runs.items()
    }
    assert [defect.name for defect in defects if defect.expected not in checks[defect.run]] == []
    on_any_stand_in = {defect.expected for defect in all_defects()}
    # It judges the machine and not the product, so tests/host/test_confinement.py takes its view away.
    assert set().union(*checks.values()) - on_any_stand_in == {"isolation.writes"}


def test_the_kinds_of_defect_in_the_docs_are_planted_and_name_their_check(defects):
    kinds = re.findall(
        r"^\| `([a-z-]+)` \|.*\| `([a-z.]+)` \|$", (DOCS / "selftest.md").read_text(), re.MULTILINE
    )
    kinds = [kind for kind in kinds if kind[0] in {defect.name for defect in defects}]
    assert len(kinds) == 17
    assert set(kinds) <= {(defect.name, defect.expected) for defect in defects}


@pytest.mark.slow
def test_a_defect_is_caught_and_one_left_switched_on_does_not_reach_the_clean_run(wipecheck, tmp_path):
    env = {"MIND_STANDIN_DEFECT": "empty-session-offers-a-resume", "TMPDIR": tmp_path}
    outcome = wipecheck("selftest", "--only", "summary.empty", "--json", env=env)
    results = json.loads(outcome.stdout)
    assert (outcome.status, results["clean"]) == (0, "pass")
    assert [(each["name"], each["expected"], each["failed"]) for each in results["defects"]] == [
        ("empty-session-offers-a-resume", "summary.empty", ["summary.empty"])
    ]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_stand_in_that_cannot_start_catches_nothing_and_its_runs_are_kept(wipecheck, tmp_path):
    dies_in_a_run = "import os\nif 'MIND_STANDIN_USER_HOME' in os.environ: os._exit(1)"
    (tmp_path / "sitecustomize.py").write_text(dies_in_a_run)
    env = {"PYTHONPATH": tmp_path, "TMPDIR": tmp_path}
    outcome = wipecheck("selftest", "--target", "mind", "--only", "markers.planted", env=env)
    assert outcome.status == 1
    assert "Caught 0 of 1 defect. The clean stand-in: unknown." in outcome.stdout
    assert len(list(tmp_path.glob("*/*/run/report.json"))) == 2


@pytest.mark.slow
def test_an_interruption_ends_every_run(wipecheck, tmp_path):
    running = wipecheck.start("selftest", "--target", "mind", "--jobs", "1", env={"TMPDIR": tmp_path})
    running.wait(lambda: list(tmp_path.glob("*/*/run/sandbox/service/service.db")), "a stand-in to start")
    started = running.descendants()
    assert running.stop().status == 3
    assert psutil.wait_procs(started, timeout=30)[1] == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flags", [["--only", "nonsense"], ["--target", "nonsense"]])
def test_a_wrong_name_is_refused(wipecheck, flags):
    outcome = wipecheck("selftest", *flags)
    assert outcome.status == 2
    assert "nonsense" in outcome.stderr


def trial(expected, statuses, verdict="fail", stopped=None):
    defect = Defect(name="some-defect" if expected else "", expected=expected or "", description="")
    checks = [CheckResult.model_construct(id=id, status=status, detail="") for id, status in statuses.items()]
    report = Report.model_construct(checks=checks, verdict=verdict, stopped=stopped)
    return Trial(defect, [], report)


@pytest.mark.parametrize(
    ("planted", "clean", "status"),
    [
        (trial("local.gone", {"local.gone": "fail"}), "pass", 0),
        (trial("local.gone", {"local.gone": "fail"}), "fail", 1),
        (trial("local.gone", {"local.gone": "fail"}), "unknown", 3),
        (trial("local.gone", {"local.gone": "unknown"}), "pass", 1),
        (trial("local.gone", {"local.gone": "pass", "residue.live": "fail"}), "pass", 1),
        (trial("markers.planted", {"markers.planted": "unknown"}), "pass", 0),
        (
            trial("markers.planted", {"markers.planted": "unknown"}, stopped=EarlyStop(reason="", screen="")),
            "pass",
            1,
        ),
    ],
)
def test_only_the_check_meant_for_a_defect_catches_it(planted, clean, status):
    assert gather([trial(None, {"local.gone": clean}, clean), planted], {}, whole=True).exit_status == status


def test_a_harmless_variant_that_fails_is_a_false_alarm():
    variant = trial(None, {"local.gone": "fail"})
    variant.defect = Defect(name="some-variant", expected="", description="")
    results = gather([variant], {}, whole=True)
    assert (results.exit_status, results.defects) == (1, [])
    assert results.alarms == ["mind-some-variant: local.gone gave fail: "]
