"""A `mitmdump` in front of one service, and the exchanges that it reports."""

import json
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from ..core.errors import Stalled
from ..core.events import Exchange
from ..core.injection import Injection, ProxyFault
from ..core.manifest import Session
from .guardian import end
from .servers import connect

_ANSWER_TIMEOUT = 120


@dataclass(frozen=True)
class ProxySettings:
    # Matches the whole path of a delete.
    delete_route: str
    # The query and JSON fields that evidence keeps, as dotted paths. Name only ids and statuses.
    fields: Sequence[str] = ()
    # Request headers that the harness borrows for its own requests. They stay in memory.
    headers: Sequence[str] = ()
    # Placeholders in request bodies, and the keys that replace them.
    swaps: Mapping[str, str] = field(default_factory=dict)
    # The client is a browser, which needs a request or a reply to be lost in another way.
    for_browser: bool = False


class Proxy:
    """It starts in the background. The first use of `url` waits for it."""

    def __init__(
        self,
        upstream: str,
        settings: ProxySettings,
        *,
        folder: Path,
        environment: Mapping[str, str],
        keep_host: bool = False,
        markers: Sequence[str] = (),
    ) -> None:
        self.exchanges: list[Exchange] = []
        # Called from the reading thread, when a request arrives and whenever its reply advances.
        self.listeners: list[Callable[[Exchange], None]] = []
        self.header_listeners: list[Callable[[dict[str, str]], None]] = []
        self._open: dict[str, Exchange] = {}
        self._injections: list[Injection] = []
        self._answers: queue.Queue[dict[str, Any]] = queue.Queue()
        self._complaints: list[str] = []
        # mitmdump takes no path in an address, so the addon puts it in front of each request's.
        address = urlsplit(upstream)
        self._unsent: dict[str, Any] = {**asdict(settings), "markers": markers}
        self._unsent["prefix"] = address.path.rstrip("/")
        self._url = ""
        self._started: list[psutil.Process] = []
        options = {
            "confdir": str(folder),
            "connection_strategy": "lazy",
            "keep_host_header": str(keep_host).lower(),
            "termlog_verbosity": "error",
            "flow_detail": "0",
            # It listens for plain HTTP, so its certificate's key is never used. A small one is quick to make.
            "key_size": "1024",
        }
        arguments = ["--mode", f"reverse:{address.scheme}://{address.netloc}"]
        arguments += ["--listen-host", "127.0.0.1", "--listen-port", "0"]
        arguments += ["--scripts", str(files("wipecheck.proxy") / "addon.py")]
        arguments += [word for name, value in options.items() for word in ("--set", f"{name}={value}")]
        to_it, from_it = connect("wipecheck.proxy.launcher", environment)
        self._input = os.fdopen(to_it, "w", encoding="utf-8")
        self._output = os.fdopen(from_it, encoding="utf-8", errors="replace")
        self._folder = folder
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self._send({"arguments": arguments, "markers": markers})

    @property
    def url(self) -> str:
        if not self._url:
            ready = self._answer()
            self._url = f"http://127.0.0.1:{ready['port']}"
            with suppress(psutil.Error):
                self._started.append(psutil.Process(ready["pid"]))
            self.configure(**self._unsent)
            self._remove_certificates()
        return self._url

    def configure(self, **settings: Any) -> None:
        """Change the addon's settings. On return, all that it reported earlier has been read."""
        if not self._url:
            self._unsent.update(settings)
            return
        self._send(settings)
        self._answer()

    def current(self) -> list[Exchange]:
        """Every exchange so far, with none still on its way from the addon."""
        self.configure()
        return list(self.exchanges)

    @contextmanager
    def inject(self, fault: ProxyFault, session: Session) -> Iterator[Injection]:
        """Strike the next delete that names this session, once. What is still held at the end is dropped."""
        if not session.ids:
            raise Stalled(f"The {session.name} session has no id, so no fault can be confined to it.")
        number = len(self._injections)

        def disarm(forward: bool) -> None:
            self.configure(disarm={"number": number, "forward": forward})

        self._injections.append(injection := Injection(fault, release=lambda: disarm(True)))
        _ = self.url
        self.configure(arm={"number": number, "session_id": session.id, "fault": asdict(fault)})
        try:
            yield injection
        finally:
            disarm(False)

    def stop(self) -> None:
        end(self._started)
        # One that is still starting ends when it finds its input closed.
        with suppress(BrokenPipeError):
            self._input.close()
        self._reader.join(_ANSWER_TIMEOUT)
        self._remove_certificates()
        for flow in list(self._open):
            self._advance({"flow": flow, "ended": True})

    def _remove_certificates(self) -> None:
        """mitmproxy writes a private key at start, even for plain HTTP."""
        if self._folder.exists():
            for file in self._folder.iterdir():
                file.unlink()
            self._folder.rmdir()

    def _send(self, message: dict[str, Any]) -> None:
        try:
            print(json.dumps(message), file=self._input, flush=True)
        except BrokenPipeError:
            raise self._stopped() from None

    def _answer(self) -> dict[str, Any]:
        try:
            answer = self._answers.get(timeout=_ANSWER_TIMEOUT)
        except queue.Empty:
            raise self._stopped() from None
        if not answer:
            self._answers.put(answer)
            raise self._stopped()
        return answer

    def _stopped(self) -> Stalled:
        return Stalled("The proxy (mitmdump) stopped answering.", "".join(self._complaints[-20:]))

    def _read(self) -> None:
        try:
            for line in self._output:
                if line.startswith('{"event": ') and line.endswith("\n"):
                    self._take(json.loads(line))
                else:
                    self._complaints.append(line)
        finally:
            self._output.close()
            self._answers.put({})

    def _take(self, message: dict[str, Any]) -> None:
        event = message.pop("event")
        if event == "request":
            headers = message.pop("headers")
            for listener in self.header_listeners:
                listener(headers)
            exchange = self._open[message["flow"]] = Exchange(sender="target", at=time.time(), **message)
            self._notify(exchange)
            self.exchanges.append(exchange)
        elif event == "reply":
            self._advance(message)
        elif event == "fired":
            injection, exchange = self._injections[message["number"]], self._open[message["flow"]]
            exchange.injected = injection.fault.name
            injection.service_status, injection.exchange = message["service_status"], exchange
        else:
            self._answers.put({"event": event, **message})

    def _advance(self, message: dict[str, Any]) -> None:
        flow = message.pop("flow")
        if (exchange := self._open.get(flow)) is None:
            return
        ended = message.pop("ended", False)
        for name, value in message.items():
            setattr(exchange, name, value)
        # Listeners get a copy first, so that whoever waits for the end finds their work done.
        self._notify(exchange.model_copy(update={"ended": ended}))
        if ended:
            exchange.ended = True
            del self._open[flow]

    def _notify(self, exchange: Exchange) -> None:
        for listener in self.listeners:
            listener(exchange)
