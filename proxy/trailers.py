"""mitmproxy fails on a trailer in HTTP/1. This takes them out of its way, and keeps them for the search."""

from typing import Any

import h11
from mitmproxy import http
from mitmproxy.proxy.layers.http._http1 import Http1Connection, Http1Server


class _Reader:
    """Reads a body as `reader` does, and leaves its trailers on the message instead of passing them on."""

    def __init__(self, reader: Any, message: Any) -> None:
        self._reader = reader
        self._message = message
        self.read_eof = reader.read_eof

    def __call__(self, buffer: Any) -> Any:
        event = self._reader(buffer)
        if isinstance(event, h11.EndOfMessage) and event.headers:
            self._message.dropped_trailers = http.Headers(event.headers)
            return h11.EndOfMessage()
        return event


def catch_trailers() -> None:
    read_body = Http1Connection.read_body

    def read_body_and_trailers(connection: Any, event: Any) -> Any:
        if not isinstance(connection.body_reader, _Reader):
            message = connection.request if isinstance(connection, Http1Server) else connection.response
            connection.body_reader = _Reader(connection.body_reader, message)
        return read_body(connection, event)

    Http1Connection.read_body = read_body_and_trailers  # type: ignore[assignment]


def trailers_of(message: http.Message) -> bytes:
    return bytes(message.trailers or getattr(message, "dropped_trailers", None) or b"")
