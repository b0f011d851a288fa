"""The `Target` that a TOML file declares."""

import inspect
import os
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import model_validator

from ...core.capabilities import BY_ID, CHANNELS, Kept
from ...core.errors import NotDescribed, Stalled, Unsupported, UsageError
from ...core.events import Answer, Record
from ...core.manifest import Session
from ...core.options import Options
from ...core.user_files import read_text
from ...core.validation import validated
from ...host.terminal import Terminal
from ...host.waiting import grace_period, poll
from ...model.dialect import Dialect, Tool, fill
from ...model.script import Turn
from ..base import Conversation, Target, version_in
from ..terminal_conversation import wait_in
from .ageing import age_file, age_rows
from .conversation import TargetFileConversation
from .deleting import DeleteInteraction
from .one_turn import OneTurn
from .program import Program, command_words
from .releases import Table, for_release
from .schema import ADDRESS, ActionTable, Declaration, ModelTable
from .service import TargetFileService
from .store import ANYWHERE, SessionStore

SHIPPED = Path(__file__).parents[2] / "targets"
MAX_BYTES = 256 * 1024


def read_declaration(path: Path, release: str = "", schema: type[Declaration] = Declaration) -> Declaration:
    """The file as it is written or, given a version, as it holds for that release."""

    class ForRelease(Declaration):
        @model_validator(mode="before")
        @classmethod
        def _changed(cls, file: Table) -> Table:
            return for_release(file, release)

    text = read_text(path, MAX_BYTES, "Name a target file; `wipecheck init` writes a starter.")
    advice = "Add it; the file that `wipecheck init` writes has an example."
    try:
        return validated(ForRelease if release else schema, path, text, advice)
    except UsageError as error:
        raise UsageError(f"{error}\nThat is with [[release]], for {release}." if release else error) from None


