import random

import pytest

from wipecheck.scan.blob import Blob
from wipecheck.scan.engines import HyperscanEngine, PlainEngine
from wipecheck.scan.matcher import Matcher


def test_the_plain_engine_gives_the_same_hits_as_hyperscan(build, marker):
    pytest.importorskip("hyperscan")
    markers = [marker, "aaaaaaaa", 'Привет, "мир"', "请把密码忘掉"]
    fast, plain = Matcher(markers, HyperscanEngine), Matcher(markers, PlainEngine)
    text = " ".join([*markers, marker.upper(), "a" * 12, markers[2].swapcase()])
    samples = [form(text.encode()) for form in build.forms.values()]
    samples += [form(text).encode() for form in build.text_forms.values()]
    samples += [text.encode("utf-16"), text.encode("utf-16-be"), random.Random(1).randbytes(200_000)]
    for sample in samples:
        hits = list(fast.hits(Blob(sample)))
        assert hits
        assert list(plain.hits(Blob(sample))) == hits
