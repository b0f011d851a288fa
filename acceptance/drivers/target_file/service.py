"""A declared service: started or reached, with the proxy in front of it."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import httpx

from ...core.errors import NotDescribed, Stalled, UsageError
from ...core.events import DeleteCall, Receipt, TurnState
from ...core.manifest import SERVICE_FOLDER, Session
from ...host.entrypoint import find_program
from ...host.process import Process, free_port
from ...host.proxy import Proxy, ProxySettings
from ...host.waiting import wait_until, waiting
from ...model.dialect import fill
from ..base import Service, version_in
from .http_actions import ABSENT, HttpActions, with_values
from .program import command_words
from .schema import ServiceTable

if TYPE_CHECKING:
    from .target import TargetFile


class TargetFileService(Service):
    # Set by `prepare`.
    proxy: Proxy

    def __init__(self, target: "TargetFile", declared: ServiceTable) -> None:
        self._target = target
        self.declared = declared
        self._method, path = declared.delete.split()
        self._route = re.escape(path.partition("?")[0]).replace(re.escape("{id}"), "([^/]+)")
        self._fields = [*declared.ids, *re.findall(r"[?&]([^=&]+)=\{id\}", path)]
        self.headers: dict[str, str] = {}
        self._process: Process | None = None
        self._port = 0
        # The ids in wipecheck's own deletes, by their position among all.
        self._own: dict[int, str] = {}
        self.actions = HttpActions(target, self)
        self.url = (target.options.service or declared.url or "").rstrip("/")
        self.is_remote = bool(self.url)

    @property
    def holds_the_sessions(self) -> bool:
        """Then it is the product, and the file's `command` is only a way to talk to it."""
        records = self._target.declared.sessions.records
        return bool(records) and all(glob.startswith(f"{SERVICE_FOLDER}/") for glob in records)

    def preflight(self) -> None:
        options = self._target.options
        self.actions.preflight()
        if self.holds_the_sessions and (options.crashes or options.upgrade_from):
            raise UsageError("--crashes and --upgrade-from do not reach sessions that only a service stores.")
        if not self.is_remote and not find_program(program := self._command()[0]):
            raise UsageError(f"service.command starts with {program}, which is not on PATH. Install it.")

    def version(self) -> str | None:
        """The product's, where the file's `command` cannot tell that."""
        target, shared = self._target, self._subcommand() is not None
        if not self.declared.version or (shared and target.options.entrypoint):
            return "unknown" if self.holds_the_sessions and not shared else None
        command = fill(command_words(self.declared.version, target.folder), target.program.places)
        with suppress(Stalled):
            return version_in(target.run.sandbox.execute(command, target.environment()))
        return "unknown"

    def _subcommand(self) -> list[str] | None:
        """What `service.command` adds to the file's `command`, if that one program stores the sessions."""
        own, front = (
            command_words(t.command or "", self._target.folder)
            for t in (self.declared, self._target.declared)
        )
        return own[len(front) :] if self.holds_the_sessions and own[: len(front)] == front else None

    def _command(self) -> list[str]:
        """With --entrypoint, the release that is named in the report has to be the one that deletes."""
        if (subcommand := self._subcommand()) is not None:
            return [*self._target.command, *subcommand]
        return command_words(self.declared.command or "", self._target.folder)

    def prepare(self) -> None:
        run = self._target.run
        if not self.is_remote:
            self._port = free_port()
            self.url = f"http://127.0.0.1:{self._port}"
        run.manifest.remote = self.is_remote
        # A cleanup goes back to the run's service, whatever the file says by then.
        self.url = run.noted("service") or self.url
        run.note(service=self.url)
        self.proxy = run.proxy(self.url, ProxySettings(self._route, self._fields, self.declared.headers))
        self.proxy.header_listeners.append(self._borrow)

    def start(self) -> None:
        if self.is_remote:
            return
        target, sandbox = self._target, self._target.run.sandbox
        (store := sandbox.inside(sandbox.path / SERVICE_FOLDER)).mkdir(exist_ok=True)
        values = target.program.places | {"port": str(self._port), "store": str(store)}
        command = fill(self._command(), values)
        self._process = process = sandbox.spawn(command, target.environment() | {"HOME": str(store)})

        def listening() -> bool:
            if not process.alive:
                ended = process.wait_exit()
                raise Stalled(f"service.command ended with status {ended.status}.", process.last_lines())
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._port)) == 0

        wait_until(
            listening, "service.command to listen on {port}", target.run.timeout, screen=process.last_lines
        )

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def delete_calls(self) -> list[DeleteCall]:
        calls: list[DeleteCall] = []
        for exchange in self.proxy.current():
            if exchange.method == self._method and (match := re.fullmatch(self._route, exchange.path)):
                named = [*map(unquote, match.groups())]
                named += (id for field in self._fields for id in _values(exchange.request, field.split(".")))
                if own := len(calls) in self._own:
                    named = [self._own[len(calls)]]
                receipt = Receipt(status=exchange.status, success=self.declared.success)
                root = named[0] if named else "no session"
                calls.append(DeleteCall(root=root, named=named, receipt=receipt, by_harness=own))
        return calls

    def claim_next_delete(self, id: str) -> None:
        """It is wipecheck's own, and not the product's."""
        self._own[len(self.delete_calls())] = id

    def turn_states(self, sessions: Sequence[Session]) -> list[TurnState]:
        """The status route speaks of whole sessions, so each counts as one turn."""
        if not self.declared.status:
            raise NotDescribed("status")
        return [self._state(session, *self.declared.status.split()) for session in sessions]

    def _state(self, session: Session, method: str, path: str) -> TurnState:
        state = TurnState(session=session.name, turn=session.id, state="unclear", status=None)
        url, run = self.url + with_values(path, {"id": session.id}), self._target.run
        try:
            with waiting():
                reply = httpx.request(method, url, headers=self.headers, timeout=run.timeout, trust_env=False)
        except httpx.HTTPError:
            return state
        state.status = reply.status_code
        if reply.status_code in ABSENT:
            state.state = "absent"
        elif reply.is_success:
            state.state = "active" if session.name in self._target.in_turn else "ended"
        return state

    def _borrow(self, headers: dict[str, str]) -> None:
        self.headers.update(headers)
        # A fake key from the target file is no secret, and lies in the sandbox by design.
        for name, value in headers.items() if self.is_remote else ():
            token = value.rpartition(" ")[2]
            if not any(token in text for text in self._target.declared.files.values()):
                self._target.run.secrets.add(token, f"the {name} header")


def _values(data: Any, path: Sequence[str]) -> Iterator[str]:
    if isinstance(data, list):
        yield from (value for item in data for value in _values(item, path))
    elif path and isinstance(data, dict):
        yield from _values(data.get(path[0]), path[1:])
    elif not path and isinstance(data, str | int):
        yield str(data)
