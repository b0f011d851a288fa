"""`--target dsh`: the real host and a real browser, with the delete plugin under test."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ...core.case import Case
from ...core.errors import NotResumed, Stalled
from ...core.events import Answer, Record
from ...core.manifest import Session
from ...core.options import Options
from ...drivers.base import Conversation, Target
from ...host.browser import find_chromium
from ...model.dialect import Dialect, Tool
from ...model.script import Turn
from ..fault_support import FaultSupport
from .api import Api, Rejected
from .cases import ghosts, guards, partial, sidebar, stop, traces
from .conversation import DshConversation
from .dialog import DELETE_FRAME
from .host import Host
from .page import Page
from .plugin import STANDIN, Plugin, load_plugin, users_profile
from .service import PluginService, answer_to, proxy_settings
from .stores import DSH_HOME, Stores


class DshFaults(FaultSupport):
    target: "Dsh"

    def crash(self, conversation: Conversation) -> None:
        self.target.host.kill()
        self.target.stop()
        self.target.start()


class Dsh(Target):
    name = "dsh"
    executable = "dsh"
    tested_version = "0.2.1-rc.2"
    install = "pip install deepseek-harness-runtime-bin==0.2.1rc2"
    state_variable = "DSH_HOME"
    standin_part = "delete plugin"
    accepts = frozenset({"plugin"})

    dialect = Dialect(
        shell=Tool("bash", {"command": "{command}", "description": "Run a command"}),
        spawn=Tool("subagent", {"prompt": "{prompt}", "description": "Help out"}),
    )
    channels = frozenset(
        {"reasoning", "title", "arguments", "tool", "spill", "attachment", "draft", "removed_file"}
    )
    subagent_depth = 2
    forks = "independent"
    refuses_busy_delete = True
    frames = (DELETE_FRAME,)
    record_globs = (f"{DSH_HOME}/sessions/*", f"{DSH_HOME}/attachments/*")
    # The projection cache is written up to 5 s after a session's last event.
    watch_seconds = 5.5
    # A browser starting on a busy machine.
    timeout = 120.0

    service: PluginService
    host: Host
    api: Api

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.service = PluginService()
        self._page: Page | None = None
        self._token = ""
        self._workspace_id = ""

    @cached_property
    def plugin(self) -> Plugin:
        return load_plugin(self.options.plugin)

    @cached_property
    def stores(self) -> Stores:
        return Stores(self.run.sandbox.path)

    @cached_property
    def faults(self) -> FaultSupport:
        return DshFaults(self)

    @property
    def page(self) -> Page:
        """The browser starts when it is first needed, and quits when the host stops."""
        if self._page is None:
            url = self.service.proxy.url
            self._page = Page(self.run, url, self.api.log_in(self._token, url))
            try:
                self._page.load()
            except Stalled:
                self._quit_browser()
                raise
        return self._page

    def preflight(self) -> None:
        super().preflight()
        find_chromium()
        self.standin = self.plugin.folder == STANDIN
        if not self.standin:
            # The bundled baselines are the stand-in's.
            self.baselines = Path("wipecheck-baselines").absolute()

    def prepare(self) -> None:
        run, service = self.run, self.service
        self.host = Host(run, self.command, self.plugin)
        self.api = Api(self.host.url, run.timeout, self.host.last_lines)
        run.resources.callback(self.api.close)
        service.run, service.api, service.settings = run, self.api, self.plugin.settings
        service.proxy = run.proxy(self.host.url, proxy_settings(self.plugin.settings), keep_host=True)
        run.resources.callback(self._quit_browser)
        run.sandbox.make_repository()
        self.host.configure()
        run.note(plugin=self.plugin.name)

    def environment(self) -> dict[str, str]:
        return self.host.environment()

    def start(self) -> None:
        self._token = self.host.start()
        self.api.log_in(self._token)
        created = self.api.call("workspace/create", path=str(self.run.sandbox.workspace))
        self._workspace_id = created["workspace"]["workspaceId"]

    def stop(self) -> None:
        self._quit_browser()
        self.host.stop()

    def flush(self) -> None:
        if self._page:
            self._page.browser.flush_storage()

    def open(self, session: Session) -> Conversation:
        """A session that has an id already is made under that id."""
        named = {"sessionId": session.id} if session.ids else {}
        session.ids = [self.api.call("session/create", workspaceId=self._workspace_id, **named)["sessionId"]]
        self.run.save()
        return DshConversation(self, session)

    def resume(self, session: Session) -> Conversation:
        try:
            self.api.transcript(session.id)
        except Rejected as rejection:
            if rejection.code == "session/not-found":
                raise NotResumed(str(rejection.code)) from None
            raise
        return DshConversation(self, session)

    def identify(self, child: Session, turn: Turn) -> None:
        if not (requests := self.run.model.requests_for(turn)):
            raise Stalled(f"The {child.name} session never called the model.")
        child.ids = [requests[0].headers["x-deepseek-harness-session-id"]]

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        return self.stores.records(sessions)

    def listing(self) -> str:
        return "\n".join(self.api.sessions())

    def delete_unknown(self) -> Answer:
        return answer_to(self.service.post_delete(f"session-{uuid.uuid4()}"), refusal=404)

    def user_config(self) -> list[Path]:
        return [users_profile() / "package.json", users_profile() / "cordis.patch.yml"]

    def cases(self) -> list[Case]:
        return [
            case for part in (guards, traces, stop, sidebar, partial, ghosts) for case in part.cases(self)
        ]

    def _quit_browser(self) -> None:
        page, self._page = self._page, None
        if page:
            page.browser.close()
