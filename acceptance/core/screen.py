"""A pyte screen with what real agents need and pyte lacks: scrollback, scrolling, the alternate screen."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import pyte
from pyte.screens import Char, wcwidth

from .escapes import Splitter

SCROLLBACK_LINES = 10_000

_ALTERNATE = re.compile(r"\x1b\[\?(?:1049|1047|47)([hl])")
_SCROLL = re.compile(r"\x1b\[(\d*)([ST])")
_TITLE = re.compile(r"\x1b\][02];([^\x07\x1b]*)")
_STATUS = re.compile(r"\x1b\]7501;([^\x07\x1b]*)")
_COLOUR_QUERY = re.compile(r"\x1b\](1[01]);\?")
_COLOURS = {"10": "eeee/eeee/eeee", "11": "1111/1111/1111"}
_SAME_AS = {"\x1b[s": "\x1b7", "\x1b[u": "\x1b8"}
# pyte raises on the other sequences, takes them for text attributes, or prints part of them.
_UNDERSTOOD = re.compile(r"\x1b\[[\d;]*[@-~]|\x1b\[\?[\d;]*[hl]|\x1b[78DEHMc]")


@lru_cache(maxsize=4096)
def _cell(style: Char, character: str) -> Char | None:
    """None for a character that does not take exactly one cell."""
    return style._replace(data=character) if wcwidth(character) == 1 else None


@lru_cache(maxsize=4096)
def _is_drawn(character: str) -> bool:
    """At any other, such as a variation selector or a joiner, pyte drops the rest of the text."""
    return wcwidth(character) > 0 or bool(unicodedata.combining(character))


class Screen(pyte.Screen):
    def __init__(self, rows: int, columns: int, answer: Callable[[str], None] = lambda _: None) -> None:
        self.scrollback: deque[str] = deque(maxlen=SCROLLBACK_LINES)
        self._main: tuple[dict[int, dict[int, Char]], int, int] | None = None
        # Every wait reads the rows, far more often than they change.
        self._rows = [""] * rows
        self._erased: deque[str] = deque(maxlen=SCROLLBACK_LINES)
        # How many rows with text have been erased so far.
        self.erasures = 0
        super().__init__(columns, rows)
        # The last state that the program reported with OSC 7501, such as "state=idle".
        self.status = ""
        self._answer = answer
        self._splitter = Splitter()
        self._stream = pyte.Stream(self)

    def feed(self, output: str) -> None:
        for piece in self._splitter.feed(output):
            piece = _SAME_AS.get(piece, piece)
            if match := _ALTERNATE.fullmatch(piece):
                self._switch(alternate=match[1] == "h")
            elif match := _SCROLL.fullmatch(piece):
                self._scroll(int(match[1][:5] or 1), up=match[2] == "S")
            elif match := _TITLE.match(piece):
                self.title = match[1]
            elif match := _STATUS.match(piece):
                self.status = match[1]
            elif match := _COLOUR_QUERY.match(piece):
                self._answer(f"\x1b]{match[1]};rgb:{_COLOURS[match[1]]}\x1b\\")
            elif piece == "\x1b[3J":
                self.scrollback.clear()
            elif piece[0] != "\x1b" or _UNDERSTOOD.fullmatch(piece):
                # pyte raises on a parameter that it does not expect, which a terminal ignores.
                with suppress(TypeError, UnboundLocalError, ValueError):
                    self._stream.feed(piece)

    def rows(self) -> list[str]:
        for row in self.dirty.intersection(range(self.lines)):
            self._rows[row] = self._row(self.buffer[row])
        self.dirty.clear()
        return list(self._rows)

    def erased_since(self, erasures: int) -> list[str]:
        """What the rows held that were erased after this many. A notice may be gone before anyone looks."""
        return list(islice(reversed(self._erased), self.erasures - erasures))[::-1]

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        self._remember([self.cursor.y])
        if how in (0, 2) and self.cursor.attrs == self.default_char:
            # A missing cell reads as a blank, and a row with fewer cells is read sooner.
            row, first = self.buffer[self.cursor.y], 0 if how else self.cursor.x
            for column in [column for column in row if column >= first]:
                del row[column]
            self.dirty.add(self.cursor.y)
        else:
            super().erase_in_line(how, private)

    def erase_in_display(self, how: int = 0, *args: object, **kwargs: object) -> None:
        row = self.cursor.y
        self._remember(range(row if how == 0 else 0, row + 1 if how == 1 else self.lines))
        super().erase_in_display(how, *args, **kwargs)

    def reset(self) -> None:
        self._remember(sorted(self.buffer))
        super().reset()

    def write_process_input(self, data: str) -> None:
        self._answer(data)

    def draw(self, data: str) -> None:
        """pyte spends most of its time here, so plain text that fits its row goes in at once."""
        x, end, style = self.cursor.x, self.cursor.x + len(data), self.cursor.attrs
        characters = set(data)
        cells = {character: cell for character in characters if (cell := _cell(style, character))}
        if end > self.columns or pyte.modes.IRM in self.mode or len(cells) < len(characters):
            super().draw("".join(filter(_is_drawn, data)))
            # A combining mark can land at the end of the row above.
            self.dirty.add(self.cursor.y - 1)
            return
        self.buffer[self.cursor.y].update(enumerate(map(cells.__getitem__, data), x))
        self.cursor.x = end
        self.dirty.add(self.cursor.y)

    def index(self) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        if self.cursor.y == bottom and top == 0 and self._main is None:
            self.scrollback.append(self._row(self.buffer[0]))
        super().index()

    def _row(self, cells: Mapping[int, Char]) -> str:
        width = min(max(cells, default=-1) + 1, self.columns)
        return "".join([cells[column].data for column in range(width)]).rstrip()

    def _remember(self, rows: Iterable[int]) -> None:
        for text in filter(None, (self._row(self.buffer[row]) for row in rows)):
            self._erased.append(text)
            self.erasures += 1

    def _scroll(self, count: int, *, up: bool) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        row, self.cursor.y = self.cursor.y, bottom if up else top
        for _ in range(min(count, self.lines)):
            self.index() if up else self.reverse_index()
        self.cursor.y = row

    def _switch(self, *, alternate: bool) -> None:
        self._remember(range(self.lines))
        self.dirty.update(range(self.lines))
        if alternate and self._main is None:
            self._main = (
                {row: dict(cells) for row, cells in self.buffer.items()},
                self.cursor.x,
                self.cursor.y,
            )
            self.buffer.clear()
        elif not alternate and self._main is not None:
            rows, self.cursor.x, self.cursor.y = self._main
            self._main = None
            self.buffer.clear()
            for row, cells in rows.items():
                self.buffer[row].update(cells)
