import errno
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from wipecheck.core.manifest import Manifest, TargetFacts
from wipecheck.host.directory import RunDirectory
from wipecheck.host.gate import Decision
from wipecheck.host.host import Host
from wipecheck.host.run import Run
from wipecheck.host.snapshots import Snapshots
from wipecheck.host.states import States
from wipecheck.model.dialect import Dialect


@pytest.fixture
def sandbox(tmp_path):
    run = Run(RunDirectory.create(tmp_path / "run", "toy"), Manifest(target=TargetFacts(name="toy")))
    run.isolating = True
    host = Host(run, "", Dialect(), 60, tmp_path)
    host.sandbox.create()
    with host.resources:
        yield host.sandbox
    host.sandbox.confinement.conclude()


def test_every_kind_of_file_is_put_back(sandbox):
    home, snapshots = sandbox.home, Snapshots(sandbox)
    (home / "folder").mkdir()
    (home / "folder/file").write_text("before")
    os.utime(home / "folder/file", (1, 1))
    (home / "hard").hardlink_to(home / "folder/file")
    (home / "soft").symlink_to("nowhere")
    os.mkfifo(home / "pipe")
    before = snapshots.take()
    (home / "hard").write_text("AFTER!")
    (home / "folder").rename(home / "moved")
    (home / "folder").write_text("now a file")
    (home / "soft").unlink()
    (home / "pipe").unlink()
    snapshots.restore(before)
    assert sorted(path.name for path in home.iterdir()) == ["folder", "hard", "pipe", "soft"]
    assert ((home / "hard").read_text(), (home / "hard").stat().st_mtime) == ("before", 1)
    assert (home / "hard").samefile(home / "folder/file")
    assert (home / "pipe").is_fifo()
    assert Snapshots(sandbox).take() == before


def test_a_database_counts_by_its_committed_rows(sandbox):
    snapshots = Snapshots(sandbox)
    with closing(sqlite3.connect(sandbox.home / "a.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA cache_size = 1; CREATE TABLE t (a)")
        database.execute("INSERT INTO t VALUES ('secret')")
        taken = [snapshots.take()]
        for statement in ("BEGIN", "INSERT INTO t VALUES (zeroblob(99999))", "COMMIT", "DELETE FROM t"):
            database.execute(statement)
            taken.append(snapshots.take())
    first, _, spilled, committed, deleted = map(States(taken[0], ["secret"], sandbox.path).of, taken)
    assert taken[2] != taken[0]
    assert spilled == first
    assert committed.exact != first.exact
    assert committed.rough == first.rough != deleted.rough


EVERY_CALL = """
import os, threading
os.mkdir("d")
os.makedirs("d", exist_ok=True)
file = os.open("d/a", os.O_CREAT | os.O_RDWR)
thread = threading.Thread(target=os.write, args=(file, b"1"))
thread.start(), thread.join()
if not os.fork():
    os.fsync(file), os._exit(0)
os.wait()
os.close(os.open("d/a", os.O_CREAT | os.O_RDWR))
os.close(os.open("d/a", os.O_TRUNC | os.O_RDWR))
os.ftruncate(file, 0)
os.rename("d/a", "b")
os.rmdir("d")
print("not a file")
os.unlink("b")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="calls can be watched only on Linux")
def test_each_change_of_every_thread_and_process_waits_at_the_gate_and_can_fail(sandbox):
    sandbox.execute(["true"], {})
    (gate := sandbox.confinement.gate()).use()
    calls = []

    def keeper(name, paths):
        calls.append(" ".join([name, *(os.path.relpath(path, sandbox.workspace) for path in paths)]))
        return Decision(errno.EIO * (name == "unlink"))

    with gate.kept_by(keeper):
        done = sandbox.execute([sys.executable, "-ISB", "-c", EVERY_CALL], {})
    on_the_file = [f"{name} d/a" for name in ("create", "write", "sync", "truncate", "truncate")]
    assert calls == ["mkdir d", *on_the_file, "rename d/a b", "rmdir d", "unlink b"]
    assert "Input/output error" in done.output
    assert (sandbox.workspace / "b").exists()


RACE = """
import os, threading, time
threading.Thread(target=os.mkdir, args=["held"], daemon=True).start()
while not os.path.exists("go"):
    time.sleep(0.01)
os.mkdir("free")
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="calls can be watched only on Linux")
def test_a_delayed_call_holds_up_no_other_and_goes_ahead_later(sandbox):
    sandbox.execute(["true"], {})
    (gate := sandbox.confinement.gate()).use()

    def keeper(name, paths):
        (sandbox.workspace / "go").touch()
        return Decision(delay={"held": 3600, "later": 0.05}.get(paths[0].rpartition("/")[2], 0))

    with gate.kept_by(keeper):
        sandbox.execute([sys.executable, "-ISB", "-c", RACE], {})
        sandbox.execute(["mkdir", "later"], {})
    assert {path.name for path in sandbox.workspace.iterdir()} == {"go", "free", "later"}
    assert sandbox.confinement.gate() is gate
