"""The forms that are known only by a hint, by trial or from outside a file's content."""

import base64
import binascii
import csv
import gzip
import io
import json
import lzma
import os
import pickle
import quopri
import random
import sqlite3
import subprocess
import textwrap
import zlib
from contextlib import closing

import brotli
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, NameObject

from wipecheck.core.markers import MarkerPool
from wipecheck.scan import markers_in, scan_tree, spool
from wipecheck.scan.limits import MAX_DEPTH, MAX_PDF_STREAM, TOO_DEEP, TOO_EXPANSIVE

SENTENCE = 'she said "it\'s my bank password" and left'
LARGE = b". " * 100_000


def pdf(drawing, *, password=None, attachment=b""):
    writer, content, buffer = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(99, 99)
    font = b"<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    page[NameObject("/Resources")] = pypdf.generic.read_object(io.BytesIO(font), None)
    content.set_data(b"BT /F 9 Tf " + drawing + b" ET")
    page.replace_contents(content.flate_encode())
    if attachment:
        writer.add_attachment("file", attachment)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(buffer)
    return buffer.getvalue()


ENCODERS = {
    "base32": base64.b32encode,
    "lower base32": lambda data: base64.b32encode(data).lower().rstrip(b"="),
    "Ascii85": base64.a85encode,
    "framed Ascii85": lambda data: base64.a85encode(data, adobe=True),
    "wrapped Ascii85": lambda data: base64.a85encode(data, wrapcol=72),
    "base85": base64.b85encode,
    "wrapped base85": lambda data: "\n".join(textwrap.wrap(base64.b85encode(data).decode(), 76)).encode(),
}
SETTINGS = [
    lambda text: text,
    lambda text: b"first=line\nvalue: " + text + b"\nlast=line\n",
    lambda text: json.dumps({"a": "b", "value": text.decode(), "c": 1}, separators=",:").encode(),
    lambda text: LARGE + text,
]


@pytest.mark.parametrize("name", ENCODERS)
def test_text_encodings_at_each_alignment(name, marker):
    chance = random.Random(name)
    for lead in [*range(5), *range(38, 62)]:
        data = chance.choice([bytes, chance.randbytes])(lead) + marker.encode() + b"." * chance.randrange(2)
        for setting in SETTINGS:
            assert markers_in(setting(ENCODERS[name](data)), [marker, marker + "!"]) == {marker}, lead


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_stream_in_a_text_encoding(scan_bytes, name, compress, marker):
    for setting in SETTINGS[1:3]:
        locations, reasons = scan_bytes(
            setting(ENCODERS[name](compress(f"{SENTENCE} {marker} ".encode() * 9)))
        )
        assert (len(locations), reasons) == (1, [])


def test_a_binary_patch_of_git(tmp_path, marker):
    (tmp_path / "new").write_bytes(b"\0" + f"{SENTENCE} {marker} ".encode() * 9)
    command = ["git", "diff", "--no-index", "--binary", os.devnull, "new"]
    patch = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
    assert b"GIT binary patch" in patch
    assert markers_in(patch, [marker]) == {marker}


