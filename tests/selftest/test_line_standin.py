import json
import subprocess
import sys
from pathlib import Path

import pytest

from wipecheck.fixtures.line_agent.defects import variants
from wipecheck.selftest.catalogue import all_defects

START = Path(__file__).parents[2] / "fixtures/line_agent/start.py"


def test_the_catalogue_lists_each_variant_once():
    assert sorted(defect.name for defect in all_defects() if defect.target == "line") == sorted(variants())


def test_its_version_says_that_it_is_a_stand_in():
    assert "stand-in" in subprocess.check_output([sys.executable, "-IS", START, "--version"], text=True)


@pytest.mark.slow
def test_a_defect_reaches_it_and_a_harmless_variant_counts_as_clean(wipecheck, tmp_path):
    only = ["--only", "text-unpacked-at-exit", "--only", "ids-in-tombstones"]
    outcome = wipecheck("selftest", "--target", "line", *only, "--json", env={"TMPDIR": tmp_path})
    results = json.loads(outcome.stdout)
    assert (outcome.status, results["clean"]) == (0, "pass")
    assert [(each["name"], each["target"], each["caught"]) for each in results["defects"]] == [
        ("text-unpacked-at-exit", "line", True)
    ]
    assert "line-ids-in-tombstones" in outcome.stderr
