"""One run's shared state: what scenarios and targets act through."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..background import defer
from ..drive.proxy import Proxy, ProxySettings
from ..errors import Stalled, Unsupported
from ..evidence.log import Evidence, Recorder, Seen, read_events
from ..evidence.observations import Exchange, ModelRequest, StepEnded
from ..model.received import ReceivedRequest, RequestLog
from ..model.server import ScriptedModel
from ..output import echo, echo_json
from ..report.text import log_lines
from ..scan import markers_in
from .directory import RunDirectory
from .guardian import TOKEN_VARIABLE
from .manifest import Manifest, Role, Session, new_marker
from .sandbox import Sandbox
from .secrets import Secrets

if TYPE_CHECKING:
    from ..targets.base import Conversation, Target


class Run:
    def __init__(
        self, directory: RunDirectory, manifest: Manifest, target: "Target", *, verifying: bool = False
    ) -> None:
        self.directory = directory
        self.manifest = manifest
        self.options = manifest.options
        self.target = target
        self.verifying = verifying
        self.timeout = self.options.timeout or target.timeout
        self.secrets = Secrets()
        self.sandbox = Sandbox(self)
        # Closed in reverse order when the run ends, however it ends.
        self.resources = ExitStack()
        # The conversations that are open now, by session name.
        self.conversations: dict[str, Conversation] = {}
        log = None if verifying else directory.events
        self._recorder = Recorder(log, self.secrets.redact, read_events(directory.events))
        self._proxies: list[Proxy] = []
        self._saving = threading.Lock()
        target.run = self

    @cached_property
    def model(self) -> ScriptedModel:
        model = ScriptedModel(self.target.dialect)
        log = RequestLog(self.record, self.secrets.redact, self.evidence().all(ModelRequest))
        model.listeners.append(partial(self._record_model_request, log))
        model.start()
        self.resources.callback(model.stop)
        return model

    def proxy(self, upstream: str, settings: ProxySettings, *, keep_host: bool = False) -> Proxy:
        """Put mitmdump in front of a service. Each exchange becomes evidence when it ends."""
        proxy = Proxy(
            upstream,
            settings,
            folder=self.directory.path / f"proxy-certificates-{len(self._proxies)}",
            environment={TOKEN_VARIABLE: self.manifest.run_token},
            keep_host=keep_host,
        )
        self.resources.callback(proxy.stop)
        proxy.listeners.append(self._record_exchange)
        proxy.configure(markers=self.manifest.markers())
        self._proxies.append(proxy)
        return proxy

    def record(self, observation: Seen) -> Seen:
        return self._recorder.record(observation)

    def evidence(self) -> Evidence:
        return Evidence(self.manifest, list(self._recorder.events), verifying=self.verifying)

    def save(self) -> None:
        """Call it as soon as an identity is known, so that a killed run can still be cleaned up."""
        with self._saving:
            if not self.verifying:
                self.directory.save_manifest(self.manifest)

    def note(self, **facts: Any) -> None:
        """Add top-level fields to `facts.json`."""
        with self._saving:
            for name, value in facts.items():
                setattr(self.manifest, name, value)
        self.save()

    def new_session(self, role: Role, name: str, *, parent: Session | None = None) -> Session:
        taken = {session.name for session in self.manifest.sessions}
        candidates = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
        unique = next(candidate for candidate in candidates if candidate not in taken)
        session = Session(role=role, name=unique, parent=parent.name if parent else None)
        self.manifest.sessions.append(session)
        self.save()
        return session

    def mark(self, session: Session, channel: str) -> str:
        """A fresh marker for one channel of one session."""
        assert channel not in session.markers, f"{session.name} has a {channel} marker already"
        with self._saving:
            session.markers[channel] = new_marker()
        self.save()
        for proxy in self._proxies:
            proxy.configure(markers=self.manifest.markers())
        return session.markers[channel]

    def announce(self) -> None:
        """The first line of standard output, which names the target and says if it is a stand-in."""
        self.save()
        echo(self.manifest.target.title)
        self.tell(f"Run directory: {self.directory.path}")

    def stage(self, name: str, **details: Any) -> None:
        """A line for scripts, on standard output."""
        echo_json({"stage": name, **details})

    def tell(self, progress: str) -> None:
        echo(*log_lines(self.secrets.redact(progress)), err=True)

    @contextmanager
    def step(self, name: str, checks: Sequence[str] = ()) -> Iterator[None]:
        """A stall makes the named checks unknown, and the run goes on. With none named, it ends the run.

        `Unsupported` skips the named checks instead.
        """
        self.tell(f"· {name}")
        outer, self._recorder.step = self._recorder.step, name
        ended, started = (
            StepEnded(name=name, seconds=0, outcome="stalled", checks=list(checks)),
            time.monotonic(),
        )
        try:
            yield
            ended.outcome = "done"
        except Unsupported as lack:
            ended.outcome, ended.reason = "unsupported", str(lack)
        except Stalled as stall:
            ended.reason, ended.screen = stall.reason, stall.screen
            if not checks:
                raise
            self.tell(f"  {stall}")
        finally:
            ended.seconds = round(time.monotonic() - started, 3)
            self.record(ended)
            self._recorder.step = outer

    def _record_model_request(self, log: RequestLog, request: ReceivedRequest) -> None:
        try:
            markers = self.manifest.markers()
            parts = request.searchable() if markers else set()
            log.add(request, {marker for part in parts for marker in markers_in(part, markers)})
        except Exception as error:
            # The server would swallow it, and a request that is not in the evidence could hide a leak.
            defer(error)

    def _record_exchange(self, exchange: Exchange) -> None:
        if exchange.ended:
            self.record(exchange)
