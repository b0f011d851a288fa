"""The scanner's process, and the ports that servers get."""

import socket
import sqlite3
import threading
from contextlib import closing, suppress

import psutil
import pytest

from wipecheck.core.errors import Stalled, UsageError
from wipecheck.host.process import free_port
from wipecheck.host.scanner import search_tree
from wipecheck.host.servers import stop_servers
from wipecheck.host.waiting import wait_until

MARKER = "zulibakotemasip"
NONE, PLANTED = frozenset(), frozenset([MARKER])


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """With a scanner of its own, whose copies go to `temp` beside it."""
    for name in ("tree", "temp"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    stop_servers()
    yield tmp_path / "tree"
    stop_servers()


def scanner():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return next(child for child in children if "wipecheck.host.scan_server" in child.cmdline())


def test_each_search_shows_the_file_as_it_is_now(tree):
    for text, places in ((f"a\n{MARKER}", ["line 2"]), (f"{MARKER}\na", ["line 1"]), ("a\na", [])):
        (tree / "log").write_text(text)
        assert [found.location for found in search_tree(tree, NONE, PLANTED).findings] == places


def test_an_error_of_the_scan_reaches_the_caller(tree):
    with pytest.raises(UsageError, match="too short"):
        search_tree(tree, frozenset(["ab"]), NONE)


@pytest.mark.parametrize("end", [stop_servers, lambda: scanner().kill()])
def test_a_search_that_is_cut_short_has_no_result_and_leaves_no_copy(tree, end):
    with closing(sqlite3.connect(tree / "db")) as db, db:
        db.execute("CREATE TABLE logs (body)")
        db.executemany("INSERT INTO logs VALUES (hex(randomblob(100)))", [()] * 200_000)
    temp, results = tree.with_name("temp"), []

    def search():
        with suppress(Stalled):
            results.append(search_tree(tree, NONE, PLANTED))

    (searching := threading.Thread(target=search)).start()
    wait_until(lambda: list(temp.glob("*/copy")), "a copy of the database", 60)
    end()
    searching.join()
    wait_until(lambda: not list(temp.iterdir()), "the copy to be removed", 60)
    assert results == []
    (tree / "db").write_text(MARKER)
    assert search_tree(tree, NONE, PLANTED).findings


def test_a_port_is_given_once_and_lies_below_those_that_the_system_hands_out():
    ports = [free_port() for _ in range(100)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert max(ports) < listener.getsockname()[1]
    assert len(set(ports)) == 100
