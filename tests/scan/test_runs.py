import base64
import random
import re

import pytest

from wipecheck.scan.encodings import runs


@pytest.mark.parametrize("shortest", [runs.TINY, runs.LONGER_THAN_UUID, runs.LONG])
def test_leaping_finds_exactly_the_runs_that_are_long_enough(shortest):
    chance = random.Random(1)
    for _ in range(3000):
        lengths = [chance.choice([chance.randrange(130), chance.randrange(505, 520)]) for _ in range(4)]
        data = chance.choice([b" ", b'"', b"\xff"]).join((b"Q_+/\\%\r\n-9" * 60)[:n] for n in lengths)
        expected = [run.span() for run in re.finditer(rb'[^ "\xff]{%d,}' % shortest, data)]
        assert runs.find(data, shortest) == expected, lengths


def test_a_run_that_ends_in_a_backslash_spoils_none_after_it():
    encoded = base64.b64encode(b"never mind the rest of this long line")
    data = b'"' + b"Q" * 40 + b'\\" ' + encoded
    assert b"never mind" in runs.preview(data, runs.find(data, runs.LONGER_THAN_UUID))
