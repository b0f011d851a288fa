"""Tar. After a header that is corrupt, the search finds the next one by itself."""

import re
from typing import TYPE_CHECKING

from ..blob import Blob
from ..decoder import Decoder
from ..limits import KIB
from ..notes import Note, Notes, Reading, under

if TYPE_CHECKING:
    from ..search import Search

BLOCK = 512
_PAX_PATH = re.compile(rb"\d+ path=(.*)\n")


def read(search: "Search", blob: Blob, start: int) -> Reading | None:
    # Not tarfile.open: it keeps every member's record, and reads extended headers of any size whole.
    import tarfile

    notes, position, long_name = Notes(), start, b""
    while True:
        try:
            member = tarfile.TarInfo.frombuf(blob.read(position, BLOCK), "utf-8", "surrogateescape")
        except tarfile.HeaderError:
            return Reading(position, notes.to_list()) if position > start else None
        begin = position + BLOCK
        size = 0 if member.isdir() or member.islnk() or member.issym() else max(0, member.size)
        position = begin + -(-size // BLOCK) * BLOCK
        name = long_name.decode(errors="surrogateescape") or member.name
        long_name = b""
        if member.type == tarfile.GNUTYPE_LONGNAME:
            long_name = blob.read(begin, min(size, 4 * KIB)).rstrip(b"\0")
        elif member.type == tarfile.XHDTYPE and (
            path := _PAX_PATH.search(blob.read(begin, min(size, 4 * KIB)))
        ):
            long_name = path[1]
        names = f"{name}\0{member.linkname}".encode(errors="surrogateescape")
        found = [note._replace(steps=("name",)) for note in search.within("", Blob(names))]
        found += search.within("", blob.part(begin, begin + size))
        if begin + size > blob.size:
            found.append(Note("the tar member is cut short", "damaged"))
        notes.add(under(f"tar member {name}", found))


DECODER = Decoder(read, (b"ustar\x0000", b"ustar  \0"), lead=257)
