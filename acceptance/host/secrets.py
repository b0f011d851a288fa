"""Borrowed keys and tokens. They are held in memory only, to be redacted and searched for."""


class Secrets:
    def __init__(self) -> None:
        self._labels: dict[str, str] = {}

    def add(self, value: str, label: str) -> None:
        # A dummy key such as "none" protects nothing, and would match everywhere.
        if len(value) >= 8:
            self._labels[value] = label

    def labels(self) -> dict[str, str]:
        return dict(self._labels)

    def redact(self, text: str) -> str:
        """The length stays the same, so that a recording can be cut at its old offsets."""
        # The longest first, since one may hold another. Most texts hold none.
        for value in sorted([value for value in tuple(self._labels) if value in text], key=len, reverse=True):
            text = text.replace(value, "*" * len(value))
        return text
