"""A program in a pty: type at it, read its screen, and wait for what it shows."""

import codecs
import os
import re
import select
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pexpect
import psutil
from pyte.screens import Char

from ..core.errors import Stalled
from ..core.screen import Screen
from ..core.text import shortened, squeezed
from .cast import Cast
from .guardian import end
from .process import MAX_OUTPUT
from .waiting import Found, poll, wait_until

ENTER, ESCAPE, UP, DOWN = "\r", "\x1b", "\x1b[A", "\x1b[B"
CTRL_C, CTRL_D, BACKSPACE = "\x03", "\x04", "\x7f"
# As pyte numbers a private mode.
_BRACKETED_PASTE = 2004 << 5
# A longer text may be shown as a placeholder, or only in part.
LONGEST_ECHO = 1000
# How the usual argument parsers turn down a flag. One that only warns may still be starting.
_REJECTION = re.compile(
    r"^(?!.*(?:warn|ignor|deprecat)).*?(?:(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|no such) "
    r"(?:option|argument|flag|switch)s?|flag provided but not defined)\b(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_QUIET_AFTER_REJECTION = 3.0


class Terminal:
    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        environment: Mapping[str, str],
        size: tuple[int, int],
        timeout: float,
        on_end: Callable[["Terminal"], None] = lambda _: None,
    ) -> None:
        try:
            self._child = pexpect.spawn(
                command[0], list(command[1:]), cwd=str(cwd), env=dict(environment), dimensions=size
            )
        except (pexpect.ExceptionPexpect, OSError) as error:
            raise Stalled(f"Cannot start {command[0]}: {error}") from None
        self._child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        os.set_blocking(self._child.child_fd, False)
        assert self._child.pid
        self.pid = self._child.pid
        self.timeout = timeout
        self.cast = Cast(*size)
        self.typed = ""
        # Negative for a signal. It is set only once all output has been read.
        self.exit_status: int | None = None
        self._process = psutil.Process(self.pid)
        self._screen = Screen(*size, answer=self._answer)
        self._lock = threading.RLock()
        self._last_output = time.monotonic()
        self._received = 0
        self._flags = [word.partition("=")[0] for word in command[1:] if re.match(r"--?\w", word)]
        self._on_end = on_end
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self.exit_status is None

    @property
    def rows(self) -> list[str]:
        with self._lock:
            return self._screen.rows()

    @property
    def screen(self) -> str:
        return "\n".join(self.rows).strip("\n")

    @property
    def text(self) -> str:
        """The scrollback and the screen."""
        with self._lock:
            return "\n".join([*self._screen.scrollback, *self.rows]).strip("\n")

    @property
    def title(self) -> str:
        return self._screen.title

    @property
    def status(self) -> str:
        return self._screen.status

    @property
    def cursor(self) -> tuple[int, int]:
        return self._screen.cursor.y, self._screen.cursor.x

    @property
    def cursor_visible(self) -> bool:
        return not self._screen.cursor.hidden

    @property
    def takes_keys(self) -> bool:
        """The program has left line mode, so what is typed now will not be thrown away with it."""
        with self._lock:
            return not self._child.closed and not termios.tcgetattr(self._child.child_fd)[3] & termios.ICANON

    @property
    def takes_pastes(self) -> bool:
        return _BRACKETED_PASTE in self._screen.mode

    @property
    def erasures(self) -> int:
        return self._screen.erasures

    @property
    def rejected_flag(self) -> str:
        """A flag of its command that it has complained of, before anything was typed."""
        complaints = "" if self.typed else " ".join(_REJECTION.findall(self.text))
        named = {word.lstrip("-") for word in re.findall(r"[\w-]+", complaints)}
        return next((flag for flag in reversed(self._flags) if flag.lstrip("-") in named), "")

    def erased_since(self, erasures: int) -> str:
        with self._lock:
            return "\n".join(self._screen.erased_since(erasures))

    def cell(self, row: int, column: int) -> Char:
        with self._lock:
            return self._screen.buffer[row][column]

    def shows(self, text: str) -> bool:
        return squeezed(text) in squeezed(self.screen)

    def watch_for(self, *texts: str) -> Callable[[], str | None]:
        """A condition that gives the first of these texts to appear anew. Earlier output does not count."""

        def counts() -> list[int]:
            shown = squeezed(self.text)
            return [shown.count(squeezed(text)) for text in texts]

        before = counts()
        return lambda: next(
            (t for t, old, new in zip(texts, before, counts(), strict=True) if new > old), None
        )

    def type(self, keys: str) -> None:
        self.typed += keys
        unsent = bytearray(keys.encode())

        def sent() -> bool:
            with self._lock, suppress(OSError):
                del unsent[: os.write(self._child.child_fd, unsent)]
            return not unsent

        self.wait(sent, "it to take input")

    def paste(self, text: str) -> None:
        self.type(f"\x1b[200~{text}\x1b[201~")

    def compose(self, text: str, *, paste: bool = False) -> None:
        """Type or paste a text, and wait for its echo. One of several lines is always pasted."""
        # Key by key, a long text can take an interface minutes.
        paste |= "\n" in text or (len(text) > LONGEST_ECHO and self.takes_pastes)
        end, before = text[-20:], self.screen
        echoed = self.watch_for(end) if end.strip() else lambda: " "
        (self.paste if paste else self.type)(text)

        def taken() -> bool:
            if self.screen == before:
                return False
            if len(text) > LONGEST_ECHO:
                self.settle(0.5, until=echoed)
                return True
            # A short text may replace a hint that held it too, so that its count stays the same.
            return len(end) < 20 and self.shows(end)

        self.wait(lambda: echoed() or taken(), f'the echo of "{shortened(text, 200)}"')

    def press(self, key: str, timeout: float) -> None:
        """Type a key, and give the program this long to draw its answer."""
        before = self._received
        self.type(key)
        poll(lambda: self._received > before and self._is_quiet(0.01), timeout)

    def wait(
        self,
        condition: Callable[[], Found | None],
        what: str,
        timeout: float | None = None,
        interval: float = 0.02,
    ) -> Found:
        """Gives up at once when the program has ended, or hangs after rejecting a flag."""

        def held() -> Found | None:
            status = self.exit_status
            if found := condition():
                return found
            if status is not None:
                why = f" It printed more than {MAX_OUTPUT >> 20} MiB." if self._received > MAX_OUTPUT else ""
                why += f" It rejected {flag}." if (flag := self.rejected_flag) else ""
                raise Stalled(
                    f"The program ended with status {status} while wipecheck waited for {what}.{why}",
                    self.screen,
                )
            if self._is_quiet(_QUIET_AFTER_REJECTION) and (flag := self.rejected_flag):
                raise Stalled(f"The program rejected {flag} while wipecheck waited for {what}.", self.screen)
            return None

        return wait_until(held, what, timeout or self.timeout, screen=lambda: self.screen, interval=interval)

    def wait_for(self, text: str) -> None:
        self.wait(lambda: self.shows(text), f'"{text}" on the screen')

    def settle(self, quiet: float = 0.05, until: Callable[[], object] = bool) -> None:
        """Let a redraw finish. An animation never does, so this gives up without complaint."""
        poll(lambda: until() or self._is_quiet(quiet), timeout=quiet + 1)

    def wait_exit(self) -> int:
        self.wait(lambda: not self.alive, "the program to exit")
        assert self.exit_status is not None
        return self.exit_status

    def kill(self) -> None:
        if self.alive:
            end([self._process])
        self._reader.join()

    def _is_quiet(self, seconds: float) -> bool:
        return time.monotonic() - self._last_output > seconds

    def _answer(self, reply: str) -> None:
        with suppress(OSError):
            os.write(self._child.child_fd, reply.encode())

    def _read(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        pty, running = self._child.child_fd, True
        try:
            # One more round after the exit takes the last output.
            while running:
                select.select([pty], [], [], 0.05)
                running = self._child.isalive()
                while output := self._take(pty):
                    with self._lock:
                        self.cast.add(text := decoder.decode(output))
                        self._screen.feed(text)
                        self._last_output = time.monotonic()
                time.sleep(0.002)
            self._on_end(self)
        finally:
            with self._lock:
                self._child.close()
            self.exit_status = -(self._child.signalstatus or 0) or self._child.exitstatus or 0

    def _take(self, pty: int) -> bytes:
        if self._received > MAX_OUTPUT:
            end([self._process])
            return b""
        try:
            output = os.read(pty, 4096)
        except OSError:
            return b""
        self._received += len(output)
        return output
