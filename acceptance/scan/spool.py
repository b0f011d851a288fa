"""Room for decoded bytes: memory first, then a nameless file outside the scanned tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Self

from .blob import Blob
from .limits import EXPANSION_ALLOWANCE, EXPANSION_RATIO, MIB
from .temp import temp_folder

IN_MEMORY = 4 * MIB


class Exhausted(Exception):
    """The file has decoded to more than its limit."""


class Allowance:
    """How much one file may still decode to, and which trees that must stay out of."""

    __slots__ = ("left", "roots")

    def __init__(self, file_size: int, roots: Sequence[Path]) -> None:
        self.left = EXPANSION_ALLOWANCE + EXPANSION_RATIO * file_size
        self.roots = roots

    def spend(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise Exhausted


class Spool:
    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self.size = 0

    def write(self, data: bytes) -> None:
        self.allowance.spend(len(data))
        self.size += len(data)
        if self._file:
            self._file.write(data)
        elif data:
            self._pieces.append(data)
            if self.size > IN_MEMORY:
                self.move_to_disk()

    def move_to_disk(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile(dir=temp_folder(self.allowance.roots))  # noqa: SIM115
        self._file.writelines(self._pieces)
        self._pieces = []

    def blob(self) -> Blob:
        """What has been written so far. It can be read until the spool is closed."""
        if self._file:
            self._file.flush()
            return Blob(self._file.fileno(), self.size)
        self._pieces = [b"".join(self._pieces)]
        return Blob(self._pieces[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
