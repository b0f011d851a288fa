"""Containers that are recognised but not decoded. Saying so keeps them from passing as clean."""

import re
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..notes import Note, Reading

if TYPE_CHECKING:
    from ..search import Search

_NAMES = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
    b"mozLz40\0": "Mozilla's LZ4",
    b"\xff\x06\0\0sNaPpY": "framed Snappy",
    b"LZIP\1": "lzip",
    b"\x89LZO\0\r\n\x1a\n": "lzop",
    b"\x1f\x9d\x90": "compress (.Z)",
    b"MSCF\0\0\0\0": "CAB",
}


def read(_: "Search", blob: Blob, start: int) -> Reading:
    name = next(name for magic, name in _NAMES.items() if blob.read(start, len(magic)) == magic)
    return Reading(start, [Note(f"{name} is not supported; unpack the file and scan that", "damaged")])


DECODER = Decoder(read, opening=b"|".join(map(re.escape, _NAMES)))
