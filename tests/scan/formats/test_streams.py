import gzip
import io
import random
import struct
import zlib

import pytest
import zstandard

NAMES = ["gzip", "zlib", "zstd", "xz", "bzip2", "LZMA"]
FDEFLATE = "7801edc003a0245996c6f1ff77ee8dc8cca7724b63ae6ddbb66ddbb66ddbb66d698c9e964aaf9e323322eef976b76a7a"
FILLER = b"".join(b"line %d of the log\n" % random.Random(n).getrandbits(60) for n in range(9000))


@pytest.mark.parametrize("name", NAMES)
def test_location(build, scan_bytes, marker, name):
    stream = build.streams[name](f"one\ntwo\n{marker}".encode())
    assert scan_bytes(stream) == ([f"{name} › line 3"], [])
    assert scan_bytes(bytes(7) + stream + b"tail") == ([f"byte 7 › {name} › line 3"], [])


@pytest.mark.parametrize("before", [b"", b"\0header"])
@pytest.mark.parametrize("name", NAMES)
def test_a_torn_tail_keeps_what_decodes_and_is_not_clean(build, scan_bytes, marker, name, before):
    locations, reasons = scan_bytes(before + build.streams[name](marker.encode() + FILLER)[:-300])
    assert locations[0].endswith(f"{name} › line 1")
    assert [reason.rpartition(": ")[2] for reason in reasons] == [f"the {name} data is cut short"]


@pytest.mark.parametrize("name", NAMES)
def test_corruption_keeps_what_came_before_and_the_bytes_after(build, scan_bytes, marker, name):
    stream = build.streams[name](marker.encode() + FILLER)
    data = stream[:-400] + b"\xff" * 100 + stream[-300:] + b" another marker"
    locations, reasons = scan_bytes(data)
    assert locations == [f"{name} › line 1"]
    assert len(reasons) == 1
    assert scan_bytes(data, "another marker")[0]


@pytest.mark.parametrize("name", ["gzip", "zstd", "xz"])
def test_a_wrong_checksum_loses_nothing(build, scan_bytes, marker, name):
    stream = build.streams[name](marker.encode() * 3)
    locations, reasons = scan_bytes(stream[:-1] + bytes([stream[-1] ^ 1]))
    assert (locations, len(reasons)) == ([f"{name} › line 1"], 1)


def test_a_log_that_is_flushed_but_still_open_is_read_in_full(scan_bytes, marker):
    deflating, zstd = zlib.compressobj(wbits=31), zstandard.ZstdCompressor().compressobj()
    assert scan_bytes(deflating.compress(marker.encode()) + deflating.flush(zlib.Z_SYNC_FLUSH)) == (
        ["gzip › line 1"],
        [],
    )
    flushed = zstd.compress(marker.encode()) + zstd.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    assert scan_bytes(flushed) == (["zstd › line 1"], [])


def test_headers_and_skippable_frames_are_searched(scan_bytes, marker):
    buffer = io.BytesIO()
    with gzip.GzipFile(marker, "wb", fileobj=buffer) as file:
        file.write(b"nothing of note")
    assert scan_bytes(buffer.getvalue()) == (["byte 10"], [])
    skippable = struct.pack("<II", 0x184D2A50, 20) + marker.encode()
    assert len(scan_bytes(zstandard.compress(b"before") + skippable + zstandard.compress(b"after"))[0]) == 1


def test_zlib_with_a_small_window(scan_bytes, marker):
    assert scan_bytes(zlib.compress(marker.encode() * 3, wbits=10)) == (["zlib › line 1"], [])


def test_bytes_that_only_look_like_headers_are_not_unreadable(scan_bytes):
    chance = random.Random(4)
    magics = [b"x\x9c", b"x\x01", b"x^", b"\x1f\x8b\x08\0", b"(\xb5/\xfd", b"\xfd7zXZ\0", b"BZh91AY&SY"]
    magics += [b"PK\3\4", b"PK\5\6", b"PACK\0\0\0\2", b"SQLite format 3\0", b"ustar\x0000", b"\xff\x11\x02"]
    magics += [b"]\0\0\x80\0" + b"\xff" * 8 + b"\0", b"%PDF-1.4\n1 0 obj"]
    # The start of every stream that the Rust library fdeflate writes, and so a constant in many programs.
    magics.append(bytes.fromhex(FDEFLATE))
    tails = [bytes(300), b"\xff" * 300, b"\0\xff\xff\0\0" * 60, b"and then some ordinary words " * 9]
    pieces = [magic + tail for magic in magics for tail in tails + [chance.randbytes(300) for _ in range(20)]]
    assert scan_bytes(b"\x7fELF" + b"".join(pieces) + chance.randbytes(2_000_000)) == ([], [])
    assert scan_bytes(b"x^2 + y^2 is the square of the distance\n" * 9) == ([], [])


def test_png_pixels_in_several_chunks_are_not_unreadable(scan_bytes):
    pixels = zlib.compress(FILLER)
    chunks = (
        struct.pack(">I4s", 8192, b"IDAT") + pixels[at : at + 8192] + b"crc!" for at in (0, 8192, 16384)
    )
    assert scan_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks)) == ([], [])


def test_a_container_that_is_not_supported_is_not_clean(scan_bytes):
    assert "7z is not supported" in scan_bytes(b"7z\xbc\xaf\x27\x1c" + bytes(40))[1][0]
