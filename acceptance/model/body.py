"""Undoes a body's `Content-Encoding`, within the size limit. The proxy uses it too."""

import zlib
from collections.abc import Callable
from typing import Any

import brotli  # type: ignore[import-untyped]
import zstandard

MAX_BODY = 64 * 2**20


class UnreadableBody(Exception):
    """A body that cannot be read to its end, with the HTTP status that says so."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Brotli:
    """With the interface of the other decoders."""

    unused_data = b""

    def __init__(self) -> None:
        self._decoder = brotli.Decompressor()

    @property
    def eof(self) -> bool:
        return bool(self._decoder.is_finished())

    def decompress(self, piece: bytes) -> bytes:
        plain = bytearray(self._decoder.process(piece))
        # It keeps output back when its buffer is full.
        while not self.eof and (more := self._decoder.process(b"")):
            plain += more
        return bytes(plain)


def _gzip(_head: bytes) -> Any:
    return zlib.decompressobj(zlib.MAX_WBITS + 16)


def _deflate(head: bytes) -> Any:
    """Some senders leave out the zlib wrapper that the standard asks for."""
    is_wrapped = head[0] & 0x0F == zlib.DEFLATED
    return zlib.decompressobj(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS)


# Input is fed in slices, since a decoder cannot be stopped within one. None grows past about 64 MiB.
_DECODERS: dict[str, tuple[Callable[[bytes], Any], int]] = {
    "gzip": (_gzip, 1024),
    "x-gzip": (_gzip, 1024),
    "deflate": (_deflate, 1024),
    "br": (lambda _: _Brotli(), 32),
    "zstd": (lambda _: zstandard.ZstdDecompressor().decompressobj(), 1024),
}


def check_size(body: bytes | bytearray) -> None:
    if len(body) > MAX_BODY:
        raise UnreadableBody(413, f"The body is larger than {MAX_BODY // 2**20} MiB.")


def decode(body: bytes, content_encoding: str, *, complete: bool = True) -> bytes:
    """The body as it was before it was compressed. One that is not `complete` may stop anywhere."""
    check_size(body)
    for name in reversed(content_encoding.lower().replace(",", " ").split()):
        if name in _DECODERS:
            try:
                body = _decompress(body, *_DECODERS[name], complete)
            except (zlib.error, zstandard.ZstdError, brotli.error, EOFError):
                raise UnreadableBody(400, f"The body is not valid {name}.") from None
        elif body and name != "identity":
            raise UnreadableBody(415, f"The body's encoding is none of {', '.join(_DECODERS)}.")
    return body


def _decompress(body: bytes, new_decoder: Callable[[bytes], Any], step: int, complete: bool) -> bytes:
    plain, position, decoder = bytearray(), 0, None
    while piece := body[position : position + step]:
        # A body may be several streams, one after another.
        if decoder is None or decoder.eof:
            decoder = new_decoder(piece)
        plain += decoder.decompress(piece)
        position += len(piece) - len(decoder.unused_data)
        check_size(plain)
    if complete and decoder and not decoder.eof:
        raise EOFError
    return bytes(plain)
