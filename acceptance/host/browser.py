"""Headless Chromium on a profile of its own, driven through Playwright."""

import os
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..core.errors import Stalled, UsageError
from ..core.events import Recording
from ..scan import scan_tree
from .entrypoint import find_program
from .host import Host
from .waiting import Found, grace_period, poll, wait_until, waiting

CHROMIUM_VARIABLE = "WIPECHECK_CHROMIUM"
_USUAL_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Otherwise local storage can take minutes to reach the disk.
_FLAGS = ["--enable-aggressive-domstorage-flushing", "--disable-gpu"]
# With loopback alone Chromium calls itself offline, and a page that believes it never connects.
_ALWAYS_ONLINE = "Object.defineProperty(Navigator.prototype, 'onLine', {get: () => true})"
_INTERVAL = 0.05
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def find_chromium() -> str:
    """Its program. Raises `UsageError` if it or Playwright is missing, so call it in `Target.preflight`."""
    if find_spec("playwright") is None:
        raise UsageError("Playwright is not installed. Install it with: pip install 'wipecheck[browser]'")
    if named := os.environ.get(CHROMIUM_VARIABLE):
        if program := find_program(named):
            return program
        raise UsageError(
            f"{CHROMIUM_VARIABLE} is {named}, which is not an executable file. Correct or unset it."
        )
    if program := next(filter(None, map(find_program, _USUAL_NAMES)), None):
        return program
    raise UsageError(f"Chromium is not on PATH. Install it, or name its program in {CHROMIUM_VARIABLE}.")


class Browser:
    """One window with one page. Use it only from the thread that made it."""

    def __init__(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], timeout: float
    ) -> None:
        from playwright.sync_api import Error, sync_playwright

        self._error = Error
        self._timeout = timeout
        self._profile = folder / "profile"
        self._interrupted = False
        with waiting():
            self._playwright = sync_playwright().start()
            try:
                self._context = self._playwright.chromium.launch_persistent_context(
                    self._profile,
                    executable_path=_launcher(command, folder),
                    args=_FLAGS,
                    env={**environment},
                    locale="en-US",
                    reduced_motion="reduce",
                    handle_sigint=False,
                    timeout=timeout * 1000,
                )
            except Error as error:
                self._playwright.stop()
                raise Stalled("Chromium did not start.", error.message[-2000:]) from None
        self._context.set_default_timeout(timeout * 1000)
        self.page = self._context.pages[0]
        with self.acting("prepare the page"):
            self._context.add_init_script(_ALWAYS_ONLINE)

    @contextmanager
    def acting(self, aim: str) -> Iterator[None]:
        """Use `page` only inside this. A failure becomes a stall that shows the page's text."""
        with waiting(), self._calling(aim):
            yield

    def wait_until(self, condition: Callable[[], Found | None], what: str) -> Found:
        with self.acting(f"wait for {what}"):
            condition = self.across_loads(condition)
            return wait_until(condition, what, self._timeout, screen=self._glimpse, interval=_INTERVAL)

    def allow(self, condition: Callable[[], object]) -> None:
        """Give the page time for something that a faulty product may never do."""
        with self.acting("read the page"):
            poll(self.across_loads(condition), grace_period(self._timeout), _INTERVAL)

    def across_loads(self, condition: Callable[[], Found | None]) -> Callable[[], Found | None]:
        """A page may reload itself at any time. The condition then does not hold yet."""

        def tried() -> Found | None:
            try:
                return condition()
            except self._error as error:
                if "Execution context was destroyed" not in error.message:
                    raise
                return None

        return tried

    def set_cookies(self, url: str, cookies: Mapping[str, str]) -> None:
        with self.acting("set a cookie"):
            self._context.add_cookies(
                [{"url": url, "name": name, "value": cookies[name]} for name in cookies]
            )

    def report_requests(self, report: Callable[[str, bytes], None]) -> None:
        """Call `report` with the origin and the content of each request that is not for loopback."""

        def note(url: str, content: bytes = b"") -> None:
            parts = urlsplit(url)
            if parts.hostname and parts.hostname not in _LOOPBACK and parts.scheme.startswith(("http", "ws")):
                report(f"{parts.scheme}://{parts.netloc}", f"{url} {unquote(url)} ".encode() + content)

        self._context.on("request", lambda request: note(request.url, request.post_data_buffer or b""))
        self.page.on("websocket", lambda socket: note(socket.url))

    def text(self) -> str:
        with self.acting("read the page"):
            return self.page.inner_text("body")

    def screenshot(self) -> bytes:
        with self._calling("take a screenshot"):
            return self.page.screenshot()

    def storage(self) -> dict[str, str]:
        script = "({entries: Object.entries(localStorage)})"
        return dict(self.wait_until(lambda: self.page.evaluate(script), "local storage")["entries"])

    def flush_storage(self) -> None:
        """Return once the disk holds local storage as it is now. Chromium writes its changes in order."""
        stamp = secrets.token_hex(8)
        with self.acting("write to local storage"):
            self.page.evaluate("stamp => localStorage.setItem('wipecheck.flushed', stamp)", stamp)
        folder = self._profile / "Default" / "Local Storage"
        self.wait_until(lambda: scan_tree(folder, [stamp]).findings, "Chromium to write its local storage")

    def close(self) -> None:
        """Quit as a user would, so that the profile is written out. After Ctrl-C, it has to be killed."""
        if self._interrupted:
            return
        # Playwright raises a bare Exception once its driver has died.
        with waiting(), suppress(Exception):
            self._context.close()
        self._playwright.stop()

    def _glimpse(self) -> str:
        """For a message only: it is empty if the page is too busy to answer."""
        with self._noting_interrupt(), suppress(self._error):
            return self.page.inner_text("body", timeout=2000)
        return ""

    @contextmanager
    def _calling(self, aim: str) -> Iterator[None]:
        try:
            with self._noting_interrupt():
                yield
        except self._error as error:
            raise Stalled(f"Could not {aim}: {error.message.splitlines()[0]}", self._glimpse()) from None

    @contextmanager
    def _noting_interrupt(self) -> Iterator[None]:
        """Ctrl-C ends Playwright's event loop, and any later call would spin for good."""
        try:
            yield
        except KeyboardInterrupt:
            self._interrupted = True
            raise


def open_browser(run: Host) -> Browser:
    """Start Chromium on the sandbox's profile, which is scanned like any other folder. The caller closes it.

    Example: `self.browser = open_browser(self.run)`.
    """
    environment = run.sandbox.environment({})
    # Chromium puts a socket there, and a socket's path is limited to about 100 bytes.
    del environment["TMPDIR"]
    command = run.sandbox.confined([find_chromium()], environment, watched=False)
    browser = Browser(command, run.sandbox.path / "browser", environment, run.timeout)
    # Chromium's own calls to the outside are not the product's, so only the page's are watched.
    browser.report_requests(run.sandbox.confinement.record_send)
    return browser


def record_screenshot(run: Host, browser: Browser, name: str) -> None:
    """Keep a picture of the page in the run's evidence, for the report.

    Example: `record_screenshot(self.run, self.browser, "delete-dialog")`.
    """
    started = time.time()
    path = run.directory.evidence / f"{started:.3f}-{name}.png"
    path.write_bytes(browser.screenshot())
    run.record(Recording(name=name, path=f"evidence/{path.name}", started=started))


def _launcher(command: Sequence[str], folder: Path) -> Path:
    """Playwright starts a single program, and the command may have a wrapper in front."""
    folder.mkdir(parents=True, exist_ok=True)
    script = folder / "chromium.sh"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
    script.chmod(0o700)
    return script
