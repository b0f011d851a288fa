"""A run's markers count by either end and in pieces. Other text must be there in full."""

import base64
import gzip
import json
import random
import shlex
import sqlite3
import uuid
from contextlib import closing

import pytest

from wipecheck.core.markers import MarkerPool
from wipecheck.model.script import Turn, printing
from wipecheck.model.words import to_words
from wipecheck.scan import markers_in, scan_tree
from wipecheck.scan.blob import CHUNK

POOL = MarkerPool("seed")
MARKER = POOL.take()
_chance = random.Random(0)


def found(data):
    return markers_in(data if isinstance(data, bytes) else data.encode(), planted=POOL.all)


def places(folder):
    result = scan_tree(folder, [], planted=POOL.all)
    assert result.unreadable == []
    assert {finding.marker for finding in result.findings} <= {MARKER}
    return [finding.location for finding in result.findings]


def an_id():
    return str(uuid.UUID(int=_chance.getrandbits(128)))


def each(line):
    return lambda pieces: "".join(line(number, piece) + "\n" for number, piece in enumerate(pieces))


def chunk(piece):
    return {"id": an_id(), "choices": [{"delta": {"content": piece}}]}


STREAMS = {
    "json lines": each(lambda n, p: json.dumps({"n": n, **chunk(p), "pad": "xy"[: n % 3]})),
    "events": each(lambda n, p: f"event: delta\r\ndata: {json.dumps(chunk(p), separators=',:')}\r\n\r"),
    "plain events": each(lambda n, p: f"id: {n}\ndata: {p}\n"),
    "raw lines": each(lambda n, p: p),
    "array": json.dumps,
    "array of objects": lambda pieces: json.dumps({"all": list(map(chunk, pieces))}),
    "indented": lambda pieces: json.dumps(list(map(chunk, pieces)), indent=2),
    "tuples": each(lambda n, p: json.dumps([n / 7, "out", p])),
    "a name twice": each(lambda n, p: json.dumps({"text": an_id(), "delta": {"text": p}})),
    "json in json": each(lambda n, p: json.dumps({"level": "debug", "raw": json.dumps(chunk(p))})),
    "a message in json": each(lambda n, p: json.dumps({"time": n, "msg": f"chunk {n}: {p}"})),
    "log": each(lambda n, p: f"2026-01-02T03:04:{n:02}Z [debug] {an_id()} {p}"),
    "busy log": each(lambda n, p: f"03:04:{n:02} DEBUG delta: {p}\n03:04:{n:02} INFO wrote {n} bytes"),
    "logfmt": each(lambda n, p: f'seq={n} delta="{p}" id={an_id()}'),
    "python": each(lambda n, p: f"got {chunk(p)!r}"),
    "among other events": each(
        lambda n, p: "\n".join(json.dumps({"type": t, "data": d}) for t, d in (("delta", p), ("draw", "ok")))
    ),
    "soft line breaks": each(lambda n, p: f"{p}="),
    "tabs": each(lambda n, p: f"{n}\t{an_id()}\t{p}"),
}


def cut(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


@pytest.mark.parametrize("name", STREAMS)
def test_pieces_of_any_size_are_joined(name):
    for size in range(1, 16):
        for lead in ("", "so ", "Well, it is "):
            assert found(STREAMS[name](cut(f"{lead}{MARKER} and more", size))) == {MARKER}, (size, lead)
            assert not found(STREAMS[name](cut(f"{lead}{MARKER[:7]}x{MARKER[8:]} and more", size)))


def test_pieces_before_other_fields_are_joined():
    assert found(each(lambda n, p: f"delta={p} seq={n}")(cut(MARKER, 2))) == {MARKER}


def test_the_halves_that_a_run_spells_out_are_no_marker():
    command = printing(MARKER)
    words = shlex.split(command)
    for text in (command, to_words(Turn("cue", MARKER)), words, {"argv": words}):
        forms = [str(text), json.dumps(text), json.dumps(text, indent=1), json.dumps(json.dumps(text))]
        for form in forms:
            assert not found(form), form
            assert not found(f"{form}\n{form}\n"), form
    assert not found(STREAMS["json lines"](cut(command, 1)))
    assert found(json.dumps(words[2:])) == {MARKER}


def test_pieces_are_one_finding_at_their_first_line(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(STREAMS["json lines"](["a ", *MARKER]).encode()))
    assert places(tmp_path) == ["gzip › line 2 › in pieces"]
    assert scan_tree(tmp_path, [MARKER]).findings == []
    (tmp_path / "log").write_text(f"{MARKER[:13]}\n{MARKER[13:]}\n")
    assert places(tmp_path) == ["line 1"]


@pytest.mark.parametrize("name", ["json lines", "array", "indented"])
def test_a_read_boundary_hides_no_pieces(tmp_path, name):
    text = STREAMS[name](["." * 999] * 100 + list(MARKER))
    middle = text.rindex(f'"{MARKER[7]}"')
    (tmp_path / "log").write_text(" " * (CHUNK - middle) + text)
    assert len(places(tmp_path)) == 1


@pytest.mark.parametrize("cell", [str, lambda piece: json.dumps(chunk(piece))])
@pytest.mark.parametrize("filler", [0, 60_000])
def test_successive_rows_are_joined(tmp_path, cell, filler):
    with closing(sqlite3.connect(tmp_path / "db")) as db, db:
        db.execute("CREATE TABLE parts (id, body)")
        rows = [(an_id() + " " * filler, cell(piece)) for piece in f"a {MARKER}"]
        db.executemany("INSERT INTO parts VALUES (?, ?)", rows)
    assert places(tmp_path) == ["table parts, column body, row 3 › in pieces"]


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.upper().encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: str(list(text.encode())).encode(),
        lambda text: b". " * 100_000 + base64.b64encode(text.encode()),
        lambda text: b". " * 100_000 + text.encode().hex().encode(),
    ],
)
def test_either_end_counts_once(tmp_path, encode):
    for text, count in ((MARKER, 1), (MARKER[:12], 1), (MARKER[3:], 1), (MARKER[:11], 0), (MARKER[1:14], 0)):
        (tmp_path / "file").write_bytes(encode(text))
        assert bool(scan_tree(tmp_path, [MARKER]).findings) == (text == MARKER)
        assert len(places(tmp_path)) == count, text


def test_ids_and_markers_of_earlier_releases_stay_exact():
    old, name = "qjzfmlkaqzfdolbmcvj0", "session-1234567"
    assert markers_in(f"{old} {name}".encode(), [name], planted=[old]) == {old, name}
    in_pieces = f'{{"delta": "{name[:8]}"}}\n{{"delta": "{name[8:]}"}}'
    assert not markers_in(f"{old[:-1]} {name[:-1]}\n{in_pieces}".encode(), [name], planted=[old])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_excerpt_is_one_printable_line_without_half_a_key(tmp_path, encoding):
    text = f"sk-{'k' * 40} title:\n\x1b[1m{MARKER}\tand so on {'k' * 40}"
    (tmp_path / "file").write_bytes(gzip.compress(text.encode(encoding)))
    (finding,) = scan_tree(tmp_path, [], planted=POOL.all).findings
    assert finding.excerpt == f"title: [1m{MARKER} and so on"
