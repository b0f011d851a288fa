"""Undoes a request's `Content-Encoding`, within the size limit."""

import zlib
from collections.abc import Callable
from typing import Any

import zstandard

MAX_BODY = 64 * 2**20
# Input is fed in slices, since a decoder cannot be stopped within one. This much zstd can become 32 MiB.
_SLICE = 1024
_DECODERS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: zlib.decompressobj(zlib.MAX_WBITS + 16),
    "deflate": zlib.decompressobj,
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
}


class Unreadable(Exception):
    """A body that cannot be read to its end, with the HTTP status that says so."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def check_size(body: bytearray) -> None:
    if len(body) > MAX_BODY:
        raise Unreadable(413, f"The body is larger than {MAX_BODY // 2**20} MiB.")


def decode(body: bytes, content_encoding: str) -> bytes:
    """The body as it was before it was compressed."""
    for name in reversed(content_encoding.lower().replace(",", " ").split()):
        if name in _DECODERS:
            try:
                body = _decompress(body, _DECODERS[name])
            except (zlib.error, zstandard.ZstdError, EOFError):
                raise Unreadable(400, f"The body is not valid {name}.") from None
        elif name != "identity":
            raise Unreadable(415, f"The body's encoding is none of {', '.join(_DECODERS)}.")
    return body


def _decompress(body: bytes, new_decoder: Callable[[], Any]) -> bytes:
    plain, position = bytearray(), 0
    # A body may be several streams, one after another.
    while position < len(body):
        decoder = new_decoder()
        while not decoder.eof:
            if not (piece := body[position : position + _SLICE]):
                raise EOFError
            plain += decoder.decompress(piece)
            position += len(piece) - len(decoder.unused_data)
            check_size(plain)
    return bytes(plain)
