import gzip
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from wipecheck.model.body import MAX_BODY, UnreadableBody, decode

CODECS = st.sampled_from([("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstandard.compress)])


@given(CODECS, st.lists(st.tuples(st.randoms(use_true_random=True), st.integers(0, 3000)), max_size=3))
def test_streams_in_a_row_are_all_read(codec, sources):
    name, compress = codec
    parts = [source.randbytes(size) for source, size in sources]
    assert decode(b"".join(map(compress, parts)), name) == b"".join(parts)


@given(CODECS, st.binary(), st.integers(1, 7))
def test_a_stream_that_is_cut_short_is_refused(codec, plain, cut):
    name, compress = codec
    with pytest.raises(UnreadableBody, match=f"not valid {name}"):
        decode(compress(plain)[:-cut], name)


def test_a_body_may_reach_the_limit_but_not_pass_it():
    whole = zstandard.compress(bytes(MAX_BODY))
    assert len(decode(whole, "zstd")) == MAX_BODY
    with pytest.raises(UnreadableBody, match="larger than 64 MiB"):
        decode(whole * 1000, "zstd")


def test_brotli_is_held_to_the_limit_and_to_its_end():
    with pytest.raises(UnreadableBody, match="larger than 64 MiB"):
        decode(brotli.compress(bytes(MAX_BODY + 1), quality=2), "br")
    for damaged in (brotli.compress(b"some text")[:-1], brotli.compress(b"some text") + b"more"):
        with pytest.raises(UnreadableBody, match="not valid br"):
            decode(damaged, "br")


def test_deflate_may_lack_its_zlib_wrapper():
    assert decode(zlib.compress(b"some text", wbits=-zlib.MAX_WBITS), "deflate") == b"some text"
