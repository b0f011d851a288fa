"""Rejoins deleted values that were split across overflow pages, which still point to one another."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from ...blob import Blob
from ...spool import Spool
from .pages import MAIN, Image, Pages, header_of

if TYPE_CHECKING:
    from ...search import Search

# A cell ends with the number of its first overflow page, but any four bytes may look like one. The nearest
# few candidates get the whole chain after them, and more get its first page.
_FULLY_TRIED, _TRIED_PER_PAGE = 4, 64
_MOST_CHAINS_THROUGH_A_PAGE = 4
# The first branch only hurries through a stretch of zeros.
_PAGE_NUMBER = re.compile(rb"\0(?:\0+(?=\0\0\0)|(?=[^\0]..|\0[^\0].|\0\0[^\0]))", re.DOTALL)
_Place = TypeVar("_Place", bound=tuple[str, int, int])


def deleted_values(search: "Search", pages: Pages) -> Iterator[tuple[Image, Blob]]:
    """Each chain of overflow pages that is out of use, after the start of its value where that remains."""
    if not pages.free and not any(pages.side_images.values()):
        return
    versions: dict[int, list[Image]] = {}
    pointers: dict[Image, int] = {}
    for image in pages.images():
        if pages.is_in_use(image):
            continue
        page = pages.read(image)
        if header_of(page) is None and page.strip(b"\0"):
            versions.setdefault(image.number, []).append(image)
            # A trunk of the free list has lost its pointer. Chains usually run in order.
            is_trunk = image.file == MAIN and pages.free.get(image.number)
            pointers[image] = image.number + 1 if is_trunk else int.from_bytes(page[:4])
    following = {
        image: _nearest(image, versions[number], 1)[0]
        for image, number in pointers.items()
        if number in versions
    }
    # After a trunk the link is a guess, so the page that it leads to may begin a chain as well.
    continued = {after for image, after in following.items() if not pages.free.get(image.number)}
    heads = [image for image in pointers if image not in continued]
    beginnings = _beginnings(pages, {image.number for image in heads}) if heads else {}
    uses: Counter[Image] = Counter()
    for head in heads:
        chain = {head: None}
        image = head
        while image in following and (image := following[image]) not in chain:
            chain[image] = None
            uses[image] += 1
            if uses[image] > _MOST_CHAINS_THROUGH_A_PAGE:
                break
        count = max(_FULLY_TRIED, _TRIED_PER_PAGE // len(versions[head.number]))
        nearby = _nearest(head, beginnings.get(head.number, []), count)
        texts = dict.fromkeys(pages.files[file].read(start, size) for file, start, size in nearby)
        for index, beginning in enumerate(texts or [b""]):
            with Spool(search.allowance) as value:
                value.write(beginning)
                for image in chain if index < _FULLY_TRIED else [head]:
                    value.write(pages.read(image)[4 : pages.usable])
                yield head, value.blob()


def _nearest(image: Image, places: list[_Place], count: int) -> list[_Place]:
    """Of these sorted places, those that were most likely written together with the image."""
    at = bisect_right(places, image[:2], key=lambda place: place[:2])
    around = places[max(0, at - count) : at + count]
    return sorted(around, key=lambda place: (place[0] != image.file, abs(place[1] - image.offset - 1)))[
        :count
    ]


def _beginnings(pages: Pages, heads: set[int]) -> dict[int, list[tuple[str, int, int]]]:
    """The unused bytes before each mention of one of these pages, as file, offset and size."""
    found: dict[int, list[tuple[str, int, int]]] = {}
    # SQLite keeps at least this much of a value in the cell itself.
    least = (pages.usable - 12) * 32 // 255 - 23
    for image in pages.images():
        spans = [(start, end) for start, end in pages.unused_in(image) if end - start > least]
        if not spans:
            continue
        page = pages.read(image)
        if header_of(page) is None and not pages.free.get(image.number):
            continue
        for start, end in spans:
            span = page[start:end]
            first = max(least, len(span) - len(span.lstrip(b"\0")) + least)
            for match in _PAGE_NUMBER.finditer(span, first, len(span.rstrip(b"\0")) + 3):
                at = match.start()
                if (number := int.from_bytes(span[at : at + 4])) in heads:
                    found.setdefault(number, []).append((image.file, image.offset + start, at))
    return found
