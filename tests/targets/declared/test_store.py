import sqlite3
from contextlib import closing

import pytest

from wipecheck.core.manifest import Session
from wipecheck.drivers.target_file.schema import SessionsTable
from wipecheck.drivers.target_file.store import SessionStore
from wipecheck.scan import markers_in

PARENT, CHILD = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
MARKER = "abcdefghijklmnopqrs1"


def store(sandbox, files, **keys):
    for path, text in files.items():
        (sandbox / path).parent.mkdir(parents=True, exist_ok=True)
        (sandbox / path).write_text(text)
    return SessionStore(sandbox, SessionsTable.model_validate(keys), lambda data: markers_in(data, [MARKER]))


def recorded(found, id):
    session = Session(role="root", name="root", ids=[id], markers={"prompt": MARKER})
    return [str(record) for record in found.records([session])]


@pytest.mark.parametrize(
    ("path", "id"),
    [
        (f"home/a/2026_{CHILD}.jsonl", CHILD),
        (f"home/{PARENT}/{CHILD}.json", CHILD),
        ("home/s17/chat.json", "s17"),
    ],
)
def test_the_id_comes_from_the_path_by_default(tmp_path, path, id):
    found = store(tmp_path, {path: MARKER, "home/history": MARKER, "home/s170/chat.json": "other"})
    assert found.ids_beside(MARKER) == {id}
    assert recorded(found, id) == [path]


def test_a_file_that_came_back_without_its_header_is_a_record(tmp_path):
    files = {"home/s/a": f"id=one {MARKER}", "home/s/b": MARKER, "home/s/c": f"id=two {MARKER}"}
    assert recorded(store(tmp_path, files, records=["home/s/*"], id=r"id=(\w+)"), "one") == [
        "home/s/a",
        "home/s/b",
    ]


def test_an_index_holds_records_but_gives_no_id(tmp_path):
    files = {f"home/s/{CHILD}": MARKER, f"home/index/{CHILD}": "", f"home/index/{PARENT}": MARKER}
    found = store(tmp_path, files, records=["home/s/*"], indexes=["home/index/*"], id="[0-9a-f-]{36}")
    assert found.ids_beside(MARKER) == {CHILD}
    assert recorded(found, CHILD) == [f"home/index/{CHILD}", f"home/s/{CHILD}"]


def test_another_sandbox_inside_this_one_is_not_read(tmp_path):
    found = store(tmp_path, {"home/s1": MARKER, "cases/busy/home/s1": "", "cases/busy/home/s2": MARKER})
    assert (found.ids_beside(MARKER), recorded(found, "s1")) == ({"s1"}, ["home/s1"])


def test_rows_count_and_tombstones_do_not(tmp_path):
    found = store(tmp_path, {"home/gone/x1": ""}, tombstones=["deleted", "home/gone/*"])
    with closing(sqlite3.connect(tmp_path / "home/db")) as database:
        database.executescript(
            f"""CREATE TABLE chats AS SELECT 'x1' AS id; CREATE TABLE deleted AS SELECT 'x1' AS id;
            CREATE TABLE messages AS SELECT 'm1' AS id, 'x1' AS session_id, 'say {MARKER}' AS text"""
        )
    assert found.ids_beside(MARKER) == {"x1"}
    assert recorded(found, "x1") == ["home/db › table chats", "home/db › table messages"]


def test_what_only_names_an_id_is_no_record_but_an_emptied_transcript_is(tmp_path):
    transcript = f"home/{CHILD}.jsonl"
    found = store(tmp_path, {transcript: MARKER, f"home/{CHILD}.runtime.json": f'{{"id": "{CHILD}"}}'})
    (tmp_path / f"home/{CHILD}.link").symlink_to(tmp_path / transcript)
    assert recorded(found, CHILD) == [transcript]
    (tmp_path / transcript).write_text("")
    assert recorded(found, CHILD) == [transcript]
