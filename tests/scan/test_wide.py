import random
import re

from wipecheck.scan.encodings import wide


def test_sampling_misses_no_stretch():
    chance = random.Random(1)
    stretch = re.compile(rb"\0(?:a\0){%d,}" % (wide.SHORTEST - 1))
    for _ in range(3000):
        pieces = [b"a\0" * chance.choice([0, 2, 14, 15, 16, 17, 40]) for _ in range(4)]
        gaps = [bytes(chance.choices(b"\0a\xff", k=chance.randrange(8))) for _ in range(4)]
        data = b"".join(gap + piece for gap, piece in zip(gaps, pieces, strict=True))
        expected = [found.start() + 1 for found in stretch.finditer(data)]
        assert wide.find(data, is_large=False) == expected, data
