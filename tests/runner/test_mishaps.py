"""A full disk, an early signal, a damaged file or another system: each ends in a sentence and its status."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from wipecheck.core.manifest import Manifest, Session, TargetFacts

SHORT_RUN = ("--only", "delete.busy")


def after(prelude, *arguments):
    """Runs the command in a Python that has first run `prelude`."""
    code = f"{prelude}\nfrom wipecheck.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def last_line(ended):
    assert "Traceback" not in ended.stdout + ended.stderr
    return ended.stderr.splitlines()[-1]


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a tmpfs that only its holder has, and gives a way to run commands there."""
    holders = []

    def mount(size):
        unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
            pytest.skip("this system allows no mount namespace")
        script = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && exec cat'
        pipe = subprocess.PIPE
        holders.append(
            holder := subprocess.Popen([*unshare, "sh", "-c", script, tmp_path], stdin=pipe, stdout=pipe)
        )
        assert holder.stdout.readline() == b"mounted\n"
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        command = ["nsenter", f"--target={holder.pid}", "--mount", *user, sys.executable, "-m", "wipecheck"]

        def run(*flags):
            arguments = [*command, "--directory", tmp_path / "run", *flags]
            return subprocess.run(arguments, capture_output=True, text=True)

        return run, Path(f"/proc/{holder.pid}/root{tmp_path}")

    yield mount
    for holder in holders:
        holder.communicate()


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(1 << 20))


@pytest.mark.parametrize("size", ["8k", "700k"])
@pytest.mark.slow
def test_a_full_disk_is_a_sentence_and_cleanup_frees_it(small_disk, size):
    run, disk = small_disk(size)
    ended = run()
    assert ended.returncode == 3
    assert last_line(ended).startswith("wipecheck: The disk is full")
    assert not (disk / "run" / "report.json").exists()
    if size == "700k":
        fill(disk)
    cleaned = run("--cleanup")
    assert (cleaned.returncode, cleaned.stderr) == (0, "")
    assert sorted(path.name for path in (disk / "run").iterdir()) == ["evidence", "facts.json"]


def test_a_disk_that_is_full_from_the_start_gets_no_directory(small_disk):
    run, disk = small_disk("8k")
    fill(disk)
    ended = run()
    assert (ended.returncode, (disk / "run").exists()) == (3, False)
    assert last_line(ended).startswith("wipecheck: The disk is full")


def test_a_full_disk_is_no_reason_to_forget_sessions_in_a_real_service(small_disk):
    run, disk = small_disk("700k")
    (disk / "run" / "sandbox").mkdir(parents=True)
    root = Session(role="root", name="root", ids=["a", "b"])
    manifest = Manifest(target=TargetFacts(name="mind"), sessions=[root], remote=True)
    (disk / "run" / "facts.json").write_text(manifest.model_dump_json())
    ended = run("--cleanup")
    assert (ended.returncode, (disk / "run" / "sandbox").exists()) == (3, True)
    assert "too full to delete the run's sessions" in last_line(ended)


def test_an_error_in_another_thread_is_a_sentence_and_no_pass(tmp_path):
    crash = """
import sys, threading
def crash_once(event, arguments):
    if event == "os.mkdir" and str(arguments[0]).endswith("evidence"):
        threading.Thread(target=lambda: 1 / 0).start()
sys.addaudithook(crash_once)
"""
    ended = after(crash, "--directory", tmp_path / "run", *SHORT_RUN)
    assert (ended.returncode, "Traceback" in ended.stderr) == (3, False)
    assert "The run stopped. wipecheck itself failed, with ZeroDivisionError" in ended.stdout


