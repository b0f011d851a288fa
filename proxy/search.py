"""Searches what passes in one direction of an exchange, and says what it could not search."""

from collections import deque
from urllib.parse import unquote_to_bytes

from wipecheck.model.body import UnreadableBody, decode
from wipecheck.scan import pieces
from wipecheck.scan.blob import CHUNK, Blob
from wipecheck.scan.cache import search_unless_known
from wipecheck.scan.matcher import matcher_for
from wipecheck.scan.notes import markers_of, refusal
from wipecheck.scan.search import Search
from wipecheck.scan.spool import Allowance

_KEPT_MESSAGES = 64


class Findings:
    """The markers found so far, and the first reason why something could not be searched."""

    def __init__(self) -> None:
        self.markers: set[str] = set()
        self.unread = ""

    def search(self, data: bytes, markers: frozenset[str], *, complete: bool = True) -> None:
        """As `markers_in`, which does not tell what it had to leave out. Also tries percent-decoding."""
        for form in {data, unquote_to_bytes(data)} if data and markers else ():
            try:
                search = Search(matcher_for(frozenset(), markers), Allowance(len(form), ()), {})
                # A page loads the same megabytes of script again and again.
                notes = search_unless_known(Blob(form), markers, search.layer)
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
        return body


class Messages:
    """The latest messages in one direction of a connection, since text arrives a few letters at a time."""

    def __init__(self) -> None:
        self._latest: deque[bytes] = deque(maxlen=_KEPT_MESSAGES)

    def completed_by(self, message: bytes, markers: frozenset[str]) -> set[str]:
        """The markers whose last piece is in this message."""
        if len(message) > CHUNK:
            return set()
        found = pieces.in_records(matcher_for(frozenset(), markers), [*self._latest, message])
        completed = {each.note.subject for each in found if each.last == len(self._latest)}
        self._latest.append(message)
        while sum(map(len, self._latest)) > max(len(message), pieces.OVERLAP):
            self._latest.popleft()
        return completed
