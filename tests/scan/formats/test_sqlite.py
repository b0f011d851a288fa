import os
import random
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
import zstandard

from wipecheck.scan import open_copy, scan_tree


@pytest.fixture
def db(tmp_path):
    with closing(
        sqlite3.connect(tmp_path / "db", isolation_level=None, check_same_thread=False)
    ) as connection:
        connection.executescript("PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF")
        connection.execute("CREATE TABLE logs (id INTEGER PRIMARY KEY, body)")
        yield connection


def insert(db, *bodies):
    db.executemany("INSERT INTO logs (body) VALUES (?)", [(body,) for body in bodies])


def kinds(places):
    return {kind for *_, kind in places}


def test_a_blob_is_decoded_and_named_by_its_row(db, places, marker):
    db.execute("INSERT INTO logs VALUES (41, ?)", (zstandard.compress(f"a\nb\n{marker}".encode()),))
    assert places() == [("db", "table logs, column body, row 41 › zstd › line 3", "live")]


@pytest.mark.parametrize("mode", ["DELETE", "WAL", "PERSIST"])
def test_the_storage_of_a_live_row_is_not_also_recoverable(db, places, marker, mode):
    db.execute(f"PRAGMA journal_mode = {mode}")
    db.execute("CREATE INDEX by_body ON logs (body)")
    insert(db, f"keep {marker}", *(random.Random(n).randbytes(40).hex() for n in range(300)))
    assert places() == [("db", "table logs, column body, row 1", "live")]


def test_a_deleted_copy_beside_a_live_one(db, places, marker):
    insert(db, "before", marker, marker, "after")
    db.execute("DELETE FROM logs WHERE id = 2")
    assert places() == [
        ("db", "free space in page 2", "recoverable"),
        ("db", "table logs, column body, row 3", "live"),
    ]


def test_a_deleted_compressed_row(db, places, marker):
    insert(db, "before", zstandard.compress(f"{marker[:12]} {marker} {'.' * 99}".encode()), "after")
    db.execute("DELETE FROM logs WHERE id = 2")
    assert places() == [("db", "free space in page 2 › zstd › line 1", "recoverable")]


def test_a_secure_delete_is_clean(db, places, marker):
    db.execute("PRAGMA secure_delete = ON")
    insert(db, marker * 999)
    assert places()
    db.execute("DELETE FROM logs")
    assert places() == []


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
@pytest.mark.parametrize("cut", [1806, 1806 + 4092])
def test_a_marker_split_across_overflow_pages(db, tmp_path, places, marker, mode, cut):
    db.execute(f"PRAGMA journal_mode = {mode}")
    # The first page to be freed is overwritten with the free list, so let that be another.
    db.executescript("CREATE TABLE spare (a)")
    insert(db, ("." * (cut - 5) + marker).ljust(9995, "."), "after")
    assert not any(marker.encode() in file.read_bytes() for file in tmp_path.iterdir())
    assert places() == [("db", "table logs, column body, row 1", "live")]
    db.executescript("DROP TABLE spare; DELETE FROM logs WHERE id = 1")
    assert kinds(places()) == {"recoverable"}


def test_a_deleted_stream_across_overflow_pages(db, places, marker):
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA secure_delete = ON")
    insert(db, zstandard.compress(f"{random.Random(1).randbytes(20_000).hex()} {marker}".encode()))
    db.execute("DELETE FROM logs")
    [(path, location, kind)] = places()
    assert (path, kind) == ("db-wal", "recoverable")
    assert "zstd" in location


def test_a_wal_with_hundreds_of_versions_of_the_same_pages(db, places, marker):
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 0")
    for number in range(500):
        insert(db, ((f"{number:03}" * 602)[:1801] + marker * (number == 77)).ljust(9995, "."))
        db.execute("DELETE FROM logs")
    assert [(path, kind) for path, _, kind in places()] == [("db-wal", "recoverable")]


def test_the_wal_is_read_and_left_as_it_was(db, tmp_path, tmp_path_factory, marker):
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")
    insert(db, marker, "a row that stays")
    db.execute("DELETE FROM logs WHERE id = 1")
    crashed = shutil.copytree(tmp_path, tmp_path_factory.mktemp("crashed") / "tree")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    findings = scan_tree(crashed, [marker, "a row that stays"]).findings
    assert {(f.marker, f.path, f.kind) for f in findings} == {
        ("a row that stays", "db", "live"),
        (marker, "db-wal", "recoverable"),
    }
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before
    (crashed / "db").unlink()
    assert {(f.path, f.kind) for f in scan_tree(crashed, [marker]).findings} == {("db-wal", "recoverable")}


def test_a_row_that_arrives_in_the_wal_after_a_clean_scan(db, places, marker):
    db.execute("PRAGMA journal_mode = WAL")
    assert places() == []
    insert(db, marker)
    assert places() == [("db", "table logs, column body, row 1", "live")]


def test_a_kept_journal(db, places, marker):
    db.executescript("PRAGMA journal_mode = PERSIST; PRAGMA secure_delete = ON")
    insert(db, marker)
    db.execute("DELETE FROM logs")
    assert places() == [("db-journal", "journal copy of page 2", "recoverable")]


def test_a_delete_that_was_never_committed_leaves_the_row_live(db, places, marker):
    insert(db, marker)
    db.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = 1; BEGIN; DELETE FROM logs")
    insert(db, *["filler " * 400] * 50)
    assert places() == [("db", "table logs, column body, row 1", "live")]


