"""What a product writes or sends outside its sandbox is caught, judged, and traced to its writer."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from wipecheck.host.disk import remove

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")]
NOBODY = 65534
# In a user namespace that may have no further ones, and with no capabilities.
DENIED = 'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all "$@"'


@pytest.fixture
def folder():
    """Not pytest's own, which another user cannot enter and whose path is too long for a socket."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "--net", "true"]).returncode:
        pytest.skip("this system allows no namespaces")
    yield (path := Path(tempfile.mkdtemp(dir="/tmp")))
    remove(path)


@pytest.fixture(params=["this user", "nobody"])
def play(request, folder):
    if (nobody := request.param == "nobody") and os.geteuid():
        pytest.skip("only root can become another user")

    def as_that_user(steps, **settings):
        for path in [folder, *folder.rglob("*")] if nobody else ():
            if path.name != "foreign":
                os.chown(path, NOBODY, NOBODY)
        return played(folder, steps, nobody=nobody, **settings)

    as_that_user.nobody = nobody
    return as_that_user


def played(folder, steps, prefix=(), **settings):
    given = json.dumps({"folder": str(folder), "steps": steps, **settings})
    with (folder / "log").open("w") as log:
        command = [*prefix, sys.executable, "-P", Path(__file__).with_name("confined_run.py"), given]
        ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=log)
    assert ended.returncode == 0, (folder / "log").read_text()
    report = json.loads(ended.stdout)
    return SimpleNamespace(
        findings={finding["path"]: finding for finding in report["findings"]},
        unreadable=report["unreadable"],
        statuses={check["id"]: check["status"] for check in report["checks"]},
        details={check["id"]: check["detail"] for check in report["checks"]},
    )


def test_writes_anywhere_land_in_outside_and_never_on_the_real_disk(play, folder, wipecheck):
    for name in ("a, b", "mounted"):
        (folder / name).mkdir()
    for name in ("config", "a, b/log", "doomed"):
        (folder / name).write_text("the user's\n")
    entry = f"check='*'\nreason='Old.'\npath='system-tmp/var-tmp/{folder.name}'\nlocation='*'\nkind='*'"
    (folder / "known.toml").write_text(f"[[finding]]\n{entry}\nchannels=['*']")
    places = [f"{folder}/{name}" for name in ("config", "a, b/log", "mounted/new", "run/evidence/note")]
    places += [f"/var/tmp/{folder.name}", f"/dev/shm/{folder.name}"]
    steps = {
        "leak": f"""
for place in {places}:
    print(TEXT, file=open(place, "a"))
os.symlink("{folder}/a, b", "link")
print(TEXT, file=open("link/linked", "w"))
print(TEXT, file=open("{folder}/fleeting", "w"))
os.remove("{folder}/doomed")
os.openpty()""",
        "look": f"""
assert open("{folder}/config").read().split()[-1] == TEXT and not os.path.exists("{folder}/doomed")
os.remove("{folder}/fleeting")""",
    }
    run = play(steps, mount=None if os.geteuid() else str(folder / "mounted"))
    assert set(run.findings) == {f"outside{place}" for place in [*places, f"{folder}/a, b/linked"]}
    assert {finding["step"] for finding in run.findings.values()} == {"leak"}
    assert [path for path, found in run.findings.items() if found["accepted"]] == [f"outside{places[4]}"]
    assert run.statuses == {
        **dict.fromkeys(["residue.live", "isolation.config"], "fail"),
        **dict.fromkeys(["isolation.writes", "isolation.network"], "pass"),
    }
    assert {(folder / name).read_text() for name in ("config", "a, b/log", "doomed")} == {"the user's\n"}
    assert not any(map(os.path.exists, [*places[2:], folder / "a, b/linked"]))
    assert wipecheck("--directory", folder / "run", "--cleanup").status == 0
    assert sorted(path.name for path in (folder / "run").iterdir()) == ["evidence", "facts.json"]


def test_a_write_that_the_view_refuses_is_no_pass(play, folder):
    if not play.nobody:
        pytest.skip("root's view takes this write")
    (folder / "foreign").mkdir()
    (folder / "foreign").chmod(0o777)
    code = f"""
for place in ("{folder}/foreign/log", "/etc/{folder.name}"):
    try: open(place, "w")
    except OSError: continue
    raise SystemExit(place)"""
    run = play({"leak": code})
    assert run.statuses["isolation.writes"] == "warn"
    assert f"a write to {folder}/foreign/log, so" in run.details["isolation.writes"]


def test_a_terminal_that_has_closed_again_is_no_refused_write(play):
    run = play({"leak": "import os; os.open(os.ttyname(os.openpty()[1]), os.O_RDWR)"})
    assert run.statuses["isolation.writes"] == "pass"