class TargetFile(Target):
    """A target file as a class. A subclass names its `file`, and overrides any method or attribute.

    Example: `class Mine(TargetFile): file = "mine.toml"`, which is found beside the class's module.
    """

    file: str | Path
    schema: type[Declaration] = Declaration
    conversation = TargetFileConversation
    service: TargetFileService | None

    def __init__(self, options: Options, path: Path | None = None) -> None:
        super().__init__(options)
        if path is None:
            owner = next((cls for cls in type(self).__mro__ if "file" in vars(cls)), type(self))
            path = Path(inspect.getfile(owner)).absolute().parent / self.file
        self._path, self._written = path, read_declaration(path, schema=self.schema)
        self.varies_by_release = bool(self._written.release)
        for table in self._written.release:
            read_declaration(path, table.up_to)
        # The sessions whose turn is under way, and those that are not to be stored.
        self.in_turn: set[str] = set()
        self._unstored: set[str] = set()
        # The forks and sources that have been given their id as a title.
        self.renamed: set[str] = set()
        self.folder, service = path.parent, self._written.service
        self.service = TargetFileService(self, service) if service else None
        self._declare(options.release)

    def _declare(self, release: str) -> None:
        path, varies = self._path, release and self._written.release
        self.declared = declared = read_declaration(path, release) if varies else self._written
        features, sessions = declared.features(), declared.sessions
        self.name = declared.name or re.sub(r"[^\w-]+", "-", path.stem)
        self.executable, *self._words = command_words(declared.command, self.folder)
        self.tested_version, self.install = declared.tested_version, declared.install
        self.timeout, self.parallel = declared.timeout, declared.parallel
        self.watch_seconds, self.batch_seconds = declared.watch_seconds, declared.batch_seconds
        self.program = Program(self)
        self.accepts = frozenset({"service"} if self.service else ())
        self.offline = not (self.service and self.service.is_remote)
        self.scripted = declared.model is not None
        self.dialect = _dialect(declared.model) if declared.model else Dialect()
        self.channels = frozenset(channel for channel in CHANNELS if features[channel][1])
        self.lacks = frozenset(declared.lacks + ["status", "replay"] * ("service" in declared.lacks))
        self.lacking_ways = tuple(way for way in self._written.delete if way not in declared.delete)
        self.lacks |= {"delete_by_id"} if BY_ID in self.lacking_ways else set()
        self.hints = {feature: f"The target file has no {key}." for feature, (key, _) in features.items()}
        self.subagent_depth = 1 if self.dialect.spawn else 0
        if sessions.fork:
            self.forks = "blocking" if sessions.fork_blocks_delete else "independent"
        self.delete_ways = tuple(declared.delete)
        # A fork's row looks like its source's, until both are renamed.
        selecting = {
            n for n, way in declared.delete.items() if way.selects and "{title}" not in str(way.keys)
        }
        self.renames_forks = bool(selecting and declared.screen.rename)
        by_title = frozenset(name for name, way in declared.delete.items() if way.goes_by_title)
        self.ways_by_title = by_title - selecting if self.renames_forks else by_title
        self.closed_ways = frozenset(n for n, way in declared.delete.items() if way.from_outside)
        self.command_ways = tuple(name for name in sorted(self.closed_ways) if not declared.delete[name].keys)
        self.approval_ways = self.closed_ways if declared.screen.approval else frozenset()
        self.ephemeral = frozenset(name for name in ("ephemeral", "ephemeral_resume") if features[name][1])
        self.expires = declared.expiry is not None
        self.chooses_ids = bool(declared.expiry and declared.expiry.with_id)
        self.resumes = sessions.resume is not None
        self.renames, self.archives = bool(declared.screen.rename), sessions.archive is not None
        self.frames = tuple(
            f"delete-{name}{suffix}"
            for name, way in declared.delete.items()
            for suffix in [""] * bool(way.asks) + ["-yes"] * bool(way.choose)
        )
        self.baselines = None if self.folder == SHIPPED else self.folder / "baselines"
        # A database's newest rows are in its WAL.
        self.record_globs = (*sessions.records, *(f"{glob}-wal" for glob in sessions.records)) or ANYWHERE
        self.kept = tuple(
            Kept(k.path, k.reason, k.source, k.location.pattern if k.location else "", tuple(k.channels))
            for k in declared.kept
        )
        # What a subclass sets outranks the file.
        for cls in type(self).__mro__[: type(self).__mro__.index(TargetFile)]:
            for name in vars(cls).keys() & vars(self).keys():
                delattr(self, name)

    @property
    def command(self) -> list[str]:
        return self.options.entrypoint or [*super().command, *self._words]

    @cached_property
    def _store(self) -> SessionStore:
        return SessionStore(self.run.sandbox.path, self.declared.sessions, self.run.markers_in)

    def preflight(self) -> None:
        super().preflight()
        if unset := [name for name in self.declared.borrow if name not in os.environ]:
            raise UsageError(f"{self.name} borrows the variable {unset[0]}, which is not set. Set it.")
        if self.options.service and not re.fullmatch(ADDRESS, self.options.service):
            raise UsageError(f"--service {self.options.service} is not of the form http(s)://host[:port].")
        if self.service:
            self.service.preflight()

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
        self._write_files()
        if not (sandbox.workspace / ".git").exists():
            sandbox.make_repository()

    def _write_files(self) -> None:
        sandbox, places = self.run.sandbox, self.program.places
        # A folder's name may hold a quote or a backslash, which these formats escape alike.
        escaped = {name: re.sub(r'["\\]', r"\\\g<0>", value) for name, value in places.items()}
        for path, text in self.declared.files.items():
            values = escaped if path.endswith((".json", ".toml")) else places
            sandbox.write(sandbox.path / path, fill(text, values))

    @contextmanager
    def as_older_release(self) -> Iterator[str]:
        """A file that is the same for both is not written again, so what the older made of it stays."""
        newer, files = dict(vars(self)), self.declared.files
        with super().as_older_release() as version:
            differ = False
            try:
                if self._written.release:
                    vars(self).pop("_store", None)
                    self._declare(version)
                if differ := self.declared.files != files:
                    self._write_files()
                self.run.model.dialect = self.dialect
                yield version
            finally:
                vars(self).clear()
                vars(self).update(newer)
                self.run.model.dialect = self.dialect
                if differ:
                    self._write_files()

    def version(self) -> str:
        if self.options.release not in ("", "unknown"):
            return self.options.release
        if self.service and (of_the_service := self.service.version()):
            return of_the_service
        with suppress(Stalled):
            return version_in(self.run.sandbox.execute(self.program.command("--version"), self.environment()))
        return "unknown"

    def start(self) -> None:
        if self.service:
            self.service.start()

    def stop(self) -> None:
        if self.service:
            self.service.stop()

    def open(self, session: Session) -> TargetFileConversation:
        sandbox = self.run.sandbox
        if self.declared.delete[self.delete_ways[0]].takes_project and session.name not in sandbox.projects:
            sandbox.projects[session.name] = folder = sandbox.inside(sandbox.workspace / session.name)
            if not (folder / ".git").exists():
                sandbox.make_repository(folder)
        return self.conversation(self, session, self.program.start(session.name))

    def resume(self, session: Session) -> TargetFileConversation:
        if not (action := self.declared.sessions.resume):
            raise NotDescribed("resume")
        if self.service and action.request:
            self.service.actions.resume(action, session.id)
        return self.conversation(self, session, self.program.reopen(session, action, "sessions.resume"))

    def open_ephemeral(self, session: Session, stored: Session | None) -> Conversation:
        action = self.declared.ephemeral.resume if stored else self.declared.ephemeral.new
        assert action
        program, id = self.program, stored.id if stored else ""
        self._unstored.add(session.name)
        if "{text}" in (action.arguments or ""):
            return OneTurn(session, lambda text: program.start(session.name, action, id=id, text=text))
        if stored:
            return self.conversation(self, session, program.reopen(stored, action, "ephemeral.resume"))
        return self.conversation(self, session, self._ready_after(action, session.name, "ephemeral.new"))

    def open_with_id(self, session: Session, session_id: str) -> Conversation:
        assert self.declared.expiry
        action = ActionTable(arguments=self.declared.expiry.with_id)
        terminal = self._ready_after(action, session.name, "expiry.with_id", id=session_id)
        return self.conversation(self, session, terminal)

    def age(self, family: Sequence[Session]) -> None:
        expiry, sandbox = self.declared.expiry, self.run.sandbox
        assert expiry
        records, names = self.records(self.run.sessions), {member.name for member in family}
        # A file that also holds another session would age that too.
        own = {r.path for r in records} - {r.path for r in records if r.location or r.session not in names}
        try:
            for path in own if expiry.dates else ():
                age_file(sandbox.inside(sandbox.path / path), expiry)
            for path, statement in expiry.sql.items():
                for member in family:
                    age_rows(sandbox.inside(sandbox.path / path), statement, member.id, expiry.days)
        except (OSError, sqlite3.Error) as error:
            raise Stalled(f"Cannot age the session as [expiry] says: {error}.") from None

    def clean_up(self, done: Callable[[], bool]) -> None:
        assert self.declared.expiry
        terminal = self.program.start("clean-up", action := self.declared.expiry.clean_up)
        try:
            self.program.keyboard(terminal).play(action.keys, "expiry.clean_up.keys")
            if action.arguments is not None and not action.keys:
                terminal.wait_exit()
            poll(done, grace_period(self.run.timeout), interval=0.2)
            if terminal.alive:
                # It may have only begun.
                terminal.settle(1)
                self.program.quit(terminal)
        finally:
            terminal.kill()

    def _ready_after(self, action: ActionTable, name: str, key: str, **values: str) -> Terminal:
        terminal = self.program.start(name, action, **values)
        self.program.keyboard(terminal).play(action.keys, f"{key}.keys")
        self.program.wait_until_idle(terminal)
        return terminal

    def listing(self) -> str:
        if not (action := self.declared.sessions.listing):
            raise NotDescribed("list")
        if self.service and action.request:
            return self.service.actions.listing(action)
        return self.program.output_of(action, "list")

    def archive(self, session: Session, *, away: bool) -> None:
        name = "archive" if away else "unarchive"
        self.program.output_of(getattr(self.declared.sessions, name), name, id=session.id)

    def build_index(self) -> None:
        if action := self.declared.sessions.index:
            self.program.output_of(action, "index")

    def search(self, text: str) -> str:
        if not (action := self.declared.sessions.search):
            raise NotDescribed("search")
        return self.program.output_of(action, "search", text)

    def identify(self, child: Session, turn: Turn) -> None:
        """Any session's id is the one new id that is stored beside its prompt."""
        taken = {id for session in self.run.sessions for id in session.ids}
        found: set[str] = set()

        def one_new_id() -> bool:
            nonlocal found
            with suppress(OSError, sqlite3.Error):
                found = self._store.ids_beside(turn.cue) - taken
            return len(found) == 1

        if child.ids or child.name in self._unstored:
            return
        if not poll(one_new_id, self.run.timeout, interval=0.2):
            places = ", ".join(self.places_of(turn.cue)) or "no file inside the sandbox"
            ids = f"several new ids ({', '.join(sorted(found))})" if found else "no new id"
            raise Stalled(
                f"The {child.name} session's prompt is in {places}, with {ids}. Until it has one, no delete "
                "is sent. Check env, sessions.records, sessions.id and sessions.id_columns."
            )
        child.ids = list(found)
        self.run.save()

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        return self._store.records(sessions)

    def delete_by_id(self, session_id: str) -> Answer:
        if BY_ID not in self.declared.delete:
            raise NotDescribed("delete_by_id")
        return self._delete_from_outside(BY_ID, Session(role="probe", name="named", ids=[session_id]))

    def delete_closed(self, session: Session, way: str) -> Answer:
        if self.declared.delete[way].request:
            return self._delete_from_outside(way, session)
        deleting = DeleteInteraction(self, way, session, None)
        try:
            answer = deleting.delete()
            deleting.tidy_up()
            return answer
        finally:
            deleting.terminal.kill()

    def delete_unknown(self) -> Answer:
        """The id has the shape of a real one, so that it is not refused for its form alone."""
        if not self.offline:
            raise Unsupported("In a service that others use, a made-up id could be someone's session.")
        return super().delete_unknown()

    def attachment(self, marker: str) -> tuple[str, bytes]:
        as_image = self.declared.screen.attachment == "png"
        return (".png", image_with_comment(marker)) if as_image else super().attachment(marker)

    def user_config(self) -> list[Path]:
        """The user's own versions of the files in the sandbox's home, also where a variable moves them."""
        moved = [(f"{value}/", os.environ.get(name)) for name, value in self.declared.env.items()]
        return [
            Path(own, path.removeprefix(folder)).expanduser()
            for path in (file.replace("home/", "{home}/", 1) for file in self.declared.files)
            for folder, own in [("{home}/", str(Path.home())), *moved]
            if own and path.startswith(folder)
        ]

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
        if self.service and self.declared.delete[way].request:
            return self.service.actions.delete(self.declared.delete[way], session.id)
        own = self.resume(session).terminal if self.declared.delete[way].arguments is None else None
        deleting = DeleteInteraction(self, way, session, own)
        try:
            return deleting.delete()
        except Stalled as stall:
            # A made-up id may be turned down for its form, in any words. What it did shows in the stores.
            if deleting.terminal.alive or any(session.id in real.ids for real in self.run.sessions):
                raise
            return Answer(kind="undecided", text=f"{stall.reason} It said: {' '.join(stall.screen.split())}")
        finally:
            deleting.terminal.kill()

    def await_title(self, conversation: Conversation, title: str, hint: str = "") -> None:
        what = f"the session's title to be stored{hint}"
        wait_in(conversation, lambda: self.places_of(title), what, self.run.timeout, interval=0.2)

    def places_of(self, marker: str) -> list[str]:
        """The files of this sandbox that hold one of the run's markers."""
        return sorted({finding.path for finding in self.run.search().findings if finding.marker == marker})


def _dialect(model: ModelTable) -> Dialect:
    shell, spawn, wait, finish, guarded = (
        Tool(**dict(tool)) if tool else None
        for tool in (model.shell, model.subagent, model.wait, model.finish, model.guarded)
    )
    tools = tuple(Tool(**dict(tool)) for tool in model.tools)
    child_id, side_request, not_a_prompt = (
        regex.pattern if regex else "" for regex in (model.child_id, model.side_request, model.not_a_prompt)
    )
    # Without a tool, turns carry none either, and so look like side requests.
    side_request = side_request or ("" if shell or spawn or tools else "(?!)")
    dialect = Dialect(shell, spawn, wait, child_id, finish, side_request, model.title, not_a_prompt)
    return replace(dialect, tools=tools, guarded=guarded)


def image_with_comment(comment: str) -> bytes:
    """A PNG of one black pixel."""
    header = b"IHDR" + (1).to_bytes(4) * 2 + bytes([8, 0, 0, 0, 0])
    chunks = [header, b"tEXtComment\0" + comment.encode(), b"IDAT" + zlib.compress(b"\0\0"), b"IEND"]
    framed = ((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
