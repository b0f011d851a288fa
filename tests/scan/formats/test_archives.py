import io
import tarfile
import zipfile

import pytest

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


class Unseekable(io.BytesIO):
    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("method", METHODS)
def test_zip_member(build, scan_bytes, marker, method):
    archive = build.zipped(f"one\n{marker}".encode(), method, "logs/a.txt")
    assert scan_bytes(archive) == (["zip member logs/a.txt › line 2"], [])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("buffer", [io.BytesIO, Unseekable])
def test_zip64_and_streamed_zip(scan_bytes, marker, method, buffer):
    file = buffer()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.mkdir("folder")
        with archive.open("member", "w", force_zip64=True) as member:
            member.write(marker.encode())
    locations, reasons = scan_bytes(file.getvalue())
    assert (len(locations), reasons) == (1, [])


def test_zip_without_its_directory(build, scan_bytes, marker):
    archive = build.zipped(marker.encode() * 3)
    assert scan_bytes(archive[: archive.index(b"PK\1\2")])[0] == ["zip member member › line 1"]


@pytest.mark.parametrize(
    ("offset", "byte", "reason"),
    [(6, 1, "encrypted"), (8, 9, "method 9"), (14, 0, "checksum"), (0, 0, "header of a zip member")],
)
def test_a_zip_member_that_cannot_be_read_is_not_clean(build, scan_bytes, offset, byte, reason):
    archive = bytearray(build.zipped(b"some other text " * 9))
    archive[archive.rindex(b"PK\3\4") + offset] = byte
    assert reason in scan_bytes(bytes(archive))[1][0]


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_tar_member_with_a_long_name(build, scan_bytes, marker, format):
    name = "folder/" * 30 + "file"
    assert scan_bytes(build.tarred(marker.encode(), name, format)) == ([f"tar member {name} › line 1"], [])


def test_member_names(build, scan_bytes, marker):
    assert scan_bytes(build.tarred(b"", marker))[0] == [f"tar member {marker} › name"]
    assert f"zip member {marker} › name" in scan_bytes(build.zipped(b"", name=marker))[0]


def test_a_torn_tar_is_searched_and_not_clean(build, scan_bytes, marker):
    locations, reasons = scan_bytes(build.tarred(marker.encode() + b" " * 900)[:600])
    assert locations == ["tar member member › line 1"]
    assert reasons == ["tar member member: the tar member is cut short"]
