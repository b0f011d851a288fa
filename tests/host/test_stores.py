import sqlite3
from contextlib import closing

import pytest

from wipecheck import Session
from wipecheck.host.strays import Strays
from wipecheck.scan.temp import private_folder
from wipecheck.tools import rows_naming


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_every_change_to_a_database_shows_in_its_records(tmp_path, mode):
    def tables():
        session = Session(role="root", name="root", ids=["id"])
        return [record.location for record in rows_naming(tmp_path, [tmp_path / "db"], [session], ["sid"])]

    assert tables() == []
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as writer:
        writer.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE chats (sid)")
        for _ in range(2):
            writer.execute("INSERT INTO chats VALUES ('id')")
            assert tables() == tables() == ["table chats"]
            writer.execute("DELETE FROM chats")
            assert tables() == []


def test_a_private_copy_of_a_database_is_no_stray_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    marker = "bakodilufemotas"
    with private_folder([]) as own:
        for folder in (own, tmp_path):
            (folder / "copy").write_text(marker)
        found = list(Strays().search([tmp_path], 0, frozenset({marker})))
    assert [each.path for each in found] == [f"outside{tmp_path}/copy"]
