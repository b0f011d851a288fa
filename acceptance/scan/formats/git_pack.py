"""Git packs. Deltas are applied, since a marker may be part copy and part insertion."""

from typing import TYPE_CHECKING, NamedTuple

from ..blob import Blob
from ..decoder import Decoder
from ..limits import MAX_VALUE_BYTES, TOO_EXPANSIVE, TOO_LARGE
from ..notes import Note, Notes, Reading, under
from ..spool import Exhausted, Spool
from . import codecs, git
from .varint import read_varint

if TYPE_CHECKING:
    from ..search import Search

_TYPES = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_OFFSET_DELTA, _ID_DELTA = 6, 7
_ID_SIZES = {"sha1": 20, "sha256": 32}
_DAMAGED = Note("the Git pack is corrupt or cut short", "damaged")


class _Stored(NamedTuple):
    """Where in the spool an object or a delta is."""

    type: str
    start: int
    end: int


class _Pack:
    def __init__(self, search: "Search", blob: Blob, spool: Spool, algorithm: str) -> None:
        self._search = search
        self._blob = blob
        self._spool = spool
        self._algorithm = algorithm
        # Objects, and the deltas that wait for one, by its offset in the pack and by its id.
        self._objects: dict[int | str, _Stored] = {}
        self._waiting: dict[int | str, list[tuple[int, _Stored]]] = {}
        self.notes = Notes()

    def read_entry(self, offset: int) -> int:
        """Returns the next entry's offset. Raises IndexError or ValueError for a corrupt one."""
        head = self._blob.read(offset, 48)
        number, position = head[0] >> 4 & 7, read_varint(head, 0)[1]
        base: int | str | None = None
        if number == _OFFSET_DELTA:
            distance, end = -1, read_varint(head, position)[1]
            for byte in head[position:end]:
                distance = (distance + 1) << 7 | byte & 0x7F
            base, position = offset - distance, end
        elif number == _ID_DELTA:
            end = position + _ID_SIZES[self._algorithm]
            base, position = head[position:end].hex(), end
        elif number not in _TYPES:
            raise ValueError("unknown type of object")
        start = self._spool.size
        outcome = codecs.zlib_stream(self._blob, offset + position, self._spool)
        if outcome.fault:
            raise ValueError(outcome.fault)
        stored = _Stored(_TYPES.get(number, "delta"), start, self._spool.size)
        if base is None:
            self._add(offset, stored)
        elif base in self._objects:
            self._add(offset, self._applied(self._objects[base], stored))
        else:
            self._waiting.setdefault(base, []).append((offset, stored))
        return outcome.end

    def finish(self) -> None:
        for deltas in self._waiting.values():
            for offset, delta in deltas:
                notes = self._search.within("", self._content(delta))
                notes.append(Note("the base of a Git delta is not in the pack", "damaged"))
                self.notes.add(under(f"Git delta at byte {offset}", notes))

    def _content(self, stored: _Stored) -> Blob:
        return self._spool.blob().part(stored.start, stored.end)

    def _add(self, offset: int, stored: _Stored) -> None:
        import hashlib

        ready = [(offset, stored)]
        while ready:
            offset, stored = ready.pop()
            content = self._content(stored)
            header = f"{stored.type} {content.size}\0".encode()
            digest = hashlib.new(self._algorithm, header, usedforsecurity=False)
            for chunk in content.chunks(0, content.size):
                digest.update(chunk)
            object_id = digest.hexdigest()
            if notes := self._search.within(f"Git {stored.type} {object_id[:12]}", content):
                self.notes.add(git.judged(self._search, self._blob, object_id, notes))
            for key in (offset, object_id):
                self._objects[key] = stored
                ready += [(at, self._applied(stored, delta)) for at, delta in self._waiting.pop(key, ())]

    def _applied(self, base: _Stored, delta: _Stored) -> _Stored:
        from dulwich.errors import ApplyDeltaError
        from dulwich.pack import apply_delta

        source, changes = self._content(base), self._content(delta)
        head = changes.read(0, 20)
        result_size = read_varint(head, read_varint(head, 0)[1])[0]
        if max(source.size, changes.size, result_size) > MAX_VALUE_BYTES:
            self.notes.add([Note(TOO_LARGE, "refused")])
            return delta
        start = self._spool.size
        try:
            for piece in apply_delta(source.read(0, source.size), changes.read(0, changes.size)):
                self._spool.write(piece)
        except ApplyDeltaError as error:
            raise ValueError(error) from error
        return _Stored(base.type, start, self._spool.size)


def read(search: "Search", blob: Blob, start: int) -> Reading | None:
    """A pack does not name its hash. It is SHA-256 if SHA-1 stops sooner, or if its checksum says so."""
    allowed = search.allowance.left
    reading = _read(search, blob, start, "sha1")
    if not (reading and reading.notes):
        return reading
    is_damaged = _DAMAGED in reading.notes
    if not (is_damaged or _ends_in_sha256(blob, start, reading.end)):
        return reading
    search.allowance.left = allowed
    other = _read(search, blob, start, "sha256")
    return other if other and (other.end > reading.end or not is_damaged) else reading


def _ends_in_sha256(blob: Blob, start: int, end: int) -> bool:
    from hashlib import sha256

    if end + _ID_SIZES["sha256"] > blob.size:
        return False
    digest = sha256()
    for chunk in blob.chunks(start, end):
        digest.update(chunk)
    return blob.read(end, digest.digest_size) == digest.digest()


def _read(search: "Search", blob: Blob, start: int, algorithm: str) -> Reading | None:
    position = first = start + 12
    with Spool(search.allowance) as spool:
        # Reading back between writes would join the pieces in memory each time.
        spool.move_to_disk()
        pack = _Pack(search, blob, spool, algorithm)
        try:
            for _ in range(int.from_bytes(blob.read(start + 8, 4))):
                position = pack.read_entry(position)
        except Exhausted:
            pack.notes.add([Note(TOO_EXPANSIVE, "refused")])
        except (IndexError, ValueError):
            if start and position == first:
                return None
            # The entries that follow are still found, as zlib streams.
            pack.notes.add([_DAMAGED])
        pack.finish()
    return Reading(position, pack.notes.to_list())


DECODER = Decoder(read, (b"PACK\0\0\0\2", b"PACK\0\0\0\3"))
