"""`--target dsh`: the real host and a real browser, with the delete plugin under test."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ... import (
    Answer,
    Conversation,
    Dialect,
    Kept,
    NotResumed,
    Options,
    Record,
    Session,
    Stalled,
    Target,
    Tool,
    Turn,
    UsageError,
)
from ...cases import Case
from ...tools import find_chromium
from .api import DshApi, Rejected, new_session_id
from .cases import guards
from .cases.claims import claimed_cases
from .conversation import DshConversation
from .dialog import DELETE_FRAME
from .page import DshPage
from .plugin import STANDIN, Plugin, PluginSettings, load_plugin, users_profile
from .server import DshServer
from .service import PluginService
from .stores import DSH_HOME, DshStores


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
    record_globs = (f"{DSH_HOME}/sessions/*", f"{DSH_HOME}/attachments/*")
    kept = tuple(
        Kept(
            f"browser/profile/Default/{place}",
            "Chromium saves the tab's title, which DSH sets to the open session's. No page can erase it.",
            "Chromium's session restore and history",
            # A session's first prompt is its title until the model gives it one.
            channels=("title", "prompt"),
        )
        for place in ("Sessions/*", "History*", "Top Sites*")
    )
    # The projection cache is written up to 5 s after a session's last event.
    watch_seconds = 5.5
    # A browser starting on a busy machine.
    timeout = 120.0
    slow_start = True
    renames = True
    lacks = frozenset({"replay"})
    hints = {"delete_by_id": "Users delete in the page. With routes.preview, guard.* try made-up ids."}

    service: PluginService
    server: DshServer
    api: DshApi

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.service = PluginService(self)
        self._page: DshPage | None = None
        self._token = ""
        self._workspace_id = ""
        self._settings = settings = PluginSettings()
        # `preflight` reports a plugin that is not there, and `--verify` needs none.
        with suppress(UsageError):
            self._settings = settings = self.plugin.settings
            if self.plugin.folder != STANDIN:
                # The bundled baselines are the stand-in's.
                self.baselines = Path("wipecheck-baselines").absolute()
        self.refuses_busy_delete = settings.claims("labels.stop")
        self.gives_receipts = settings.claims("routes.preview")
        self.frames = (DELETE_FRAME,) if settings.confirmation else ()

    @cached_property
    def plugin(self) -> Plugin:
        return load_plugin(self.options.plugin)

    @cached_property
    def stores(self) -> DshStores:
        return DshStores(self.run.sandbox.path)

    @property
    def page(self) -> DshPage:
        """The browser starts when it is first needed, and quits when the host stops."""
        if self._page is None:
            url, self._page = self.service.proxy.url, DshPage(self)
            try:
                self._page.load(url, self.api.log_in(self._token, url))
            except Stalled:
                self._quit_browser()
                raise
        return self._page

    def preflight(self) -> None:
        super().preflight()
        find_chromium()
        self.standin = self.plugin.folder == STANDIN

    def prepare(self) -> None:
        run = self.run
        self.server = DshServer(run, self.command, self.plugin)
        self.api = DshApi(self.server.url, run.timeout, self.server.last_lines)
        run.resources.callback(self.api.close)
        self.service.start_proxy()
        run.resources.callback(self._quit_browser)
        run.sandbox.make_repository()
        self.server.configure()
        run.note(plugin=self.plugin.name)

    def environment(self) -> dict[str, str]:
        return self.server.environment()

    def start(self) -> None:
        self._token = self.server.start()
        self.api.log_in(self._token)
        self.service.require_route()
        created = self.api.call("workspace/create", path=str(self.run.sandbox.workspace))
        self._workspace_id = created["workspace"]["workspaceId"]

    def stop(self) -> None:
        self._quit_browser()
        self.server.stop()

    def crash(self, conversation: Conversation) -> None:
        self.server.kill()
        self._quit_browser()

    def revive(self) -> None:
        self.start()

    def flush(self) -> None:
        if self._page:
            self._page.browser.flush_storage()

    def open(self, session: Session) -> Conversation:
        named = {"sessionId": self.server.own_session} if session.name == guards.HOSTS_OWN else {}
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
        if not self._settings.claims("routes.preview"):
            return super().delete_unknown()
        return self.service.post_delete(new_session_id()).answer(refusal=404)

    def user_config(self) -> list[Path]:
        return [users_profile() / "package.json", users_profile() / "cordis.patch.yml"]

    def cases(self) -> list[Case]:
        return claimed_cases(self._settings, faults=self.options.faults)

    def _quit_browser(self) -> None:
        page, self._page = self._page, None
        if page:
            page.browser.close()