@pytest.mark.parametrize(
    "module",
    [
        "fts5(body, content='')",
        "fts5(body, content='', detail=none)",
        "fts5(body, content='', tokenize=trigram)",
        "fts5(body, content='', tokenize=trigram, detail=none)",
        "fts5(body, content='', tokenize=porter)",
        "fts4(body, content='')",
    ],
)
@pytest.mark.parametrize("typed", ["q7zk2mv9xw4hbt8rnces", "Canary-7731 of mine"])
def test_a_contentless_index(db, places, module, typed):
    db.execute(f"CREATE VIRTUAL TABLE words USING {module}")
    db.execute("INSERT INTO words (rowid, body) VALUES (7, ?)", (f"q7zk2 then {typed} too",))
    assert places(typed) == [("db", "search index words, row 7", "live")]
    assert places(typed[:-3] + "xyz") == []


@pytest.mark.parametrize("module", ["fts5(body)", "fts5(body, tokenize=porter)", "fts4(body)"])
def test_a_word_that_an_index_keeps_after_the_delete(db, places, module):
    typed = "q7zk2mv9xw4hbt8rncas"
    db.executescript(f"""
        CREATE VIRTUAL TABLE words USING {module};
        INSERT INTO words VALUES ('q7zk2 {typed.upper()}'), ('another row');
        DELETE FROM words WHERE rowid = 1;
        VACUUM;
    """)
    assert places(typed) == [("db", "search index words, stored word", "recoverable")]


def test_unusual_schemas(db, places, marker):
    db.create_collation("own", lambda left, right: (left < right) - (left > right))
    db.create_function("own", 1, str.upper, deterministic=True)
    db.executescript(f'''
        CREATE TABLE "a ""b""" ("c d" TEXT COLLATE own PRIMARY KEY, e AS (own("c d"))) WITHOUT ROWID;
        INSERT INTO "a ""b""" VALUES ('{marker}');
        CREATE TABLE shadowed (rowid);
        INSERT INTO shadowed VALUES (CAST(x'ff' AS TEXT) || '{marker}');
    ''')
    assert [location for _, location, _ in places()] == [
        'table a "b", column c d, row 1 in key order',
        "table shadowed, column rowid, row 1",
    ]


def redefine(db, name, sql):
    db.execute("PRAGMA writable_schema = ON")
    db.execute("UPDATE sqlite_master SET sql = ? WHERE name = ?", (sql, name))


def test_a_schema_from_a_newer_sqlite(db, tmp_path, places, marker):
    insert(db, f'"{marker}"')
    db.executescript("""
        CREATE INDEX by_json ON logs (json_extract(body, '$'));
        CREATE INDEX newer ON logs (length(body));
        CREATE VIEW later AS SELECT 1;
    """)
    redefine(db, "logs", "CREATE TABLE logs (id INTEGER PRIMARY KEY, body CHECK (yet_to_come(body)))")
    redefine(db, "newer", "CREATE INDEX newer ON logs (yet_to_come(body) COLLATE unheard_of)")
    redefine(db, "later", "CREATE VIEW later AS SYNTAX OF THE FUTURE")
    assert places() == [("db", "table logs, column body, row 1", "live")]
    with open_copy(tmp_path / "db") as copy:
        assert copy.execute("SELECT id FROM logs").fetchall() == [(1,)]


def test_a_table_whose_definition_cannot_be_read_is_not_clean(db, tmp_path, marker):
    insert(db, marker)
    redefine(db, "logs", "CREATE TABLE logs WITH SYNTAX OF THE FUTURE")
    result = scan_tree(tmp_path, [marker])
    assert [(finding.location, finding.kind) for finding in result.findings] == [("page 2", "live")]
    assert "cannot read the table's definition" in result.unreadable[0].reason


@pytest.mark.parametrize("size", [5000, 8192, 12_000])
def test_a_truncated_database_is_not_clean(db, tmp_path, marker, size):
    insert(db, *["some other text " * 20] * 50)
    os.truncate(tmp_path / "db", size)
    assert scan_tree(tmp_path, [marker]).unreadable


def test_a_utf16_database(tmp_path, places):
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript("PRAGMA encoding = 'UTF-16le'; CREATE TABLE t AS SELECT '请把密码忘掉' AS a")
    assert places("请把密码忘掉") == [("db", "table t, column a, row 1", "live")]


@pytest.mark.parametrize("offset", [16, 100, 4096])
def test_a_corrupt_database_is_searched_as_bytes_and_not_clean(db, tmp_path, marker, offset):
    insert(db, marker)
    with (tmp_path / "db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8)
    result = scan_tree(tmp_path, [marker])
    assert [finding.kind for finding in result.findings] == ["live"]
    assert [item.path for item in result.unreadable] == ["db"]


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_copy_is_consistent_while_the_database_is_written(db, tmp_path, mode):
    db.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA wal_autocheckpoint = 200")
    insert(db, *["0".ljust(900)] * 100)
    wanted, done = threading.Semaphore(0), threading.Event()

    def write():
        while wanted.acquire() and not done.is_set():
            db.execute("UPDATE logs SET body = printf('%-900d', body + 1)")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(20):
            wanted.release(5)
            with open_copy(tmp_path / "db") as copy:
                assert copy.execute("SELECT count(*), count(DISTINCT body) FROM logs").fetchone() == (100, 1)
    finally:
        done.set()
        wanted.release()
        writer.join()


def test_text_after_a_databases_last_page_is_found(db, tmp_path, places, marker):
    insert(db, "nothing")
    with (tmp_path / "db").open("ab") as file:
        file.write(marker.encode())
    assert kinds(places()) == {"recoverable"}
