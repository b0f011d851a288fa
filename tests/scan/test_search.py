"""Markers under nestings of every form, and the limits on nesting."""

import base64
import gzip
import html
import json
import random
import string
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard

from wipecheck.scan import markers_in, spool, windows
from wipecheck.scan.blob import CHUNK
from wipecheck.scan.limits import MAX_DEPTH, MAX_PLACES, TOO_DEEP, TOO_EXPANSIVE
from wipecheck.scan.matcher import matcher_for

TYPED = [
    "q7zk2mv9xw4hbt8rnc3d",
    "请把我的银行密码忘掉",
    'she said "never \\ again" & left',
    "Пароль от Сейфа 🔑",
    "first line\nsecond line",
    "café crème brûlée",
]


def prose(chance, words):
    return " ".join(
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(words)
    )


def nest(chance, build, text):
    names = chance.choices(sorted(build.text_forms), k=chance.randint(0, 2))
    for name in names:
        text = build.text_forms[name](text)
    names.append(chance.choice(["utf-8", "utf-8", "utf-16", "utf-16-be"]))
    data = text.encode(names[-1])
    for name in chance.choices(sorted(build.forms), k=chance.randint(0, 4)):
        # Nothing tells where a log begins, so it is known only as the whole of a file or value.
        is_shifted = name in ("amid other bytes", "shifted base64", "url-safe base64")
        if not (is_shifted and names[-1] == "leveldb log"):
            data = build.forms[name](data)
            names.append(name)
    return data, names


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_finds_the_present_marker_and_no_other_under_random_nestings(build, first_seed):
    for seed in range(first_seed, first_seed + 100):
        chance = random.Random(seed)
        present = chance.choice(TYPED)
        near_miss = chance.choice(TYPED)[:-1] + "#"
        text = f"{prose(chance, chance.randint(0, 60))} {present} {prose(chance, 5)} {near_miss}"
        data, names = nest(chance, build, text)
        assert markers_in(data, TYPED) == {present}, (seed, names)


def test_sound_nestings_are_never_unreadable(build, scan_bytes):
    for seed in range(200):
        chance = random.Random(seed)
        data, names = nest(chance, build, prose(chance, 80))
        assert scan_bytes(data) == ([], []), (seed, names)


def test_small_files_looked_at_together_give_what_each_gives_alone(build):
    matcher = matcher_for(frozenset(TYPED))
    for seed in range(40):
        chance = random.Random(seed)
        texts = [prose(chance, chance.choice([0, 3, 80])) + chance.choice([*TYPED, ""]) for _ in range(8)]
        wholes = [nest(chance, build, text)[0] for text in texts] + [text.encode() for text in texts]
        wholes += [b"", prose(chance, 80).encode(), prose(chance, 80).encode("utf-16")]
        wholes += [zlib.compress(prose(chance, 200).encode(), wbits=9)]
        chance.shuffle(wholes)
        alone = [matcher.hits_in_whole(data) for data in wholes]
        assert matcher.hits_in_each(wholes) == {n: hits for n, hits in enumerate(alone) if hits}, seed


@pytest.mark.parametrize("line_end", ["", "\n", "\r\n", "\\n", "%0A", "\n    "])
def test_the_shortest_zlib_stream_in_hex_is_found_far_into_a_large_file(line_end):
    digits = zlib.compress(b"zzzzzz").hex()
    filler = b". " * 100_000
    data = filler + f'"{digits[:6]}{line_end}{digits[6:]}"'.encode() + filler
    assert markers_in(data, ["zzzzzz"]) == {"zzzzzz"}


def test_each_form_is_found_far_into_a_large_file(build, marker):
    filler = prose(random.Random(1), 30_000).encode() + b"\n"
    content = b"and then " * 40 + marker.encode()
    for name, form in build.forms.items():
        if name != "leveldb log":
            assert markers_in(filler + form(content) + b"\n" + filler, [marker]) == {marker}, name


