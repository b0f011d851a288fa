"""What release 6e9c983 made or documented still works. These tests use the command line alone.

`make-fixtures` made `format-1/` with that release. Where a test here fails, mend the code, never the folder.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format-1")
VERIFIED = json.loads((STORED / "verified.json").read_text())


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    with tarfile.open(STORED / "runs.tar.xz") as runs:
        # Python has had filters only since 3.11.4.
        runs.extraction_filter = getattr(tarfile, "tar_filter", None)
        runs.extractall(tmp_path)
    # A run finds its target file by the absolute path that it saved.
    facts = tmp_path / "declared" / "facts.json"
    fields = json.loads(facts.read_text())
    fields["options"]["target"] = str(tmp_path / "toy.toml")
    facts.write_text(json.dumps(fields))
    return tmp_path


def statuses(report):
    return {check["id"]: check["status"] for check in json.loads(report.read_text())["checks"]}


def session(run, name):
    return next(s for s in json.loads((run / "facts.json").read_text())["sessions"] if s["name"] == name)


def places(report):
    findings = json.loads(report.read_text())["findings"]
    return {tuple(finding[key] for key in ("role", "channel", "path", "kind")) for finding in findings}


@pytest.mark.parametrize("released", VERIFIED, ids=lambda entry: " ".join([entry["run"], *entry["flags"]]))
def test_verify_gives_the_statuses_that_the_release_gave(wipecheck, folder, released):
    verified = wipecheck("--directory", released["run"], "--verify", *released["flags"], cwd=folder)
    assert verified.status == released["exit"], verified.stdout + verified.stderr
    now = statuses(verified.directory / "verify.json")
    assert {check: now.get(check) for check in released["statuses"]} == released["statuses"]


@pytest.mark.parametrize("run", ["passing", "leaky", "declared"])
def test_verify_fails_once_a_marker_is_back_even_with_the_known_file(wipecheck, folder, run):
    (folder / run / "sandbox/home/cache").write_text(session(folder / run, "root")["markers"]["reply"])
    verified = wipecheck("--directory", run, "--verify", "--known", "known.toml", cwd=folder)
    assert (verified.status, statuses(folder / run / "verify.json")["residue.live"]) == (1, "fail")
    stayed = places(folder / run / "report.json")
    assert places(folder / run / "verify.json") == {*stayed, ("root", "reply", "home/cache", "live")}


def test_verify_fails_once_the_control_is_gone(wipecheck, folder):
    control = session(folder / "passing", "control")["ids"][0]
    next(folder.glob(f"passing/sandbox/**/session-{control}.jsonl")).unlink()
    verified = wipecheck("--directory", "passing", "--verify", cwd=folder)
    assert (verified.status, statuses(folder / "passing/verify.json")["control.intact"]) == (1, "fail")


@pytest.mark.parametrize(
    ("runs", "status", "line"),
    [
        (("passing", "leaky"), 1, "residue.live: pass → fail"),
        (("leaky", "passing"), 0, "residue.live: fail → pass"),
        (("declared", "declared"), 0, "menu.baseline: fail → fail"),
    ],
)
def test_compare_reads_two_stored_runs(wipecheck, folder, runs, status, line):
    compared = wipecheck("compare", *runs, cwd=folder)
    assert (compared.status, line in compared.stdout) == (status, True), compared.stdout + compared.stderr


@pytest.mark.slow
def test_a_new_run_of_the_stand_in_has_every_stored_check_and_fixes_the_stored_leak(wipecheck, folder):
    new = wipecheck("--directory", "new", cwd=folder)
    assert new.statuses.items() >= statuses(folder / "passing/report.json").items(), new.stdout
    compared = wipecheck("compare", "leaky", "new", cwd=folder)
    assert (compared.status, "residue.live: fail → pass" in compared.stdout) == (0, True), compared.stdout


@pytest.mark.slow
def test_the_target_file_runs_and_the_known_file_accepts_the_same_failures(wipecheck, folder):
    new = wipecheck("--target", "toy.toml", "--known", "known.toml", "--directory", "new", cwd=folder)
    assert new.status == 0, new.stdout + new.stderr
    stored = statuses(folder / "declared/report.json")
    accepted = {check: "warn" if status == "fail" else status for check, status in stored.items()}
    assert {check: new.statuses.get(check) for check in stored} == accepted
    compared = wipecheck("compare", "declared", "new", cwd=folder)
    assert compared.status == 0, compared.stdout
    assert "Checks: 0 new, 0 undecided, 0 fixed" in compared.stdout


@pytest.mark.parametrize("run", ["passing", "declared"])
def test_cleanup_removes_the_sandbox_and_keeps_the_report(wipecheck, folder, run):
    report = (folder / run / "report.json").read_bytes()
    cleaned = wipecheck("--directory", run, "--cleanup", cwd=folder)
    assert cleaned.status == 0, cleaned.stdout + cleaned.stderr
    assert not (folder / run / "sandbox").exists()
    assert (folder / run / "report.json").read_bytes() == report
    assert wipecheck("--directory", run, "--verify", cwd=folder).status == 2
    if run == "passing":
        assert session(folder / run, "control")["deleted"] is True


@pytest.mark.slow
def test_the_python_example_runs_unchanged(wipecheck, folder):
    (record := folder / "wipecheck_toy-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: wipecheck-toy\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[wipecheck.targets]\ntoy = wipecheck_toy:Toy\n")
    flags = ("--target", "toy", "--entrypoint", folder / "toy", "--directory", "new")
    new = wipecheck(*flags, cwd=folder, env={"PYTHONPATH": folder})
    assert new.status == 0, new.stdout + new.stderr
    assert {new.statuses[check] for check in ("residue.live", "control.intact", "delete.busy")} == {"pass"}
