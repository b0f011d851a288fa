"""Holes are not read, and hide nothing."""

import errno
import os
import random
import sqlite3
from contextlib import closing

import pytest

from wipecheck.scan import blob, open_copy, read_without_holes, scan_tree, spool
from wipecheck.scan.blob import CHUNK, open_regular
from wipecheck.scan.formats.sqlite.pages import JOURNAL_MAGIC
from wipecheck.scan.limits import MIB, TOO_EXPANSIVE

HOLE = 1 << 36


def write(path, size, pieces):
    with path.open("r+b" if path.exists() else "wb") as file:
        file.truncate(size)
        for offset, data in pieces.items():
            file.seek(offset)
            file.write(data)


@pytest.fixture(autouse=True)
def few_bytes_read(tmp_path, monkeypatch):
    """Stops a scan that reads holes, which would otherwise only be slow."""
    write(tmp_path / "probe", 8 * MIB, {})
    if (tmp_path / "probe").stat().st_blocks:
        pytest.skip("the file system has no sparse files")
    (tmp_path / "probe").unlink()
    left = 200 * MIB

    def counting(descriptor, count, offset):
        nonlocal left
        left -= max(count, 4096)
        if left < 0:
            pytest.fail("holes are being read")
        return os.pread(descriptor, count, offset)

    monkeypatch.setattr(blob, "_pread", counting)


def test_an_empty_terabyte(tmp_path, places):
    write(tmp_path / "data.mdb", 1 << 40, {})
    assert places() == []


def test_markers_at_the_edges_of_holes(tmp_path, places, marker):
    text = marker.encode()
    pieces = {HOLE: text, 2 * HOLE - len(text): text, 3 * HOLE - len(text): text}
    write(tmp_path / "file", 3 * HOLE, pieces)
    assert [location for _, location, _ in places()] == [f"byte {offset}" for offset in pieces]


def test_a_marker_whose_last_zero_is_in_a_hole(tmp_path, places):
    text = "forget the café".encode("utf-16-le")[:-1]
    write(tmp_path / "file", 2 * HOLE, {HOLE - len(text): text})
    assert ("file", f"byte {HOLE - len(text)} › UTF-16", "live") in places("forget the café")


def test_lines_are_counted_across_a_hole(tmp_path, places, marker):
    write(tmp_path / "log", HOLE, {0: b"a line\n" * 200, HOLE: f"\n{marker}".encode()})
    assert places() == [("log", "line 202", "live")]


def test_a_hole_that_is_filled_after_a_clean_scan(tmp_path, places, marker):
    write(tmp_path / "file", HOLE, {})
    assert places() == []
    write(tmp_path / "file", HOLE, {HOLE // 2: marker.encode()})
    assert places()


def test_reading_a_whole_file_shortens_its_holes(tmp_path):
    write(tmp_path / "file", 2 * HOLE, {0: b"first", HOLE: b"second"})
    data = read_without_holes(tmp_path / "file")
    assert data.replace(b"\0", b" ").split() == [b"first", b"second"]
    assert len(data) < MIB


def test_holes_after_every_format(tmp_path, build, marker):
    for name, form in build.forms.items():
        for suffix, head in (("whole", form(b"nothing of note")), ("torn", form(b"nothing of note")[:40])):
            write(tmp_path / f"{name} {suffix}", 2 * HOLE, {0: head, HOLE + 100: marker.encode()})
    found = {tmp_path / finding.path for finding in scan_tree(tmp_path, [marker]).findings}
    assert found == set(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["", "-wal", "-journal"])
def test_holes_in_the_files_of_a_database(tmp_path, places, marker, suffix):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
        db.execute(f"PRAGMA journal_mode = {'WAL' if suffix == '-wal' else 'PERSIST'}")
        db.executescript("CREATE TABLE gone AS SELECT zeroblob(20000); DROP TABLE gone")
        db.execute(f"CREATE TABLE t AS SELECT '{marker}' AS a")
        write(tmp_path / f"db{suffix}", 2 * HOLE, {HOLE + 2000: b"between holes"})
        assert places() == [("db", "table t, column a, row 1", "live")]
        found = places("between holes")
        with open_copy(tmp_path / "db") as copy:
            assert copy.execute("SELECT a FROM t").fetchall() == [(marker,)]
    left_over = {
        "": f"page {HOLE // 4096 + 1}",
        "-wal": f"WAL frame {(HOLE + 2000) // 4120 + 1} (page 0)",
        "-journal": "journal copy of page 0",
    }
    assert found == [(f"db{suffix}", left_over[suffix], "recoverable")]


@pytest.mark.parametrize(
    "header",
    [b"\x37\x7f\x06\x82\0\0\0\0\0\0\x10\0", JOURNAL_MAGIC + b"\xff" * 12 + b"\0\0\2\0\0\0\x10\0"],
    ids=["WAL", "journal"],
)
def test_holes_in_a_side_file_without_its_database(tmp_path, places, marker, header):
    write(tmp_path / "file", 2 * HOLE, {0: header, HOLE + 2000: marker.encode()})
    assert [kind for *_, kind in places()] == ["recoverable"]


def test_holes_do_not_raise_the_limit_on_expansion(tmp_path, build, marker, monkeypatch):
    monkeypatch.setattr(spool, "EXPANSION_ALLOWANCE", 0)
    write(tmp_path / "file", HOLE, {0: build.streams["zstd"](bytes(20 * MIB))})
    assert [item.reason for item in scan_tree(tmp_path, [marker]).unreadable] == [TOO_EXPANSIVE]


def test_a_file_system_that_cannot_tell_is_read_in_full(tmp_path, places, marker, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    write(tmp_path / "file", 4 * MIB, {2 * MIB: marker.encode()})
    monkeypatch.setattr(os, "lseek", refuse)
    assert places() == [("file", f"byte {2 * MIB}", "live")]


@pytest.mark.parametrize("seed", range(10))
def test_only_zeros_are_left_out(tmp_path, seed):
    rng = random.Random(seed)
    write(tmp_path / "file", 4 * MIB, {rng.randrange(4 * MIB): b"x" * rng.randrange(9000) for _ in range(30)})
    start, size = rng.randrange(CHUNK), rng.randrange(500, 40_000)
    with open_regular(tmp_path / "file") as whole:
        part = whole.part(rng.randrange(CHUNK), whole.size - rng.randrange(CHUNK))
        data, rebuilt = part.read(0, part.size), bytearray(part.size)
        for offset, chunk in part.data_chunks(0, part.size):
            rebuilt[offset : offset + len(chunk)] = chunk
        records = list(part.records(start, part.size, size))
    assert rebuilt == data
    every = range(start, len(data), size)
    assert records == sorted(set(records) & set(every))
    assert all(offset in records for offset in every if b"x" in data[offset : offset + size])
