"""It runs outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
PACKAGES = {
    "acceptance": "wipecheck",
    **{name: f"wipecheck/{name}" for name in ("proxy", "fixtures", "baselines")},
}


def call(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build leaves files in its source."""
    copy = tmp_path_factory.mktemp("source")
    for folder in PACKAGES:
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """An environment with its own wipecheck, which borrows only the libraries of this one."""
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin" / "python",
        "install",
        "--no-deps",
        requirement,
    )
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(folder) in call(
        folder / "bin" / "python", "-c", "import wipecheck; print(wipecheck)", cwd=folder
    )
    return folder / "bin" / "wipecheck"


def test_the_wheel_has_every_file_under_one_name(source, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {
        f"{package}/{file.relative_to(source / folder)}"
        for folder, package in PACKAGES.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }


def test_the_default_run_passes_from_a_wheel(wheel, tmp_path):
    call(install(wheel, tmp_path / "environment"), cwd=tmp_path)
    (report,) = tmp_path.glob("wipecheck-runs/*/report.json")
    assert json.loads(report.read_text())["verdict"] == "pass"


def test_it_installs_from_a_git_url(source, need, tmp_path):
    git = [need("git"), "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    call(*git, "init")
    call(*git, "add", "pyproject.toml", "README.md", *PACKAGES)
    call(*git, "commit", "--no-gpg-sign", "--message", "All")
    command = install(f"git+{source.as_uri()}", tmp_path / "environment")
    assert "pass    delete.busy" in call(command, "--only", "delete.busy", cwd=tmp_path)
