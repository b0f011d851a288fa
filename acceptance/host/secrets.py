"""Borrowed keys and tokens. They are held in memory only, to be redacted and searched for."""

import threading

# A dummy key such as "none" protects nothing, and would match everywhere.
_SHORTEST = 8


class Secrets:
    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        # A run can borrow hundreds of tokens, which all begin alike.
        self._beginnings: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def add(self, value: str, label: str) -> None:
        if len(value) >= _SHORTEST:
            with self._lock:
                self._labels[value] = label
                self._beginnings |= {value[:_SHORTEST]}

    def labels(self) -> dict[str, str]:
        return dict(self._labels)

    def redact(self, text: str) -> str:
        """The length stays the same, so that a recording can be cut at its old offsets."""
        if not any(beginning in text for beginning in self._beginnings):
            return text
        # The longest first, since one may hold another.
        for value in sorted([value for value in tuple(self._labels) if value in text], key=len, reverse=True):
            text = text.replace(value, "*" * len(value))
        return text
