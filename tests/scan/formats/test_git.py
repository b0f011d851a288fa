import os
import random
import shutil
import subprocess

import pytest

from wipecheck.scan import scan_tree

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

TEXT = "".join(f"line {random.Random(n).getrandbits(64)}\n" for n in range(200))


@pytest.fixture(params=["sha1", "sha256"])
def git(tmp_path, request):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

    def run(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True).stdout

    run("init", f"--object-format={request.param}")
    return run


@pytest.fixture
def commit(tmp_path, git):
    def run(text):
        (tmp_path / "file").write_text(text)
        git("add", "file")
        git("commit", "-m", "change")

    return run


def test_a_loose_object_is_live_while_history_reaches_it(commit, places, marker):
    commit(f"one\n{marker}")
    commit("gone")
    [(path, _, kind)] = places()
    assert path.startswith(".git/objects/")
    assert kind == "live"


def test_an_unreachable_object_is_recoverable(tmp_path, git, commit, places, marker):
    commit("first")
    (tmp_path / "draft").write_text(marker)
    git("add", "draft")
    (tmp_path / "draft").unlink()
    assert [kind for *_, kind in places()] == ["live"]
    git("rm", "--cached", "draft")
    assert [kind for *_, kind in places()] == ["recoverable"]


@pytest.mark.parametrize("by_offset", ["true", "false"])
def test_a_marker_that_only_a_delta_spells(git, commit, places, marker, by_offset):
    commit(TEXT + marker)
    commit(TEXT + marker[:10] + TEXT[::-1])
    git("-c", f"repack.useDeltaBaseOffset={by_offset}", "repack", "-adf")
    [(path, location, kind)] = places()
    assert path.endswith(".pack")
    assert location == f"Git blob {git('rev-parse', 'HEAD~:file').decode()[:12]} › line 201"
    assert kind == "live"


def test_a_packed_object_is_recoverable_once_history_drops_it(git, commit, places, marker):
    commit("first")
    commit(marker)
    git("repack", "-ad")
    git("reset", "--hard", "HEAD~")
    assert [kind for *_, kind in places()] == ["live"]
    git("update-ref", "-d", "ORIG_HEAD")
    git("reflog", "expire", "--expire=now", "--all")
    assert [kind for *_, kind in places()] == ["recoverable"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_torn_object_is_not_clean(tmp_path, git, commit, marker, is_packed):
    commit("short")
    if is_packed:
        git("repack", "-ad")
    file = next(tmp_path.glob(".git/objects/pack/*.pack" if is_packed else ".git/objects/??/*"))
    file.chmod(0o600)
    os.truncate(file, 16)
    assert [item.path for item in scan_tree(tmp_path, [marker]).unreadable] == [
        str(file.relative_to(tmp_path))
    ]
