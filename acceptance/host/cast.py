"""A terminal's output as an asciicast (version 2) recording."""

import json
import time
from collections.abc import Callable


class Cast:
    def __init__(self, rows: int, columns: int) -> None:
        self.began = time.time()
        self._header = {"version": 2, "width": columns, "height": rows, "timestamp": int(self.began)}
        self._started = time.monotonic()
        self._chunks: list[tuple[float, str]] = []

    def add(self, output: str) -> None:
        self._chunks.append((time.monotonic() - self._started, output))

    @property
    def output(self) -> str:
        return "".join(chunk for _, chunk in self._chunks)

    def dump(self, redact: Callable[[str], str]) -> str:
        # Redacted as a whole, since a secret can straddle two reads.
        output, offset = redact(self.output), 0
        lines = [json.dumps(self._header)]
        for seconds, chunk in self._chunks:
            lines.append(json.dumps([round(seconds, 4), "o", output[offset : offset + len(chunk)]]))
            offset += len(chunk)
        return "\n".join(lines) + "\n"