@pytest.mark.parametrize("encoding", ["utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("typed", [SENTENCE, "Пароль от Сейфа 🔑"])
def test_utf_32(scan_bytes, encoding, typed):
    (location,), reasons = scan_bytes(f"so {typed.upper()}".encode(encoding), typed)
    assert (location.endswith("UTF-32"), reasons) == (True, [])


@pytest.mark.parametrize("preset", [0, 1, 6])
def test_lzma_with_its_length_in_the_header(scan_bytes, marker, preset):
    stream = lzma.compress(marker.encode() * 9, lzma.FORMAT_ALONE, preset=preset)
    assert scan_bytes(stream[:5] + (180).to_bytes(8, "little") + stream[13:]) == (["LZMA › line 1"], [])


@pytest.mark.parametrize("quality", [0, 5, 11])
def test_brotli_wherever_it_is_a_whole_value(build, scan_bytes, marker, quality):
    for text in (marker * 9, f"{SENTENCE} {random.Random(1).randbytes(9000).hex(' ')} {marker}"):
        stream = brotli.compress(text.encode(), quality=quality)
        assert scan_bytes(stream) == scan_bytes(stream + b"\n") == (["Brotli › line 1"], [])
        for form in ("sqlite", "zip", "tar", "gzip"):
            assert markers_in(build.forms[form](stream), [marker]) == {marker}, form
        assert markers_in(b'{"body": "%s"}' % base64.b64encode(stream), [marker]) == {marker}


def test_torn_brotli_is_unreadable_only_by_its_name(tmp_path, marker):
    torn = brotli.compress(f"{marker} {random.Random(1).randbytes(900).hex()}".encode())[:-99]
    for name in ("a.br", "b"):
        (tmp_path / name).write_bytes(torn)
    result = scan_tree(tmp_path, [marker])
    assert [finding.path for finding in result.findings] == ["a.br", "b"]
    assert [(item.path, item.reason) for item in result.unreadable] == [
        ("a.br", "the Brotli data is cut short")
    ]


def test_random_values_are_not_unreadable(tmp_path, places):
    chance = random.Random(1)
    with closing(sqlite3.connect(tmp_path / "db")) as db, db:
        db.execute("CREATE TABLE vectors (body)")
        db.executemany("INSERT INTO vectors VALUES (?)", [(chance.randbytes(600),) for _ in range(1000)])
    assert places() == []


def test_a_pdf_that_draws_letter_by_letter(scan_bytes, marker):
    drawing = b"[%s] TJ" % b" -5 ".join(b"<%02x>" % byte for byte in marker.encode())
    assert scan_bytes(pdf(drawing)) == (["PDF page 1"], [])
    assert markers_in(b"data:application/pdf;base64," + base64.b64encode(pdf(drawing)), [marker]) == {marker}
    assert scan_bytes(pdf(b"(other words) Tj")) == ([], [])
    assert len(scan_bytes(pdf(f"({marker}) Tj".encode()))[0]) == 1


def test_a_pdf_that_cannot_be_read_is_not_clean(scan_bytes, marker):
    assert "PDF stream" in scan_bytes(pdf(b"", password="", attachment=marker.encode()))[0][0]
    assert scan_bytes(pdf(b"", password="secret"))[1][0].endswith("the PDF is encrypted")
    assert scan_bytes(pdf(b"")[:200])[1][0].endswith("the PDF is corrupt or cut short")
    assert scan_bytes(pdf(b" " * (MAX_PDF_STREAM + 9)))[1][0].endswith("past the limit")


@pytest.mark.parametrize("wrap", [lambda data: brotli.compress(data, quality=1), pdf])
def test_the_limit_on_expansion(scan_bytes, monkeypatch, wrap):
    monkeypatch.setattr(spool, "EXPANSION_ALLOWANCE", 1_000_000)
    assert TOO_EXPANSIVE in scan_bytes(wrap(b" " * 9_000_000))[1][0]


@pytest.mark.parametrize(
    "wrap",
    [
        brotli.compress,
        base64.b32encode,
        base64.b85encode,
        lambda data: pdf(b"", password="", attachment=data),
    ],
)
def test_the_limit_on_nesting(scan_bytes, marker, wrap):
    data = wrap(marker.encode() * 9)
    for _ in range(MAX_DEPTH):
        data = gzip.compress(data)
    assert scan_bytes(data)[1][0].endswith(TOO_DEEP)


def test_extended_attributes(tmp_path, places, marker):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    try:
        os.setxattr(tmp_path / "file", "user.note", gzip.compress(marker.encode() * 9))
    except (AttributeError, OSError):
        pytest.skip("Python cannot set an attribute here")
    os.setxattr(tmp_path / "folder", f"user.{marker}", b"")
    (tmp_path / "link").symlink_to("file")
    assert places() == [
        ("file", "extended attribute user.note › gzip › line 1", "live"),
        ("folder", f"extended attribute user.{marker} › name", "live"),
    ]


def test_doubled_quotes():
    table = io.StringIO()
    csv.writer(table).writerow([1, SENTENCE])
    with closing(sqlite3.connect(":memory:")) as db:
        (literal,) = db.execute("SELECT quote(?)", (SENTENCE,)).fetchone()
    for text in (table.getvalue(), literal):
        assert SENTENCE not in text
        assert markers_in(text.encode(), [SENTENCE]) == {SENTENCE}


def lines_of(text, width):
    return [text[at : at + width] for at in range(0, len(text), width)]


@pytest.mark.parametrize(
    "fold",
    [
        lambda text: textwrap.fill(text, 30, subsequent_indent="    "),
        lambda text: textwrap.fill(text, 40, subsequent_indent="> "),
        lambda text: json.dumps(textwrap.fill(text, 40)),
        lambda text: "\n".join(lines_of(text, 40)),
        lambda text: "\r\n ".join(lines_of(text, 75)),
        lambda text: quopri.encodestring(text.encode()).decode(),
    ],
)
def test_folded_text(scan_bytes, fold):
    typed = "my bank password is swordfish"
    for lead in range(40):
        locations, _ = scan_bytes(fold(f"{'a ' * 20}{'b' * lead} {typed} and so on").encode(), typed)
        assert len(locations) == 1, lead
        assert not markers_in(fold(f"{'a ' * 20}{'b' * lead} {typed.replace('is', 'if')}").encode(), [typed])


@pytest.mark.parametrize("inner", [gzip.compress, lambda data: data.decode().encode("utf-16")])
def test_quoted_printable(marker, inner):
    for lead in range(40):
        body = binascii.b2a_qp(inner(b"." * lead + marker.encode()), istext=False)
        assert markers_in(b"Subject: hello\n\n" + body, [marker]) == {marker}, lead


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
@pytest.mark.parametrize("protocol", [2, 5])
def test_a_stream_in_a_pickle(marker, compress, protocol):
    data = pickle.dumps({"undo": compress(f"{SENTENCE} {marker}".encode() * 3)}, protocol)
    assert markers_in(data, [marker]) == {marker}


def test_the_text_column_of_a_hex_dump():
    marker = MarkerPool("seed").take()
    for lead in range(16):
        data = b"." * lead + marker.encode() + b" and more"
        rows = [data[start : start + 16] for start in range(0, len(data), 16)]
        dump = "".join(
            f"{16 * n:08x}  {row.hex(' ', 1):47}  |{row.decode()}|\n" for n, row in enumerate(rows)
        )
        assert markers_in(dump.encode(), planted=[marker]) == {marker}, lead
