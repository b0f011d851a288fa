"""The `Target` that a TOML file declares. What the file leaves out, the product is taken to lack."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ...core.capabilities import BY_ID, Kept
from ...core.errors import Stalled, Unsupported, UsageError
from ...core.events import Answer, Record
from ...core.manifest import Session
from ...core.options import Options
from ...host.entrypoint import find_program
from ...host.waiting import poll
from ...model.dialect import Dialect, Tool, fill
from ...model.script import Turn
from ...scan import scan_tree
from ..base import Target, version_in
from . import reopening, schema
from .conversation import DeclaredConversation
from .deleting import Attempt, frame_name
from .loading import read_declaration
from .program import Program, command_words
from .service import DeclaredService
from .store import ANYWHERE, Store

SHIPPED = Path(__file__).parents[2] / "targets"


class DeclaredTarget(Target):
    service: DeclaredService | None

    def __init__(self, options: Options, path: Path) -> None:
        super().__init__(options)
        self.declared = declared = read_declaration(path)
        self.folder = path.parent
        self.name = declared.name or re.sub(r"[^\w-]+", "-", path.stem)
        self.executable, *self._words = command_words(declared.command, self.folder)
        self.tested_version, self.install = declared.tested_version, declared.install
        self.timeout, self.watch_seconds = declared.timeout, declared.watch_seconds
        self.program = Program(self)
        # The sessions whose turn is under way.
        self.in_turn: set[str] = set()
        self.service = DeclaredService(self, declared.service) if declared.service else None
        self.accepts = frozenset({"service"} if self.service else ())
        self.offline = not (self.service and self.service.is_remote)
        self.scripted = declared.model is not None
        self.dialect = _dialect(declared.model) if declared.model else Dialect()
        self.channels = _channels(declared)
        self.subagent_depth = 1 if self.dialect.spawn else 0
        self.forks = "independent" if declared.sessions.fork else "no"
        self.delete_ways = tuple(declared.delete)
        self.frames = tuple(frame_name(name) for name, way in declared.delete.items() if way.asks)
        self.baselines = None if self.folder == SHIPPED else self.folder / "baselines"
        # A database's newest rows are in its WAL.
        records = declared.sessions.records
        self.record_globs = (*records, *(f"{glob}-wal" for glob in records)) or ANYWHERE
        self.kept = tuple(
            Kept(k.path, k.reason, k.source, k.location.pattern if k.location else "", tuple(k.channels))
            for k in declared.kept
        )

    @property
    def command(self) -> list[str]:
        return self.options.entrypoint or [*super().command, *self._words]

    @cached_property
    def _store(self) -> Store:
        return Store(self.run.sandbox.path, self.declared.sessions)

    def preflight(self) -> None:
        super().preflight()
        if unset := [name for name in self.declared.borrow if name not in os.environ]:
            raise UsageError(f"{self.name} borrows the variable {unset[0]}, which is not set. Set it.")
        try:
            TypeAdapter(schema.Address | None).validate_python(self.options.service)
        except ValidationError:
            raise UsageError(
                f"--service {self.options.service} is not of the form http(s)://host[:port]."
            ) from None
        if self.offline and (service := self.declared.service):
            program = command_words(service.command or "", self.folder)[0]
            if not find_program(program):
                raise UsageError(f"service.command starts with {program}, which is not on PATH. Install it.")

    def environment(self) -> dict[str, str]:
        borrowed = {name: os.environ[name] for name in self.declared.borrow if name in os.environ}
        return borrowed | {
            name: fill(value, self.program.places) for name, value in self.declared.env.items()
        }

    def prepare(self) -> None:
        sandbox = self.run.sandbox
        for name in self.declared.borrow:
            self.run.secrets.add(os.environ.get(name, ""), f"the value of {name}")
        sandbox.needed.append(self.folder)
        if self.service:
            self.service.prepare()
        for path, text in self.declared.files.items():
            sandbox.write(sandbox.path / path, fill(text, self.program.places))
        if not (sandbox.workspace / ".git").exists():
            sandbox.make_repository()

    def version(self) -> str:
        with suppress(Stalled):
            return version_in(self.run.sandbox.execute(self.program.command("--version"), self.environment()))
        return "unknown"

    def start(self) -> None:
        if self.service:
            self.service.start()

    def stop(self) -> None:
        if self.service:
            self.service.stop()

    def open(self, session: Session) -> DeclaredConversation:
        return DeclaredConversation(self, session, self.program.interface(session.name))

    def resume(self, session: Session) -> DeclaredConversation:
        return DeclaredConversation(self, session, reopening.resume(self, session))

    def fork(self, source: Session, fork: Session) -> DeclaredConversation:
        return DeclaredConversation(self, fork, reopening.fork(self, source))

    def listing(self) -> str:
        return reopening.listing(self)

    def identify(self, child: Session, turn: Turn) -> None:
        """Any session's id is the one new id that is stored beside its prompt."""
        taken = {id for session in self.run.manifest.sessions for id in session.ids}
        found: set[str] = set()

        def one_new_id() -> bool:
            nonlocal found
            with suppress(OSError, sqlite3.Error):
                found = self._store.ids_beside(turn.cue) - taken
            return len(found) == 1

        if child.ids:
            return
        if not poll(one_new_id, self.run.timeout, interval=0.2):
            places = ", ".join(self._places_of(turn.cue)) or "no file inside the sandbox"
            ids = f"several new ids ({', '.join(sorted(found))})" if found else "no new id"
            raise Stalled(
                f"The {child.name} session's prompt is in {places}, with {ids}. Until it has one, no delete "
                "is sent. Check env, sessions.records, sessions.id and sessions.id_columns."
            )
        child.ids = list(found)
        self.run.save()

    def await_stored(self, marker: str, what: str) -> None:
        if not poll(lambda: self._places_of(marker), self.run.timeout, interval=0.2):
            raise Stalled(
                f"Waited {self.run.timeout:g} s for {what} to be stored. "
                "Check model.stores and screen.rename."
            )

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        return self._store.records(sessions)

    def delete_by_id(self, session_id: str) -> Answer:
        if BY_ID not in self.declared.delete:
            raise Unsupported(f"The target file has no delete.{BY_ID}.")
        return self._delete_from_outside(BY_ID, Session(role="probe", name="named", ids=[session_id]))

    def delete_unknown(self) -> Answer:
        """The id has the shape of a real one, so that it is not refused for its form alone."""
        if not self.offline:
            raise Unsupported("In a service that others use, a made-up id could be someone's session.")
        return super().delete_unknown()

    def user_config(self) -> list[Path]:
        """The user's own versions of the files that the sandbox's home gets."""
        paths = [path.removeprefix("home/") for path in self.declared.files if path.startswith("home/")]
        return [Path.home() / path for path in paths]

    def delete_remote_sessions(self, *, interrupt_turns: bool) -> None:
        """Through the product, which has the credentials."""
        self.prepare()
        for session in self.run.sessions:
            if session.deleted or not self.records([session]):
                continue
            way = BY_ID if BY_ID in self.delete_ways else self.delete_ways[0]
            if (answer := self._delete_from_outside(way, session)).kind != "deleted":
                raise Stalled(
                    f"The {session.name} session ({session.id}) is still in the service: {answer.text}"
                )
            session.deleted = True
            self.run.save()

    def _delete_from_outside(self, way: str, session: Session) -> Answer:
        needs_it_open = self.declared.delete[way].arguments is None
        attempt = Attempt(self, way, session, reopening.resume(self, session) if needs_it_open else None)
        try:
            return attempt.delete()
        finally:
            attempt.kill()

    def _places_of(self, marker: str) -> list[str]:
        return sorted({finding.path for finding in scan_tree(self.run.sandbox.path, [marker]).findings})


def _dialect(model: schema.Model) -> Dialect:
    shell, spawn, finish = (
        Tool(tool.name, tool.arguments) if tool else None
        for tool in (model.shell, model.subagent, model.finish)
    )
    # Without a tool, turns carry none either, and so look like side requests.
    no_side_requests = "" if shell or spawn else "(?!)"
    return Dialect(
        shell=shell,
        spawn=spawn,
        finish=finish,
        side_request=model.side_request.pattern if model.side_request else no_side_requests,
        title=model.title,
        not_a_prompt=model.not_a_prompt.pattern if model.not_a_prompt else "",
    )


def _channels(declared: schema.Declaration) -> frozenset[str]:
    model, screen = declared.model, declared.screen
    channels = set(model.stores if model else ())
    if model and model.shell:
        channels |= {"arguments", "tool", "spill", "removed_file"}
    by_keys = {"draft": screen.clear, "attachment": screen.attach, "title": screen.rename}
    return frozenset(channels | {channel for channel, steps in by_keys.items() if steps})
