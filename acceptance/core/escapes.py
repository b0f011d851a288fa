"""Cuts terminal output into text and whole escape sequences, wherever the reads fell."""

import re

_SEQUENCE = re.compile(
    r"(\x1b\[[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)"  # OSC, DCS, APC, PM and SOS strings
    r"|\x1b(?![\[\]P_^X])[ -/]*[0-~])"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b]*\x1b?|[ -/]*)\Z")
MAX_SEQUENCE = 1024 * 1024


class Splitter:
    def __init__(self) -> None:
        self._held = ""

    def feed(self, output: str) -> list[str]:
        """Each piece is one whole sequence, or text with no escape in it."""
        *pieces, tail = _SEQUENCE.split(self._held + output)
        unfinished = _UNFINISHED.search(tail)
        cut = unfinished.start() if unfinished else len(tail)
        self._held = tail[cut:] if len(tail) - cut <= MAX_SEQUENCE else ""
        pieces.append(tail[:cut])
        pieces[::2] = [text.replace("\x1b", "") for text in pieces[::2]]
        return [piece for piece in pieces if piece]


def without_escapes(output: str) -> str:
    return _SEQUENCE.sub("", output)
