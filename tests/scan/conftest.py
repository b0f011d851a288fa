import base64
import bz2
import gzip
import io
import json
import lzma
import sqlite3
import struct
import tarfile
import urllib.parse
import zipfile
import zlib
from contextlib import closing
from types import SimpleNamespace

import cramjam
import pytest
import zstandard

from wipecheck.scan import scan_tree

MARKER = "q7zk2mv9xw4hbt8rnc3d"


@pytest.fixture
def marker():
    return MARKER


@pytest.fixture
def places(tmp_path):
    """Scans the test's folder, which must be readable in full: each finding's path, location and kind."""

    def scan(marker=MARKER):
        result = scan_tree(tmp_path, [marker])
        assert result.unreadable == []
        return [(finding.path, finding.location, finding.kind) for finding in result.findings]

    return scan


@pytest.fixture
def scan_bytes(tmp_path):
    """Scans one file with this content: the locations of the marker, and the reasons for `unreadable`."""

    def scan(data, marker=MARKER):
        (tmp_path / "file").write_bytes(data)
        result = scan_tree(tmp_path, [marker])
        return [finding.location for finding in result.findings], [item.reason for item in result.unreadable]

    return scan


def zipped(data, method=zipfile.ZIP_DEFLATED, name="member"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("first"), b"nothing of note", method)
        archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def tarred(data, name="member", format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def in_sqlite(data):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("PRAGMA page_size = 512; CREATE TABLE t (body)")
        connection.execute("INSERT INTO t VALUES (?)", (data,))
        connection.commit()
        return connection.serialize()


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def sized(data):
    return varint(len(data)) + data


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def leveldb_log(*entries, sequence=1):
    """One batch of (key, value), where None deletes."""
    record = struct.pack("<QI", sequence, len(entries))
    record += b"".join(b"\0" + sized(k) if v is None else b"\1" + sized(k) + sized(v) for k, v in entries)
    parts = [record[at : at + 32761] for at in range(0, len(record), 32761)]
    kinds = [1] if len(parts) == 1 else [2] + [3] * (len(parts) - 2) + [4]
    return b"".join(
        struct.pack("<IHB", masked_crc(bytes([kind]) + part), len(part), kind) + part
        for kind, part in zip(kinds, parts, strict=True)
    )


def leveldb_table(key, value, sequence=1, compression=1):
    def block(key, value):
        return b"\0" + varint(len(key)) + varint(len(value)) + key + value + struct.pack("<II", 0, 1)

    key += struct.pack("<Q", sequence << 8 | 1)
    data = bytes((bytes, cramjam.snappy.compress_raw, zstandard.compress)[compression](block(key, value)))
    index = block(key, varint(0) + varint(len(data)))
    handles = varint(0) + varint(0) + varint(len(data) + 5) + varint(len(index))
    footer = handles.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)
    return data + bytes([compression, 0, 0, 0, 0]) + index + bytes(5) + footer


def in_two(compress):
    return lambda data: compress(data[: len(data) // 2]) + compress(data[len(data) // 2 :])


def gzipped(data):
    return gzip.compress(data, mtime=0)


STREAMS = {
    "gzip": gzipped,
    "zlib": zlib.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": lambda data: bz2.compress(data, 1),
    "LZMA": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
}
FORMS = {
    **STREAMS,
    **{f"two of {name}": in_two(compress) for name, compress in STREAMS.items()},
    "zip": zipped,
    "stored zip": lambda data: zipped(data, zipfile.ZIP_STORED),
    "tar": tarred,
    "sqlite": in_sqlite,
    "leveldb log": lambda data: leveldb_log((b"key", data)),
    "leveldb table": lambda data: leveldb_table(b"key", data),
    "zstd leveldb table": lambda data: leveldb_table(b"key", data, compression=2),
    "base64": base64.b64encode,
    "shifted base64": lambda data: b'{"image": "data:x;base64,' + base64.b64encode(b"!" + data) + b'"}',
    "url-safe base64": lambda data: b"/files/" + base64.urlsafe_b64encode(b"!!" + data).rstrip(b"="),
    "wrapped base64": lambda data: base64.encodebytes(data).replace(b"\n", b"\r\n"),
    "base64 in json": lambda data: json.dumps(base64.encodebytes(data).decode()).replace("/", "\\/").encode(),
    "hex": lambda data: data.hex().encode(),
    "upper-case hex": lambda data: b"0xF" + data.hex().upper().encode(),
    "url escapes": lambda data: urllib.parse.quote(data).encode(),
    "amid other bytes": lambda data: b"\x00\x07before\xfe " + data + b" \xffafter\x00",
}
TEXT_FORMS = {
    "json": json.dumps,
    "json with raw unicode": lambda text: json.dumps(text, ensure_ascii=False),
    "json with all escaped": lambda text: "".join(
        f"\\u{u}" for u in text.encode("utf-16-be").hex(" ", 2).split()
    ),
    "url": urllib.parse.quote,
    "form": urllib.parse.quote_plus,
    "url with all escaped": lambda text: "%" + text.encode().hex("%"),
}


@pytest.fixture(scope="session")
def build():
    """The writers of each format."""
    return SimpleNamespace(
        streams=STREAMS,
        forms=FORMS,
        text_forms=TEXT_FORMS,
        zipped=zipped,
        tarred=tarred,
        leveldb_log=leveldb_log,
        leveldb_table=leveldb_table,
    )
