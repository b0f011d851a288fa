"""One sandbox, with its model and proxies: all that a target acts through."""

import threading
import time
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..core.background import defer
from ..core.events import Exchange, ModelRequest
from ..core.history import E, History
from ..core.manifest import CASES_FOLDER, MAIN, Role, Session, StartedProcess, control_name
from ..model.dialect import Dialect
from ..model.received import ReceivedRequest, RequestLog
from ..model.server import ScriptedModel
from ..scan import ScanFinding, ScanResult, markers_in
from .directory import CERTIFICATES
from .displays import Displays
from .guardian import TOKEN_VARIABLE
from .proxy import Proxy, ProxySettings
from .run import Run
from .sandbox import Sandbox
from .scanner import prepare_matcher, search_tree


class Host:
    """A target has it as `self.run`.

    Example: `self.run.sandbox.terminal("chat", self.command, {"URL": self.run.model.url})`.
    """

    def __init__(self, run: Run, name: str, dialect: Dialect, timeout: float, baselines: Path) -> None:
        self._run = run
        self._dialect = dialect
        self._proxies: list[Proxy] = []
        self._markers = run.markers.all
        self.name = name
        # When each of its markers was handed out, on the monotonic clock.
        self.marked_at: dict[str, float] = {}
        self.timeout = timeout
        # The folder with this target's frames.
        self.baselines = baselines
        self.directory, self.manifest, self.secrets = run.directory, run.manifest, run.secrets
        self.options, self.lock = run.manifest.options, run.lock
        # Each case that was played, with its start on the monotonic clock.
        self._steps = [(0.0, "")]
        # Closed in reverse order when the sandbox's plan ends, however it ends.
        self.resources = ExitStack()
        self.displays = Displays(self.markers_in, self.now)
        own = Path() if name == MAIN else Path(CASES_FOLDER, name)
        self._beside = run.directory.path / own
        self.sandbox = Sandbox(self, run.directory.sandbox / own, self._beside / "view")
        # A stand-in's "user configuration".
        self.decoy = self._beside / "decoy"

    @cached_property
    def unpacked(self) -> Path:
        """A folder that is never scanned, for program files that a product unpacks. Ask before it starts."""
        self.sandbox.confinement.shared.append(folder := self._beside / "unpacked")
        return folder

    @property
    def isolating(self) -> bool:
        return self._run.isolating

    @property
    def step(self) -> str:
        """The case that is being played."""
        return self._steps[-1][1]

    @step.setter
    def step(self, name: str) -> None:
        self._steps.append((time.monotonic(), name))

    def step_at(self, moment: float) -> str:
        """The case that was being played then, or had last been."""
        return next((name for start, name in reversed(self._steps) if name and start <= moment), "")

    @cached_property
    def model(self) -> ScriptedModel:
        model = ScriptedModel(self._dialect)
        log = RequestLog(
            self.record, self.secrets.redact, self.history().all(ModelRequest, sandbox=self.name)
        )
        model.listeners.append(partial(self._record_model_request, log))
        model.traced = self._traced_markers
        model.start()
        self.resources.callback(model.stop)
        return model

    def proxy(self, upstream: str, settings: ProxySettings, *, keep_host: bool = False) -> Proxy:
        """Put mitmdump in front of a service. Each exchange is recorded when it ends."""
        proxy = Proxy(
            upstream,
            settings,
            folder=self.directory.path / f"{CERTIFICATES}{self.name}{len(self._proxies)}",
            environment={TOKEN_VARIABLE: self.manifest.run_token},
            keep_host=keep_host,
            markers=sorted(self._markers),
        )
        self.resources.callback(proxy.stop)
        proxy.listeners.append(self._record_exchange)
        self._proxies.append(proxy)
        return proxy

    @property
    def sessions(self) -> list[Session]:
        """Those of this sandbox that have an id."""
        return [session for session in self.manifest.identified() if session.sandbox == self.name]

    @property
    def control(self) -> Session:
        """The session that every sandbox begins with, and that must come through whole."""
        return self.manifest.session(control_name(self.name))

    def new_session(
        self, role: Role, name: str, *, parent: Session | None = None, check: str = ""
    ) -> Session:
        """A name that is taken gets a number."""
        with self.lock:
            taken = {session.name for session in self.manifest.sessions}
            candidates = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
            unique = next(candidate for candidate in candidates if candidate not in taken)
            session = Session(role=role, name=unique, sandbox=self.name, check=check)
            if parent:
                session.parent, session.check = parent.name, parent.check
            self.manifest.sessions.append(session)
        self.save()
        return session

    def mark(self, session: Session, channel: str) -> str:
        """A fresh marker for one channel of one session."""
        assert channel not in session.markers, f"{session.name} has a {channel} marker already"
        with self.lock:
            session.markers[channel] = self._run.markers.take()
        self.marked_at[session.markers[channel]] = time.monotonic()
        self.save()
        if session.markers[channel] not in self._markers:
            self._markers = self._run.markers.all
            for proxy in self._proxies:
                proxy.configure(markers=sorted(self._markers))
        return session.markers[channel]

    def markers_in(self, data: bytes) -> set[str]:
        """The run's markers in these bytes, in any form that a scan would find."""
        return markers_in(data, planted=self._run.markers.all)

    def search(self, also: frozenset[str] = frozenset()) -> ScanResult:
        """Search this sandbox for the run's markers, and `also` for exactly these texts."""
        others = [self.sandbox.path / CASES_FOLDER] if self.name == MAIN else []
        return search_tree(self.sandbox.path, also, self._run.markers.all, skip=others)

    def prepare_search(self, also: frozenset[str] = frozenset()) -> None:
        """Compile the matchers for a later `search` and `markers_in`, while there is nothing else to do."""
        prepare_matcher(also, self._run.markers.all)
        threading.Thread(target=self.markers_in, args=[b""]).start()

    def use_idle_time(self) -> None:
        while self._run.idle_work:
            threading.Thread(target=self._run.idle_work.pop()).start()

    def strays(self) -> list[ScanFinding]:
        """This sandbox's text on the real disk, where the product has no view of its own."""
        return list(self.sandbox.confinement.strays(self._run.markers.all))

    def record(self, event: E) -> E:
        event.sandbox, event.step = self.name, self.step
        self._run.recorder.record(event)
        return event

    def now(self) -> int:
        """The last line of the history."""
        return len(self._run.recorder.entries)

    def history(self) -> History:
        return self._run.history()

    def save(self) -> None:
        """Call it as soon as an identity is known, so that a killed run can still be cleaned up."""
        self._run.save()

    def note(self, **facts: Any) -> None:
        """Add top-level fields to `facts.json`. They tell of the main story, so other sandboxes add none."""
        with self.lock:
            for name, value in facts.items() if self.name == MAIN else ():
                setattr(self.manifest, name, value)
        self.save()

    def noted(self, name: str) -> Any:
        """What `note` saved under this name, also in an earlier process; or None."""
        return getattr(self.manifest, name, None) if self.name == MAIN else None

    def remember(self, process: StartedProcess) -> None:
        with self.lock:
            self.manifest.processes.append(process)
        self.save()

    def tell(self, progress: str) -> None:
        self._run.tell(progress)

    def _traced_markers(self, body: str) -> list[str]:
        """Not those of a session that may have to be kept, where a copy would hide the loss of its text."""
        carried, control = self.markers_in(body.encode()), control_name(self.name)
        sessions = (s for s in self.manifest.sessions if control not in (s.name, s.parent))
        doomed = (session for session in sessions if not (session.check or session.role == "fork"))
        return [
            marker for session in doomed for marker in list(session.markers.values()) if marker in carried
        ]

    def _record_model_request(self, log: RequestLog, request: ReceivedRequest) -> None:
        try:
            log.add(request, {marker for part in request.searchable() for marker in self.markers_in(part)})
        except Exception as error:
            # The server would swallow it, and a request that is not in the history could hide a leak.
            defer(error)

    def _record_exchange(self, exchange: Exchange) -> None:
        # Each notice is a shallow copy of one exchange, so they all share this mapping.
        for marker in (*exchange.request_markers, *exchange.reply_markers):
            exchange.first_seen.setdefault(marker, self.now())
        if exchange.ended:
            self.record(exchange)
