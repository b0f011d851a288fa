"""Which bytes of a database, its WAL and its journal are in use, and which are left over."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from ...blob import Blob

DATABASE_MAGIC = b"SQLite format 3\0"
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
# The suffixes of the three files.
MAIN, WAL, JOURNAL = "", "-wal", "-journal"

INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
WAL_HEADER, FRAME_HEADER = 32, 24
_PAGE_SIZES = {1 << power for power in range(9, 17)}


class Image(NamedTuple):
    """One stored version of a page."""

    file: str
    offset: int
    number: int


def page_size_of(header: bytes) -> int | None:
    size = int.from_bytes(header[16:18])
    size = 65536 if size == 1 else size
    return size if size in _PAGE_SIZES and header[21:24] == b"\x40\x20\x20" else None


def orphan_page_size(file: str, blob: Blob) -> int | None:
    size = int.from_bytes(blob.read(8 if file == WAL else 24, 4))
    return size if size in _PAGE_SIZES else None


def header_of(page: bytes) -> int | None:
    """Where a b-tree page has its header. Other pages begin with a page number, so with a zero."""
    start = 100 if page.startswith(DATABASE_MAGIC) else 0
    is_tree = len(page) > start + 12 and page[start] in (
        INDEX_INTERIOR,
        TABLE_INTERIOR,
        INDEX_LEAF,
        TABLE_LEAF,
    )
    return start if is_tree else None


def cell_offsets(page: bytes, header: int) -> tuple[int, ...]:
    first = header + (8 if page[header] in (INDEX_LEAF, TABLE_LEAF) else 12)
    count = min(int.from_bytes(page[header + 3 : header + 5]), (len(page) - first) // 2)
    return struct.unpack_from(f">{count}H", page, first)


def _unused_spans(page: bytes) -> list[tuple[int, int]]:
    if (header := header_of(page)) is None:
        return []
    kind, block, count, content = struct.unpack_from(">BHHH", page, header)
    spans = [(header + (8 if kind in (INDEX_LEAF, TABLE_LEAF) else 12) + 2 * count, content or len(page))]
    while 0 < block <= len(page) - 4:
        following, size = struct.unpack_from(">HH", page, block)
        spans.append((block, block + size))
        block = following if following > block else 0
    return spans


class Pages:
    def __init__(self, files: dict[str, Blob], page_size: int) -> None:
        self.files = files
        self.size = page_size
        self.count = files[MAIN].size // page_size if MAIN in files else 0
        self.side_images: dict[str, list[Image]] = {WAL: [], JOURNAL: []}
        # The pages that a reader takes from the WAL or the journal instead of the database.
        self._overlay: dict[int, Image] = {}
        if JOURNAL in files:
            self._read_journal(files[JOURNAL])
        if WAL in files:
            self._read_wal(files[WAL])
        header = self.read(self._current(1)) if MAIN in files else b""
        self._first_trunk = int.from_bytes(header[32:36])
        self.usable = page_size - int.from_bytes(header[20:21])
        self.unused_in = lru_cache(maxsize=16)(self._unused_in)

    def read(self, image: Image) -> bytes:
        return self.files[image.file].read(image.offset, self.size)

    def images(self) -> Iterator[Image]:
        if MAIN in self.files:
            for offset in self.files[MAIN].records(0, self.files[MAIN].size, self.size):
                yield Image(MAIN, offset, offset // self.size + 1)
        yield from self.side_images[JOURNAL] + self.side_images[WAL]

    def image_at(self, file: str, offset: int) -> Image | None:
        if file == MAIN:
            return Image(MAIN, offset - offset % self.size, offset // self.size + 1)
        images = self.side_images[file]
        index = bisect_right(images, offset, key=lambda image: image.offset) - 1
        return images[index] if index >= 0 and offset < images[index].offset + self.size else None

    def is_in_use(self, image: Image) -> bool:
        is_current = 0 < image.number <= self.count and image == self._current(image.number)
        return is_current and MAIN in self.files and image.number not in self.free

    def unused_span_at(self, image: Image, offset: int) -> tuple[int, int] | None:
        """In offsets of the file, like `offset`. None if that byte is in use."""
        for start, end in self.unused_in(image):
            if start <= offset - image.offset < end:
                return image.offset + start, image.offset + end
        return None

    def _unused_in(self, image: Image) -> list[tuple[int, int]]:
        return _unused_spans(self.read(image)) if self.is_in_use(image) else [(0, self.size)]

    def _current(self, number: int) -> Image:
        return self._overlay.get(number) or Image(MAIN, (number - 1) * self.size, number)

    @cached_property
    def free(self) -> dict[int, bool]:
        """The pages of the free list, and for each whether it is a trunk, which lists others."""
        free: dict[int, bool] = {}
        trunk = self._first_trunk
        while 0 < trunk <= self.count and trunk not in free:
            free[trunk] = True
            page = self.read(self._current(trunk)).ljust(self.size, b"\0")
            trunk, count = struct.unpack_from(">II", page)
            free |= dict.fromkeys(struct.unpack_from(f">{min(count, self.size // 4 - 2)}I", page, 8), False)
        return free

    def _read_wal(self, wal: Blob) -> None:
        salt, is_valid = wal.read(16, 8), True
        uncommitted: dict[int, Image] = {}
        frame_size = FRAME_HEADER + self.size
        for index, offset in enumerate(wal.records(WAL_HEADER, wal.size - FRAME_HEADER, frame_size)):
            header = wal.read(offset, 16).ljust(16, b"\0")
            number, count_at_commit, frame_salt = struct.unpack(">II8s", header)
            image = Image(WAL, offset + FRAME_HEADER, number)
            self.side_images[WAL].append(image)
            # Frames that were skipped as a hole end the log, as any invalid frame does.
            is_valid = is_valid and offset == WAL_HEADER + index * frame_size
            is_valid = is_valid and frame_salt == salt and image.offset + self.size <= wal.size
            if is_valid:
                uncommitted[number] = image
                if count_at_commit:
                    self._overlay |= uncommitted
                    self.count = count_at_commit
                    uncommitted.clear()

    def _read_journal(self, journal: Blob) -> None:
        # A journal that is kept between transactions has its header zeroed, but its records remain.
        sector = int.from_bytes(journal.read(20, 4))
        sector = sector if sector in _PAGE_SIZES else 512
        offset = 0
        while offset < journal.size:
            header = journal.read(offset, 20)
            is_hot = header.startswith(JOURNAL_MAGIC)
            records = int.from_bytes(header[8:12]) if is_hot else journal.size
            if is_hot and offset == 0:
                self.count = int.from_bytes(header[16:20])
            offset += sector
            end = min(offset + records * (self.size + 8), journal.size)
            for record in journal.records(offset, end, self.size + 8):
                image = Image(JOURNAL, record + 4, int.from_bytes(journal.read(record, 4)))
                self.side_images[JOURNAL].append(image)
                if is_hot:
                    self._overlay.setdefault(image.number, image)
            offset = end
            offset += -offset % sector