@pytest.mark.parametrize("how", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_as_the_directory_appears_leaves_one_that_can_be_cleaned_up(wipecheck, tmp_path, how):
    strike = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def strike(event, arguments):
    if event == "os.mkdir" and str(arguments[0]).endswith("evidence"):
        os.kill(os.getpid(), signal.{how})
sys.addaudithook(strike)
"""
    ended = after(strike, "--directory", tmp_path / "run")
    assert (ended.returncode, ended.stdout) == (3, "")
    assert last_line(ended) == "wipecheck: Interrupted, so there is no result."
    assert wipecheck("--directory", tmp_path / "run", "--cleanup").status == 0


NO_POSIX = """
import click, sys
for name in ("fcntl", "grp", "pexpect", "pty", "pwd", "resource", "termios", "tty"):
    sys.modules[name] = None
"""
# The libraries would take it at its word and load their Windows parts, so they come first.
WINDOWS = f"{NO_POSIX}\nimport wipecheck.commands.run, wipecheck.cli\nsys.platform = 'win32'"


@pytest.mark.parametrize("command", [[], ["scan"], ["init"], ["compare"]])
def test_help_loads_no_posix_module(command):
    ended = after(NO_POSIX, *command, "--help")
    assert (ended.returncode, ended.stderr, ended.stdout[:16]) == (0, "", "Usage: wipecheck")


@pytest.mark.parametrize("arguments", [[], ["--directory", "run", "--cleanup"], ["selftest"], ["targets"]])
def test_windows_gets_a_refusal_of_one_line(arguments):
    ended = after(WINDOWS, *arguments)
    assert (ended.returncode, ended.stdout, len(ended.stderr.splitlines())) == (2, "", 1)
    assert "needs Linux or macOS" in ended.stderr


# A seccomp filter, which every descendant inherits: `unshare` fails with EPERM, and all else is allowed.
NO_NAMESPACES = """
import ctypes, platform, struct
unshare = {"x86_64": 272, "aarch64": 97}[platform.machine()]
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, unshare), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(38, word(1), word(0), word(0), word(0)) == 0
assert prctl(22, word(2), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
"""


@pytest.fixture(scope="module")
def unsealed(tmp_path_factory):
    """The whole default run, with namespaces denied as on a Mac."""
    if sys.platform == "linux" and platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("the filter does not know this processor's system calls")
    directory = tmp_path_factory.mktemp("unsealed") / "run"
    return after(NO_NAMESPACES if sys.platform == "linux" else "", "--directory", directory), directory


@pytest.fixture
def copy(unsealed, tmp_path):
    return shutil.copytree(unsealed[1], tmp_path / "run", symlinks=True)


@pytest.mark.slow
def test_the_default_run_passes_without_namespaces_and_says_what_was_not_isolated(unsealed):
    ended, directory = unsealed
    assert ended.returncode == 0, ended.stdout + ended.stderr
    report = json.loads((directory / "report.json").read_text())
    assert report["isolation"] == {"network_sealed": False, "private_temp": False}
    warned = [check["id"] for check in report["checks"] if check["status"] == "warn"]
    assert warned == ["isolation.writes", "isolation.network"]
    note = "The network was not sealed; the system's temp folders were shared."
    junit = ElementTree.parse(directory / "junit.xml").getroot()
    assert note in ended.stdout
    assert note in (directory / "summary.md").read_text()
    assert note in junit.find("testsuite/system-out").text
    assert set(junit.attrib) == {"name", "tests", "failures", "errors", "time"}


def edited(change):
    def damage(content):
        fields = json.loads(content)
        change(fields)
        return json.dumps(fields).encode()

    return damage


def root_of(facts):
    return next(session for session in facts["sessions"] if session["name"] == "root")


UNPARSABLE = {
    "cut": lambda content: content[:200],
    "binary": lambda _: b"\xff\x00\xfe",
    "list": lambda _: b"[]",
    "deep": lambda _: b"[" * 100_000,
}
DAMAGED_FACTS = UNPARSABLE | {
    "no-sessions": edited(lambda facts: facts.pop("sessions")),
    "no-markers": edited(lambda facts: root_of(facts).pop("markers")),
    "own-parent": edited(lambda facts: root_of(facts).update(parent="root")),
    "process": edited(lambda facts: facts["processes"][0].update(pid=-1)),
}


@pytest.mark.parametrize("damage", DAMAGED_FACTS)
@pytest.mark.slow
def test_damaged_facts_are_refused(wipecheck, copy, damage):
    (copy / "facts.json").write_bytes(DAMAGED_FACTS[damage]((copy / "facts.json").read_bytes()))
    for mode in ("--verify", "--cleanup"):
        ended = wipecheck("--directory", copy, mode)
        assert (ended.status, (copy / "sandbox").exists()) == (2, True)
        assert "facts.json is missing or damaged" in last_line(ended)


@pytest.mark.slow
def test_a_lost_id_is_named(wipecheck, copy):
    damage = edited(lambda facts: root_of(facts)["ids"].pop())
    (copy / "facts.json").write_bytes(damage((copy / "facts.json").read_bytes()))
    ended = wipecheck("--directory", copy, "--verify")
    assert ended.status == 3
    assert last_line(ended) == "wipecheck: facts.json does not hold both ids of the root session."


@pytest.mark.parametrize("damage", UNPARSABLE)
@pytest.mark.slow
def test_a_damaged_report_is_not_compared(wipecheck, unsealed, copy, damage):
    (copy / "report.json").write_bytes(UNPARSABLE[damage]((copy / "report.json").read_bytes()))
    ended = wipecheck("compare", unsealed[1], copy)
    assert (ended.status, ended.stdout) == (2, "")
    assert "is not a wipecheck report" in last_line(ended)


@pytest.mark.parametrize("line", [b'{"event": "Lo', b"\xff", b"[]", b"{}", b'{"event": "Scanned"}'])
@pytest.mark.slow
def test_a_damaged_event_is_named_by_its_line(wipecheck, copy, line):
    log = copy / "evidence" / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\n" + line + b"\n", 1))
    ended = wipecheck("--directory", copy, "--verify")
    assert ended.status == 3
    assert "events.jsonl is damaged at line 2." in last_line(ended)


@pytest.mark.parametrize(("tail", "kept_aside"), [(b'{"event": "Lo', False), (b"garbage\n", True)])
@pytest.mark.slow
def test_cleanup_gets_past_a_damaged_log_and_leaves_a_sound_one(wipecheck, copy, tail, kept_aside):
    log = copy / "evidence" / "events.jsonl"
    log.write_bytes(log.read_bytes() + tail)
    ended = wipecheck("--directory", copy, "--cleanup")
    assert (ended.status, (copy / "sandbox").exists()) == (0, False), ended.stderr
    assert ("is missing or damaged" in ended.stderr, log.with_suffix(".damaged").exists()) == (
        kept_aside,
    ) * 2
    assert all(json.loads(line)["event"] for line in log.read_text().splitlines())


@pytest.mark.slow
def test_a_misspelt_name_in_the_known_file_gets_a_remark(wipecheck, copy, tmp_path):
    names = [("mind", "residue.lvie"), ("mind", "menu.cancel"), ("mnid", "menu.cancel")]
    entry = '[[failure]]\ntarget = "{}"\ncheck = "{}"\nproblem = "*"\nreason = "Ours."\n'
    (known := tmp_path / "known.toml").write_text("".join(entry.format(*pair) for pair in names))
    for flags in (["--directory", copy, "--verify"], SHORT_RUN):
        ended = wipecheck(*flags, "--known", known)
        assert [line for line in ended.stdout.splitlines() if line.startswith("The known entry")] == [
            "The known entry on line 1 names the check residue.lvie, which this run does not have. "
            "Did you mean residue.live?",
            "The known entry on line 11 is for the target mnid, so it was not used. Did you mean mind?",
        ]
