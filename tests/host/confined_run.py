"""Runs Python snippets as a product's steps, with the real isolation, scans and rules. Prints the report.

Its argument is JSON. A snippet has `TEXT`, of a session that is then deleted, and `KEPT`, of one that is not.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

import wipecheck
from wipecheck.core.events import Answer, DeleteAnswered, DeleteStarted, Watched
from wipecheck.core.manifest import MAIN, Manifest, TargetFacts
from wipecheck.core.operations import Scan
from wipecheck.core.options import Options
from wipecheck.engine.sandboxes import record_user_config
from wipecheck.host.directory import RunDirectory
from wipecheck.host.isolation import isolated
from wipecheck.host.linux.namespaces import NEW_MOUNTS, libc
from wipecheck.host.run import Run
from wipecheck.oracle.build import build_report
from wipecheck.oracle.checks import story_checks
from wipecheck.oracle.known.file import read_known
from wipecheck.runner.conclude import conclude
from wipecheck.runner.planning import player_for

NOBODY, BIND, PRIVATE, SET_DUMPABLE = 65534, 0x5000, 0x44000, 4


class Snippets(wipecheck.Target):
    name = "snippets"
    prepare = open = resume = None

    def records(self, sessions):
        return []

    def user_config(self):
        return [folder / "config"]


def mount(source, point, kind=b"", flags=0):
    libc("mount", os.fsencode(source), os.fsencode(point), kind, flags, None)


def become_nobody():
    """Python and wipecheck may lie in root's home, so in this process that holds them and nothing else."""
    needed = {Path(p) for p in (sys.prefix, sys.base_prefix, Path(wipecheck.__file__).parent, *sys.path)}
    sources = {path: os.open(path, os.O_PATH) for path in sorted(needed) if path.is_dir()}
    for closed in sorted({p for path in sources for p in path.parents if not p.stat().st_mode & 1}):
        if closed.exists():
            mount("tmpfs", closed, b"tmpfs")
    for path, source in sources.items():
        if not path.exists():
            path.mkdir(parents=True)
            mount(f"/proc/self/fd/{source}", path, flags=BIND)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    ctypes.CDLL(None).prctl(SET_DUMPABLE, 1, 0, 0, 0)


given = json.loads(sys.argv[1])
os.chdir(folder := Path(given["folder"]))
if given.get("mount") or given.get("nobody"):
    libc("unshare", NEW_MOUNTS)
    mount("none", "/", flags=PRIVATE)
    if given.get("mount"):
        mount(given["mount"], given["mount"], flags=BIND)
    if given.get("nobody"):
        become_nobody()
options = Options(strict=given.get("strict", False))
manifest = Manifest(target=TargetFacts(name="snippets"), options=options)
run = Run(RunDirectory.create(folder / "run", "snippets", manifest), manifest)
player = player_for(run, MAIN, Snippets(options))
host = player.host
text, kept = (host.mark(host.new_session(role, role), "prompt") for role in ("root", "control"))
run.secrets.add("sk-borrowed-0123456789", "a key")
with isolated(run, offline=True), host.resources:
    host.sandbox.create()
    record_user_config(player, "before")
    for step, code in given["steps"].items():
        with player.step(step):
            script = host.sandbox.workspace / f"{step}.py"
            script.write_text(f"import os, socket\nTEXT, KEPT = os.environ['SAID'].split('|')\n{code}")
            command = [sys.executable, "-IS", str(script), "--key=sk-borrowed-0123456789"]
            done = host.sandbox.execute(command, {"SAID": f"{text}|{kept}"})
            assert done.status == 0, done.output
    host.record(DeleteStarted(session="root", way="menu", planted=[text]))
    host.record(DeleteAnswered(session="root", answer=Answer(kind="deleted", text="Deleted.")))
    host.record(Watched(quiet=True))
    print(text, file=sys.stderr, flush=True)
    player.play([Scan("after the delete")])
conclude(run, [player])
checks = story_checks("residue.live", "isolation.config", "isolation.writes", "isolation.network")
known = read_known(folder / "known.toml") if (folder / "known.toml").exists() else ()
print(build_report(run.history(), checks, run.directory.path, known).model_dump_json())
