import base64
import gzip
import os
import socket
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from wipecheck.scan import Unreadable, files, scan_tree
from wipecheck.scan.matcher import Matcher
from wipecheck.scan.temp import temp_folder


def test_names_links_and_hidden_files(tmp_path, places, marker):
    (tmp_path / f"a-{marker}").mkdir()
    (tmp_path / f"a-{marker}" / "innocent").touch()
    (tmp_path / ".hidden").write_text(marker)
    (tmp_path / "link").symlink_to(f"nowhere/{marker.upper()}")
    encoded = base64.urlsafe_b64encode(marker.encode()).decode()
    (tmp_path / encoded).touch()
    assert places() == [
        (".hidden", "line 1", "live"),
        (f"a-{marker}", "name", "live"),
        (encoded, "name › base64", "live"),
        ("link", "link target", "live"),
    ]


def test_links_are_not_followed_and_pipes_not_opened(tmp_path, tmp_path_factory, places, marker, monkeypatch):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret").write_text(marker)
    (tmp_path / "folder").symlink_to(outside)
    (tmp_path / "file").symlink_to(outside / "secret")
    (tmp_path / "loop").symlink_to(tmp_path)
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("CREATE TABLE t (a)")
    (tmp_path / "db-wal").symlink_to(outside / "secret")
    os.mkfifo(tmp_path / "db-journal")
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        assert places() == []


def test_skip(tmp_path, marker):
    for name in ("kept/file", "left/file", "kept/left"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(marker)
    result = scan_tree(tmp_path, [marker], skip=[tmp_path / "left", tmp_path / "kept/left"])
    assert [finding.path for finding in result.findings] == ["kept/file"]


def test_findings_are_in_reading_order(tmp_path, places, marker):
    (tmp_path / "file").write_text("\n" + marker + "\n" * 8 + marker)
    assert [location for _, location, _ in places()] == ["line 2", "line 10"]


def test_a_clean_scan_hides_nothing_from_the_next(tmp_path, places, marker):
    file = tmp_path / "file"
    file.write_text("another marker".ljust(99_000))
    assert places() == []
    assert places("another marker")
    times = file.stat()
    file.write_text(marker.ljust(99_000))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert places()


def test_a_missing_root_is_not_clean(tmp_path, marker):
    assert scan_tree(tmp_path / "missing", [marker]).unreadable


def test_a_file_that_vanishes_is_passed_over(tmp_path, places, monkeypatch):
    (tmp_path / "file").touch()
    search_files = files.FileSearcher.search_files

    def remove_first(searcher, paths):
        (tmp_path / "file").unlink()
        return search_files(searcher, paths)

    monkeypatch.setattr(files.FileSearcher, "search_files", remove_first)
    assert places() == []
    assert not (tmp_path / "file").exists()


def test_an_error_in_a_joint_pass_costs_only_its_cause(tmp_path, marker, monkeypatch):
    for number in range(100):
        (tmp_path / f"{number:02}").write_text("poison" if number == 50 else marker)
    (tmp_path / "poisonous name").touch()
    (tmp_path / "link").symlink_to("poison")
    (tmp_path / marker).touch()
    hits_in = Matcher.hits_in

    def tripping(matcher, data, *rest):
        if b"poison" in data:
            raise RuntimeError("tripped")
        return hits_in(matcher, data, *rest)

    monkeypatch.setattr(Matcher, "hits_in", tripping)
    result = scan_tree(tmp_path, [marker])
    assert len(result.findings) == 100
    reason = "a decoder stopped with RuntimeError: tripped"
    assert result.unreadable == [
        Unreadable("50", reason),
        Unreadable("link", f"link target: {reason}"),
        Unreadable("poisonous name", f"name: {reason}"),
    ]


def test_a_small_file_is_opened_once_and_matched_alone_once(tmp_path, places, marker):
    file = tmp_path / "file"
    file.write_text(f"{marker} and more")
    with (
        patch.object(Matcher, "hits_in_whole", autospec=True, side_effect=Matcher.hits_in_whole) as matched,
        patch("os.open", wraps=os.open) as opened,
        patch("os.lstat", wraps=os.lstat) as measured,
    ):
        assert places() == [("file", "line 1", "live")]
    assert [call.args[1] for call in matched.call_args_list].count(file.read_bytes()) == 1
    assert [call.args[0] for call in opened.call_args_list + measured.call_args_list].count(str(file)) == 1


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_what_may_not_be_read_is_unreadable(tmp_path, marker):
    (tmp_path / "file").touch(0)
    (tmp_path / "folder").mkdir(0)
    reasons = scan_tree(tmp_path, [marker]).unreadable
    (tmp_path / "folder").chmod(0o700)
    assert reasons == [Unreadable("file", "Permission denied"), Unreadable("folder", "Permission denied")]


def test_temporary_files_stay_out_of_the_tree_and_are_removed(tmp_path, build, marker, monkeypatch):
    tree, temp = tmp_path / "tree", tmp_path / "temp"
    tree.mkdir()
    temp.mkdir()
    for folder, is_used in ((tree, False), (temp, True)):
        # New content each time, since an unchanged database is not searched again.
        content = bytes(5_000_000) + f"{marker} {folder}".encode()
        (tree / "db").write_bytes(build.forms["sqlite"](gzip.compress(content)))
        monkeypatch.setenv("TMPDIR", str(folder))
        os.utime(folder, (0, 0))
        assert scan_tree(tree, [marker]).findings
        assert (folder.stat().st_mtime > 0) == is_used
    assert list(temp.iterdir()) == []


def test_no_room_outside_the_tree_names_the_way_out(tmp_path):
    with pytest.raises(OSError, match="set TMPDIR"):
        temp_folder([tmp_path.parents[-1]])


def test_a_remembered_database_is_searched_again_when_only_its_wal_changes(tmp_path, marker):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        main = (tmp_path / "db").read_bytes()
        assert scan_tree(tmp_path, [marker]).findings == []
        connection.execute("INSERT INTO notes VALUES (?)", [marker])
        assert (tmp_path / "db").read_bytes() == main
        first, again = (scan_tree(tmp_path, [marker]).findings for _ in range(2))
    assert [(found.path, found.kind) for found in first] == [("db", "live")]
    assert again == first
