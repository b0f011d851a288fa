"""How to configure, start and reach Mind."""

import json
import os
import secrets
import site
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from ... import (
    Answer,
    Conversation,
    NotResumed,
    Options,
    ProxySettings,
    Record,
    Session,
    Stalled,
    Target,
    Turn,
    UsageError,
)
from ...cases import Case
from ...tools import Finished, Terminal, grace_period, poll, squeezed, version_in
from . import cleanup, config, facts, probes, standin, tombstones
from .api import Api
from .conversation import MindConversation
from .exit_summary.cases import exit_summary_cases
from .faults.cases import fault_cases
from .faults.operator import operator_cases, refuse_wrong_operator
from .identities import note_identities
from .menu import FRAMES
from .protocol import BLOCKED, BORROWED_HEADERS, DELETE_ROUTE, DIALECT, RECORDED_FIELDS, UNAVAILABLE
from .service import MindService
from .stores import STATE, SUGGESTED_QUERIES, Stores

# The footer clips a long name. This much of it fits the narrowest terminal that a run uses.
_SHOWN_OF_MODEL = 24
_WITH_ANY_MODEL = frozenset({"tool", "spill", "removed_file", "draft"})


class Mind(Target):
    service: MindService
    _version: Finished

    name = "mind"
    install = (
        'nothing for the stand-in; for the real one, --entrypoint ".venv/bin/python mind.py" in its checkout'
    )
    accepts = frozenset({"service", "route", "exit_summary", "operator"})
    dialect = DIALECT
    subagent_depth = 1
    forks = "independent"
    refuses_busy_delete = True
    frames = FRAMES
    lacks = frozenset({"delete_by_id"})
    record_globs = (f"{STATE}/sessions/*", f"{STATE}/helix/*")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.standin = self.scripted = bundled = not options.entrypoint
        self.offline = self.parallel = bundled and not options.service
        # The stand-in's service makes the title inside the turn.
        self.lacks |= {"late_reply"} if bundled else set()
        self.channels = _WITH_ANY_MODEL | (
            {"reasoning", "title", "arguments", "attachment"} if bundled else set()
        )
        self.watch_seconds, self.timeout, self.settle_seconds = (
            (2.0, 30.0, 0.02) if bundled else (5.0, 150.0, 0.5)
        )
        self.service = MindService()
        self.placeholder = f"placeholder-{secrets.token_hex(16)}"
        self._fake_key = f"fake-key-{secrets.token_hex(16)}"
        self._own_service: standin.StandinService | None = None
        self._preloaded: dict[str, Terminal] = {}
        # The newest client of each session, by its name.
        self.clients: dict[str, Terminal] = {}

    @property
    def command(self) -> list[str]:
        return self.options.entrypoint or standin.CLIENT

    @cached_property
    def stores(self) -> Stores:
        return Stores(self.run.sandbox.path)

    @cached_property
    def user(self) -> config.MindConfig:
        user = config.read_user_config(
            standin.write_decoy(self.run, self._fake_key) if self.scripted else config.user_config_path()
        )
        if self.options.route:
            user.provider["route"] = self.options.route
        return user

    def preflight(self) -> None:
        refuse_wrong_operator(self.options)
        routes = config.ROUTES[:2] if self.scripted else config.ROUTES
        if self.options.route not in (None, *routes):
            raise UsageError(
                f"There is no route {self.options.route} here. Choose from: {', '.join(routes)}."
            )
        if self.options.service is not None and not config.service_address(self.options.service):
            raise UsageError(
                f"--service {self.options.service} is not of the form http(s)://host[:port][/path]."
            )
        if not self.scripted and not (self.user.service or self.options.service):
            raise UsageError(
                f"{config.user_config_path()} has no valid service.domain. Name one with --service."
            )
        if not self.scripted and (primary := self.user.primary)["route"] not in self.user.routes:
            raise UsageError(
                f"Mind refuses the route {primary['route']} for the kind {primary['provider']}. "
                f"Choose {' or '.join(self.user.routes)}, with --route or in {config.user_config_path()}."
            )

    def environment(self) -> dict[str, str]:
        # The interpreter has to find the packages that it found in the user's own home.
        search = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
        search += ["."] if "-m" in self.options.entrypoint else []
        return {
            "MIND_HOME": str(self.run.sandbox.home / "mind-config"),
            "MIND_STATE_HOME": str(self.stores.state),
            "MIND_NO_UPDATE_CHECK": "1",
            "COLORTERM": "truecolor",
            "TERM_PROGRAM": "WezTerm",
            "NO_PROXY": "127.0.0.1",
            "PYTHONUTF8": "1",
            "PYTHONUSERBASE": site.getuserbase(),
            "PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in search),
            **standin.settings(self.run),
        }

    def prepare(self) -> None:
        run, service = self.run, self.service
        # The decoy needs the model, which is slow to load, so it comes once the proxy is starting.
        key = self._fake_key if self.scripted else self.user.key
        run.secrets.add(key, "the provider key")
        if self.offline:
            self._own_service = standin.StandinService(run, self.environment())
        # A cleanup goes back to the run's service, whatever the configuration says by then.
        earlier = run.noted("service")
        url = self._own_service.url if self._own_service else earlier or self._configured_service()
        swaps = {self.placeholder: key} if key else {}
        service.run, service.api = run, Api(run, url, partial(cleanup.fetch_token, self))
        service.proxy = run.proxy(url, ProxySettings(DELETE_ROUTE, RECORDED_FIELDS, BORROWED_HEADERS, swaps))
        user = self.user
        # These two start while the proxy does. Only the main sandbox is asked for the version.
        version = None if run.name else run.sandbox.spawn([*self.command, "--version"], self.environment())
        self.start()
        described = service.api.describe()
        service.proxy.header_listeners.append(service.api.borrow)
        service.proxy.listeners.append(partial(note_identities, run))
        run.manifest.remote = True
        if not earlier:
            run.note(service=url, **described, **facts.about_the_client(self))
        if version:
            self._version = version.wait_exit()
        isolated = config.isolated_config(
            user, placeholder=self.placeholder, proxy=service.proxy.url, workspace=run.sandbox.workspace
        )
        run.sandbox.write(Path(self.environment()["MIND_HOME"], "config.toml"), isolated)

    def version(self) -> str:
        self.standin |= "stand-in" in self._version.output
        return version_in(self._version)

    def start(self) -> None:
        if self._own_service:
            self._own_service.start()

    def stop(self) -> None:
        if self._own_service:
            self._own_service.stop()

    def _start_client(
        self, name: str, arguments: Sequence[str], columns: int = 100, extra: Mapping[str, str] = {}
    ) -> Terminal:
        command, environment = [*self.command, *arguments], {**self.environment(), **extra}
        self.clients[name] = self.run.sandbox.terminal(name, command, environment, rows=32, columns=columns)
        return self.clients[name]

    def _await_screen(self, terminal: Terminal) -> None:
        """Wait for its main screen, or for its refusal of a session."""
        model = self.user.primary["model"]
        try:
            terminal.wait(
                lambda: (
                    _refused(terminal) or (terminal.shows(model[:_SHOWN_OF_MODEL]) and terminal.takes_keys)
                ),
                f"Mind to be ready, with its model {model} on the screen",
            )
        except Stalled:
            terminal.kill()
            raise

    def open(self, session: Session, **environment: str) -> MindConversation:
        terminal = self._start_client(session.name, [], extra=environment)
        self._await_screen(terminal)
        terminal.settle(self.settle_seconds)
        return MindConversation(self, session, terminal)

    def open_impatient(self, session: Session) -> MindConversation:
        return self.open(session, MIND_STANDIN_LOCK_TIMEOUT="1")

    def is_open(self, session: Session) -> bool:
        return session.name in self.clients and self.clients[session.name].alive

    def preload(self, sessions: Sequence[Session]) -> None:
        """Every resume begins with an intro, so they may as well play side by side."""
        for session in sessions:
            if not self.stores.is_archived(session):
                self._preloaded[session.id] = self._start_client(session.name, ["resume", session.id])

    def resume(
        self, session: Session, *, columns: int = 100, extra: Mapping[str, str] = {}
    ) -> MindConversation:
        """Mind draws its main screen before it looks the session up, so that screen decides nothing."""
        # Mind refuses an archived session in the same words as a deleted one.
        if self.stores.is_archived(session):
            done = self.run.sandbox.execute([*self.command, "unarchive", session.id], self.environment())
            if self.stores.is_archived(session):
                raise Stalled(f"The {session.name} session is archived, and stayed so.", done.output)
        preloaded = self._preloaded.pop(session.id, None)
        terminal = preloaded or self._start_client(session.name, ["resume", session.id], columns, extra)
        self._await_screen(terminal)
        conversation = MindConversation(self, session, terminal)
        # What the session said before it was forked is marked as the fork's.
        forks = [other for other in self.run.manifest.sessions if other.source == session.name]
        earlier = [marker for each in (session, *forks) for marker in each.markers.values()]

        def decided() -> bool:
            shown = squeezed(terminal.text)
            return not terminal.alive or any(text in shown for text in (*earlier, squeezed(BLOCKED)))

        try:
            if not poll(decided, grace_period(self.run.timeout)):
                # No refusal and no text, long after the intro: if it takes input, it has opened empty.
                conversation.draft("anyone there")
            if _refused(terminal):
                if session.name == "root":
                    self.run.note(deleted_resume_exit_code=terminal.exit_status)
                raise NotResumed(UNAVAILABLE)
            terminal.wait(lambda: terminal.alive, "the session's earlier text, or its refusal")
        except Stalled:
            terminal.kill()
            raise
        terminal.settle(self.settle_seconds)
        return conversation

    def identify(self, child: Session, turn: Turn) -> None:
        """The proxy has done so already, if the model started the child at all."""
        self.service.proxy.current()

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        return self.stores.records(sessions)

    def delete_unknown(self) -> Answer:
        return self.service.delete_unknown()

    def pending_request(self, session: Session) -> str:
        sql = "SELECT request_id, plan FROM session_deletions WHERE NOT completed"
        plans = self.stores.query("history.db", sql)
        return next((str(id) for id, plan in plans if json.loads(plan)["root"]["sid"] == session.id), "")

    def deliver(self, session: Session) -> None:
        if any(turn.state != "absent" for turn in self.service.turn_states([session])):
            self.service.deliver(session, self.pending_request(session))

    def recover(self, conversation: Conversation, request_id: str) -> Answer:
        assert isinstance(conversation, MindConversation)
        return conversation.recover(request_id)

    def user_config(self) -> list[Path]:
        return [self.run.decoy if self.scripted else config.user_config_path()]

    def inspection_query(self, database: Path) -> str:
        return SUGGESTED_QUERIES.get(database.name) or super().inspection_query(database)

    def cases(self) -> list[Case]:
        cases = [*facts.CASES, tombstones.CASE, *probes.CASES]
        cases += exit_summary_cases() if self.options.exit_summary else []
        cases += [*fault_cases(), *operator_cases()] if self.options.faults else []
        return cases

    def delete_remote_sessions(self, *, interrupt_turns: bool) -> None:
        self.prepare()
        cleanup.delete_sessions(self, interrupt_turns=interrupt_turns)

    def _configured_service(self) -> str:
        address = config.service_address(self.options.service) or self.user.service
        assert address, "preflight requires one"
        return address


def _refused(terminal: Terminal) -> bool:
    return terminal.exit_status == 1 and UNAVAILABLE in terminal.text