def test_sends_are_reported_with_their_address_and_reach_nothing(play, folder):
    with socket.socket(socket.AF_UNIX) as stream, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        stream.bind(f"{folder}/stream")
        stream.listen()
        log.bind(f"{folder}/syslog")
        code = f"""
assert os.readlink("/proc/self/ns/net") != "{Path("/proc/self/ns/net").readlink()}"
(own := socket.socket(socket.AF_UNIX)).connect("{folder}/stream")
for letter in TEXT:
    own.send(letter.encode())
assert own.recv(1) == b""
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendmsg([b"said ", TEXT.encode()], [], 0, "{folder}/syslog")
for address, text in [("192.0.2.1", TEXT), ("192.0.2.2", KEPT)]:
    (own := socket.create_connection((address, 80), timeout=30)).sendall(text.encode())
    own.recv(1)
(own := socket.socket(type=socket.SOCK_DGRAM)).connect(("192.0.2.3", 514))
os.write(own.fileno(), TEXT.encode())
(own := socket.socket(type=socket.SOCK_DGRAM)).connect(("192.0.2.4", 53))
own.send(bytes(12) + b"\\3www\\7example\\0")
socket.socket(type=socket.SOCK_DGRAM).sendto(TEXT.encode(), ("127.0.0.1", 514))"""
        run = play({"send": code})
        for listener, take in ((stream, stream.accept), (log, lambda: log.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()
    carried = [f"{folder}/stream", f"{folder}/syslog", "tcp 192.0.2.1:80", "udp 192.0.2.3:514"]
    tried = ["tcp 192.0.2.2:80", "www.example (a look-up of its name)"]
    assert run.statuses["isolation.network"] == "fail"
    assert set(run.details["isolation.network"].splitlines()) == {
        *(
            f"Sent to {to}, out of reach of the delete: root prompt."
            for to in [*carried, "udp 127.0.0.1:514"]
        ),
        *(f"The product tried to reach {address}." for address in tried),
    }


@pytest.mark.skipif(not Path("/etc/resolv.conf").exists(), reason="this system names no name server")
def test_a_name_lookup_in_the_sealed_network_times_out_after_a_second(play):
    real = Path("/etc/resolv.conf").read_text()
    run = play({"read": f"assert open('/etc/resolv.conf').read() == {real!r} + '\\noptions timeout:1\\n'"})
    assert Path("/etc/resolv.conf").read_text() == real
    assert run.statuses["isolation.writes"] == "pass"


def test_a_products_own_sockets_work_and_are_no_alarm(folder):
    code = f"""
socket.socket(socket.AF_UNIX).connect_ex("{folder}/daemon")
socket.socket(socket.AF_UNIX).connect_ex("/dev/null")
for family, address in [(1, "{folder}/daemon"), (1, "own"), (1, "\\0own"), (2, ("127.0.0.1", 4000))]:
    (server := socket.socket(family)).bind(address)
    server.listen()
    (client := socket.socket(family)).connect(address)
    client.sendall(TEXT.encode())
    assert server.accept()[0].recv(99) == TEXT.encode()
(server := socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", 4000))
server.sendto(TEXT.encode(), ("127.0.0.1", 4000))"""
    assert played(folder, {"talk": code}).statuses["isolation.network"] == "pass"


def test_a_row_is_not_blamed_on_the_process_that_checkpoints_it(play):
    connect = "import os, sqlite3; (db := sqlite3.connect('db', isolation_level=None))"
    steps = {
        "leak": f"""{connect}.execute('PRAGMA journal_mode = WAL')
db.execute(f"CREATE TABLE t AS SELECT '{{TEXT}}'")
os._exit(0)""",
        "later": f"{connect}.execute('PRAGMA wal_checkpoint(TRUNCATE)')",
    }
    assert play(steps).findings["workspace/db"]["step"] == "leak"


def test_a_finding_names_the_process_and_the_step_that_wrote_its_text(play):
    steps = {
        "begin": "for name in ('log', 'packed'): print('nothing so far', file=open(name, 'a'))",
        "leak": """
import ctypes, sqlite3
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # It forbids core dumps, as some products do.
for name in ("log", "session"):
    print(TEXT, file=open(name, "a"))
print(TEXT.encode().hex(), file=open("packed", "a"))
sqlite3.connect("db", isolation_level=None).execute(f"CREATE TABLE t AS SELECT '{TEXT}'")""",
        "later": "for name in ('log', 'packed'): print('nothing further', file=open(name, 'a'))",
        "delete": "os.rename('session', 'archived')",
    }
    found = {path: (f["step"], f["written_by"]) for path, f in play(steps).findings.items()}
    steps_of = {"log": "leak", "packed": "leak", "db": "leak", "archived": "delete"}
    assert found == {
        f"workspace/{name}": (step, f"{sys.executable} -IS #/sandbox/workspace/{step}.py '--key={'*' * 22}'")
        for name, step in steps_of.items()
    }


@pytest.mark.parametrize(("strict", "status"), [(False, "warn"), (True, "unknown")])
def test_without_namespaces_the_temp_folders_and_links_are_searched(folder, strict, status):
    # In a run directory, only the end of a link is searched.
    (other := folder / "another run" / "evidence").mkdir(parents=True)
    other.with_name("facts.json").touch()
    code = f"""
for place in ("{folder}/stray", "{other}/linked", "{other}/copy", "{folder}/run/evidence/frame"):
    print(TEXT, file=open(place, "w"))
os.symlink("{other}/linked", "link")
open("{folder}/damaged.gz", "wb").write(__import__("gzip").compress(os.urandom(999))[:500])"""
    prefix = ["unshare", "--map-root-user", "sh", "-c", DENIED, "sh"]
    run = played(folder, {"leak": code}, prefix, strict=strict)
    assert set(run.findings) == {f"outside{folder}/stray", f"outside{other}/linked"}
    assert (run.statuses["isolation.writes"], run.statuses["isolation.network"]) == (status, "warn")
    assert "no other place was" in run.details["isolation.writes"]
    assert run.unreadable == []


def test_a_file_that_the_product_has_made_unreadable_is_searched(play):
    run = play({"leak": "open('locked', 'w').write(TEXT); os.chmod('locked', 0)"})
    assert (list(run.findings), run.unreadable) == (["workspace/locked"], [])
