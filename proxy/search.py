"""Searches what passes in one direction of an exchange, and says what it could not search."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

from wipecheck.model.body import UnreadableBody, decode
from wipecheck.scan.blob import Blob
from wipecheck.scan.matcher import matcher_for
from wipecheck.scan.notes import markers_of, refusal
from wipecheck.scan.search import Search
from wipecheck.scan.spool import Allowance

from .summary import MAX_DEPTH, parse

_EVENT_DATA = re.compile(rb"^data:(.*)", re.MULTILINE)
# One less than a marker's length, so that a marker in one message is not found again with the next.
_OVERLAP = 19


class Findings:
    """The markers found so far, and the first reason why something could not be searched."""

    def __init__(self) -> None:
        self.markers: set[str] = set()
        self.unread = ""

    def search(self, data: bytes, markers: frozenset[str], *, complete: bool = True) -> None:
        """As `markers_in`, which does not tell what it had to leave out. Also tries percent-decoding."""
        for form in {data, unquote_to_bytes(data)} if data and markers else ():
            try:
                notes = Search(matcher_for(markers), Allowance(len(form), ()), {}).layer(Blob(form))
            except Exception as error:
                # mitmproxy would only log it, and the exchange would pass for clean.
                notes = [refusal(error)]
            self.markers |= markers_of(notes)
            for note in notes:
                # Percent-decoding damages binary data, and so does the end of a stream that is still open.
                if note.kind == "refused" or (note.kind == "damaged" and complete and form is data):
                    self.unread = self.unread or f"Part of it could not be decoded: {note.subject}."

    def search_body(
        self, raw: bytes, encoding: str, markers: frozenset[str], *, complete: bool = True
    ) -> bytes:
        """Returns the body without its `Content-Encoding`, or as it is where that cannot be undone."""
        try:
            body: bytes = decode(raw, encoding, complete=complete)
        except UnreadableBody as problem:
            body, self.unread = raw, self.unread or str(problem)
        self.search(body, markers, complete=complete)
        if events := _EVENT_DATA.findall(body):
            self.search(Deltas().joined(events), markers, complete=False)
        return body


class Deltas:
    """A model's text arrives a few letters at a time, in the same field of one JSON message after another."""

    def __init__(self) -> None:
        self._tails: dict[str, str] = {}

    def joined(self, messages: list[bytes]) -> bytes:
        """The text of each field, led by the end of what that field held in earlier calls."""
        pieces: dict[str, list[str]] = defaultdict(list)
        for message in messages:
            data = parse(message)
            for field, text in _strings(message.decode(errors="replace") if data is None else data):
                pieces[field].append(text)
        texts = {field: self._tails.get(field, "") + "".join(parts) for field, parts in pieces.items()}
        self._tails |= {field: text[-_OVERLAP:] for field, text in texts.items()}
        return "\0".join(texts.values()).encode(errors="replace")


def _strings(data: Any, field: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield field, data
    elif isinstance(data, dict | list) and depth < 2 * MAX_DEPTH:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _strings(value, f"{field}.{key}", depth + 1)
