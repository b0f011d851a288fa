import cramjam

from wipecheck.scan import spool
from wipecheck.scan.limits import TOO_EXPANSIVE


def test_a_log_value_cut_by_a_block_boundary(build, scan_bytes, marker):
    log = build.leveldb_log((b"_app\0\1chat", b"." * 32725 + marker.encode()))
    assert marker.encode() not in log
    assert scan_bytes(log) == (["LevelDB key _app\\x00\\x01chat"], [])


def test_a_table_value_that_snappy_took_apart(build, scan_bytes, marker):
    table = build.leveldb_table(b"chat", f"{marker[:12]} {marker} {'.' * 40}".encode("utf-16-le"))
    assert marker.encode("utf-16-le") not in table
    assert scan_bytes(table) == (["LevelDB key chat › byte 26 › UTF-16"], [])


def test_a_table_value_in_a_zstd_block(build, scan_bytes, marker):
    table = build.leveldb_table(b"chat", f"{marker[:12]} {marker} {'.' * 400}".encode(), compression=2)
    assert marker.encode() not in table
    assert scan_bytes(table) == (["LevelDB key chat"], [])
    assert "LevelDB table is corrupt" in scan_bytes(b"\0" + table[1:])[1][0]


def test_zstd_blocks_count_against_the_limit_on_expansion(build, scan_bytes, monkeypatch):
    monkeypatch.setattr(spool, "EXPANSION_ALLOWANCE", 100_000)
    assert scan_bytes(build.leveldb_table(b"chat", bytes(1_000_000), compression=2)) == ([], [TOO_EXPANSIVE])


def test_overwritten_and_deleted_values_are_recoverable(build, tmp_path, places, marker):
    value = marker.encode()
    entries = [(b"kept", value), (b"changed", value), (b"changed", b"new"), (b"gone", value), (b"gone", None)]
    (tmp_path / "000003.log").write_bytes(build.leveldb_log(*entries))
    assert [(location, kind) for _, location, kind in places()] == [
        ("LevelDB key changed", "recoverable"),
        ("LevelDB key gone", "recoverable"),
        ("LevelDB key kept", "live"),
    ]


def test_a_deletion_in_the_log_reaches_into_a_table(build, tmp_path, places, marker):
    (tmp_path / "CURRENT").write_text("MANIFEST-000001\n")
    (tmp_path / "000005.ldb").write_bytes(build.leveldb_table(b"chat", marker.encode(), sequence=4))
    assert places() == [("000005.ldb", "LevelDB key chat", "live")]
    (tmp_path / "000006.log").write_bytes(build.leveldb_log((b"chat", None), sequence=5))
    assert places() == [("000005.ldb", "LevelDB key chat", "recoverable")]


def test_a_corrupt_table_is_searched_as_bytes_and_not_clean(build, scan_bytes, marker):
    locations, reasons = scan_bytes(b"\x7f" + build.leveldb_table(b"chat", marker.encode())[1:])
    assert locations
    assert "LevelDB table is corrupt" in reasons[0]


def test_a_compressed_indexeddb_value(scan_bytes, marker):
    value = bytes(cramjam.snappy.compress_raw(f"{marker[:12]} {marker} {'.' * 40}".encode()))
    assert marker.encode() not in value
    assert scan_bytes(b"\xff\x11\x02" + value) == (["Snappy › line 1"], [])