@pytest.mark.parametrize("encode", [bytes, base64.b64encode, lambda data: data.hex().encode(), gzip.compress])
def test_a_read_boundary_hides_nothing(scan_bytes, marker, encode):
    encoded = encode(marker.encode())
    for cut in range(0, len(encoded) + 1, 3):
        locations, _ = scan_bytes(b". " * (CHUNK // 2 - 50) + b" " * (100 - cut) + encoded + b" " * 2000)
        assert len(locations) == 1, cut


def test_threads_find_the_same_places_in_the_same_order(scan_bytes, marker, monkeypatch):
    forms = [bytes, base64.b64encode, zlib.compress] * 4
    data = b"".join(b". \n" * (CHUNK // 3) + form(marker.encode()) + b"\n" for form in forms)
    alone = scan_bytes(data)
    assert len(alone[0]) == len(forms)
    monkeypatch.setattr(windows, "WORTH_THREADS", CHUNK)
    assert scan_bytes(data + b" ") == alone


@pytest.mark.parametrize("encode", [base64.a85encode, base64.b85encode])
def test_one_line_end_anywhere_in_base85_hides_nothing(marker, encode):
    for shift in range(4):
        text = encode(b"and then " * 4 + b"." * shift + marker.encode() + b" and more")
        for cut in range(40, len(text)):
            assert markers_in(text[:cut] + b"\n" + text[cut:], [marker]) == {marker}, (shift, cut)


@pytest.mark.parametrize("lookalikes", [0, 1, 2, 3, 4, 1000])
def test_a_zlib_header_is_found_after_any_number_of_its_second_byte(marker, lookalikes):
    stream = zlib.compress(marker.encode() * 3, 2)
    assert stream.startswith(b"x^")
    assert markers_in(b"plain text " * 1000 + b"a^ " * lookalikes + stream, [marker]) == {marker}


@pytest.mark.parametrize("stray_zeros", [0, 1, 8, 9, 1000])
def test_base64_in_utf16_is_found_after_any_number_of_zeros(marker, stray_zeros):
    wide = base64.b64encode(marker.encode()).decode().encode("utf-16-le")
    assert markers_in(b"plain text " * 9 + b"a \0 b " * stray_zeros + wide, [marker]) == {marker}


def test_base64_larger_than_memory_is_decoded_in_pieces(scan_bytes, marker):
    content = gzip.compress(random.Random(2).randbytes(5_000_000) + marker.encode() * 2, 1)
    text = json.dumps(base64.encodebytes(content).decode()).replace("/", "\\/")
    locations, reasons = scan_bytes(text.encode())
    assert locations[0] == "line 1 › base64 › gzip › byte 5000000"
    assert reasons == []


@pytest.mark.parametrize("typed", TYPED)
def test_letter_case_is_ignored(typed):
    for stored in (typed.upper(), typed.lower(), typed.swapcase()):
        for data in (stored.encode(), stored.encode("utf-16"), json.dumps(stored).encode()):
            assert markers_in(data, TYPED) == {typed}


@pytest.mark.parametrize(
    ("typed", "data"),
    [
        (TYPED[2], html.escape(TYPED[2]).encode()),
        (TYPED[4], b"first line\r\nsecond line"),
        (TYPED[5], TYPED[5].encode("latin-1")),
        (TYPED[5], "cafe\u0301 cre\u0300me bru\u0302le\u0301e".encode()),
        (TYPED[0], json.dumps(list(TYPED[0].encode())).encode()),
        (TYPED[1], repr(TYPED[1].encode()).encode()),
        (TYPED[0], b"q7zk2mv9\\u0078w4hbt8rnc3d"),
        (TYPED[0], base64.b64encode(TYPED[0].upper().encode())),
        (
            TYPED[0],
            b"key: |\n    " + b"\n    ".join(base64.encodebytes(bytes(47) + TYPED[0].encode()).split()),
        ),
    ],
)
def test_other_spellings(typed, data):
    assert markers_in(data, TYPED) == {typed}


def test_a_long_marker_must_match_to_its_end():
    long = prose(random.Random(3), 100)
    assert markers_in(long.encode(), [long, long + "!"]) == {long}


def test_a_place_is_named_once(scan_bytes, marker):
    text = f"one\n{marker} %41 {marker}\nthree {base64.b64encode(marker.encode()).decode()}\n"
    assert scan_bytes(text.encode()) == (["line 2", "line 3 › base64"], [])
    assert scan_bytes(f"one\n{marker}".encode("utf-16")) == (["line 2 › UTF-16"], [])


def test_places_are_capped_without_crowding_out_another_marker(scan_bytes, marker):
    data = f"{marker}\n".encode() * 1000 + b"another marker"
    assert len(scan_bytes(data)[0]) == MAX_PLACES
    assert markers_in(data, [marker, "another marker"]) == {marker, "another marker"}


def test_nesting_limit(scan_bytes, marker):
    data = marker.encode() * 9
    for _ in range(MAX_DEPTH):
        data = gzip.compress(data)
    locations, reasons = scan_bytes(data)
    assert (locations[0].count("gzip"), reasons) == (MAX_DEPTH, [])
    assert scan_bytes(gzip.compress(data))[1][0].endswith(TOO_DEEP)


@pytest.mark.parametrize("form", ["gzip", "zstd", "xz", "bzip2", "LZMA", "zip"])
def test_expansion_limit_keeps_what_came_before(build, scan_bytes, marker, monkeypatch, form):
    monkeypatch.setattr(spool, "EXPANSION_ALLOWANCE", 1_000_000)
    locations, reasons = scan_bytes(build.forms[form](marker.encode() + bytes(6_000_000)))
    assert locations
    assert [reason.rpartition(": ")[2] for reason in reasons] == [TOO_EXPANSIVE]


def test_threads_share_a_matcher():
    bodies = [zstandard.compress(b"filler " * 50_000 + typed.encode()) for typed in TYPED] * 5
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda body: markers_in(body, TYPED), bodies)) == [{t} for t in TYPED] * 5
