import random
import string
import uuid
from pathlib import Path

import pytest

from wipecheck.core.manifest import Manifest, Session, TargetFacts
from wipecheck.core.normalize import Normalizer, broadened
from wipecheck.core.verdicts import Finding

MARKER = "qjzfmlkaqzfdolbmcvj0"
ROOT = Session(role="root", name="root", ids=["sid_tqmcl_mygtlp_ab", "default"], markers={"title": MARKER})
BUSY = Session(role="probe", name="busy-menu", sandbox="by-menu")
general = Normalizer(Manifest(target=TargetFacts(name="toy"), sessions=[ROOT, BUSY]), Path("/srv/ci/run-7"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"s/2026/1/5/rollout-2026-01-05T09-03-07-{uuid.UUID(int=7 << 120)}.jsonl", "s/#/rollout-#.jsonl"),
        ("chats/session-2026-12-25T20-51-12345678.jsonl", "chats/session-#.jsonl"),
        ("reports/20261225-205100-81/display-sid_tqmcl_mygtlp_ab.log", "reports/#/display-#.log"),
        (f"recent/{MARKER}.lnk", "recent/#.lnk"),
        (f"recent/{MARKER[:12]}.lnk", "recent/#.lnk"),
        (".git/objects/4e/5347d7aee5f79259d963bf4ebd44c222f1ddff", ".git/objects/#"),
        ("projects/--srv-ci-run-7-sandbox-workspace--/log", "projects/--#/sandbox-workspace--/log"),
        ("tmp/.tmpAbcdef/x", "tmp/.tmp#/x"),
        ("tmp/clipboard-QZWkpa.png", "tmp/clipboard-#.png"),
        ("tool-output/tool_b5f3a1c2d001XkQpZrAbCdEfGh", "tool-output/tool_#"),
        ("cases/by-menu/p/--srv-ci-run-7-sandbox-cases-by-menu-workspace--", "p/--#/sandbox-workspace--"),
        ("leveldb/000003.log", "leveldb/#.log"),
        ("logs/turn-42ebaebf.log", "logs/turn-#.log"),
    ],
)
def test_what_varies_in_a_path_is_generalised(path, expected):
    assert general.path(path) == expected


@pytest.mark.parametrize(
    "path",
    [
        "home/.codex/logs_2.sqlite-wal",
        "default/session.v4.jsonl.zstd",
        "Default/IndexedDB/archivedSessionIds.sqlite3",
        "tmp/base64/README.md",
        "home/history_10.db",
        "home/backupV2x.json",
        "home/deadbeef.log",
        "home/facade01.log",
        "home/notes-Backup.json",
        "home/cases/open/index",
    ],
)
def test_nothing_else_is(path):
    assert general.path(path) == path


def test_positions_go_while_names_statuses_and_counts_stay():
    assert general.sentence("table t_2, column body, row 7 › base64") == (
        "table t_2, column body, row # › base64"
    )
    assert general.sentence("It answered 500 to 2 requests from pid 7 after 1.25 s.") == (
        "It answered 500 to 2 requests from pid # after # s."
    )


def test_the_pages_that_sqlite_happens_to_choose_are_one_place():
    def form(path, location, channel="prompt"):
        whose = {"marker": "", "role": "root", "session": "root", "channel": channel}
        return general.finding(Finding(**whose, path=path, location=location, kind="recoverable", seen=[]))

    assert {
        form("a.db", "free page 3"),
        form("a.db", "free space in page 12 › line 2", "reply"),
        form("a.db", "superseded page 4 and its overflow"),
        form("a.db-wal", "WAL frame 9 (page 2)"),
    } == {("a.db", "old page #", "*")}
    assert form("store/LOG", "byte 7") == ("store/LOG", "byte #", "prompt")


def test_random_names_of_the_usual_kinds_have_one_form():
    chance, forms = random.Random(1), []
    for _ in range(2000):
        names = [
            str(uuid.UUID(int=chance.getrandbits(128))),
            f"{chance.getrandbits(32):08x}",
            f"{chance.getrandbits(256):064x}",
            "".join(chance.choices(string.ascii_lowercase + string.digits, k=24)),
            "".join(chance.choices(string.ascii_letters + string.digits, k=26)),
            str(chance.randrange(1000, 4_000_000)),
        ]
        forms += [general.path(f"logs/out-{name}.txt") for name in names]
    assert {broadened(form, digits=2) for form in forms} == {"logs/out-#.txt"}
    assert sum(form != "logs/out-#.txt" for form in forms) < len(forms) / 1000
