"""What is noticed inside one file, on its way up through the layers."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .limits import MAX_PLACES


class Note(NamedTuple):
    """A marker that was found, or the reason why something was not read."""

    subject: str
    kind: Literal["live", "recoverable", "damaged", "refused"]
    steps: tuple[str, ...] = ()
    # Set when the note is about a database's WAL or journal: the suffix of that file.
    side_file: str = ""
    excerpt: str = ""

    @property
    def is_finding(self) -> bool:
        return self.kind in ("live", "recoverable")


class Reading(NamedTuple):
    """What a decoder noticed, and the offset up to which it has dealt with the bytes."""

    end: int
    notes: list[Note]
    # Only for a decoder that begins before the hit that called it.
    start: int | None = None
    # A container that reaches to the end, and has also searched its own headers and padding.
    leaves_nothing: bool = False


class Notes:
    """Collects notes in order, without repeats, and no more than MAX_PLACES on one subject."""

    def __init__(self) -> None:
        self._notes: dict[tuple[object, ...], Note] = {}
        self._counts: dict[tuple[str, str, str], int] = {}

    def add(self, notes: Iterable[Note]) -> None:
        for note in notes:
            if (place := (*_key(note), note.steps)) not in self._notes and not self.is_full(note):
                self._notes[place] = note
                self._counts[_key(note)] = self._counts.get(_key(note), 0) + 1

    def is_full(self, note: Note) -> bool:
        return self._counts.get(_key(note), 0) >= MAX_PLACES

    def to_list(self) -> list[Note]:
        return list(self._notes.values())


def _key(note: Note) -> tuple[str, str, str]:
    return note.subject, note.kind, note.side_file


def refusal(error: Exception) -> Note:
    if isinstance(error, OSError):
        return Note(error.strerror or str(error), "refused")
    return Note(f"a decoder stopped with {type(error).__name__}: {error}", "refused")


def under(step: str, notes: list[Note]) -> list[Note]:
    return [note._replace(steps=(step, *note.steps)) for note in notes] if step else notes


def markers_of(notes: Iterable[Note]) -> set[str]:
    return {note.subject for note in notes if note.is_finding}


def without_damage(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.kind != "damaged"]


def as_remains(notes: Iterable[Note]) -> list[Note]:
    """The notes on deleted data. That it is partly overwritten is to be expected."""
    kept = without_damage(notes)
    return [note._replace(kind="recoverable") if note.kind == "live" else note for note in kept]
