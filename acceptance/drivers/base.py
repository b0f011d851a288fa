"""What a product has to offer the shared plans. An optional method raises `Unsupported`."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Literal

from ..core.capabilities import Capabilities, Kept
from ..core.case import Case
from ..core.errors import NotDescribed, Stalled, Unsupported, UsageError
from ..core.events import Answer, DeleteCall, Receipt, Record, TurnState
from ..core.made_up_ids import unrelated_to
from ..core.manifest import Session
from ..core.options import Options
from ..host.entrypoint import find_program, search_path
from ..host.host import Host
from ..host.process import Finished, Process
from ..host.proxy import Proxy
from ..model.dialect import Dialect
from ..model.script import Turn


class Conversation(ABC):
    """One open session: a terminal, a page or a connection."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @abstractmethod
    def send(self, turn: Turn) -> None:
        """Submit the prompt with its attachments. On return the turn has begun, and `session.ids` is set."""

    @abstractmethod
    def finish(self, turn: Turn) -> None:
        """Wait for the turn's end. Raises `TurnCut` if the product ended it without its reply."""

    def finish_failed(self, turn: Turn) -> None:
        """Wait for the end of a turn that the model has answered with an error."""
        with suppress(Stalled):
            self.finish(turn)

    def try_turn(self, turn: Turn) -> bool:
        """Whether it takes a turn that it may well refuse. Unless overridden, a refusal costs a timeout."""
        try:
            self.send(turn)
            self.finish(turn)
        except Stalled:
            return False
        return True

    @abstractmethod
    def close(self) -> None:
        """Leave as a user would. After a delete that ended the program, there is nothing to do."""

    @abstractmethod
    def kill(self) -> None:
        """Leave at once, with no chance to save. Safe to repeat."""

    @property
    def alive(self) -> bool:
        return True

    @property
    def crashed(self) -> bool:
        return False

    @property
    def takes_pastes(self) -> bool:
        """`send` enters a prompt of several lines as a bracketed paste."""
        return False

    def screen(self) -> str:
        """What to show the user when a wait fails."""
        return ""

    def shown(self) -> str:
        """The conversation as the product displays it."""
        raise NotDescribed("screen")

    def delete(self, way: str) -> Answer:
        """Delete this session as a person would, also during a turn. Return as soon as it answers."""
        raise Unsupported("The product has no delete inside a conversation.")

    def start_delete(
        self, way: str, meanwhile: Callable[[], None] = lambda: None
    ) -> Callable[[], Answer | None]:
        """Like `delete`, but returns a condition for the answer. `meanwhile` runs while the menu is open."""
        raise Unsupported("The product's delete cannot be stopped halfway.")

    def cancel_delete(self) -> None:
        """Open the confirmation, and take its default choice."""
        raise NotDescribed("confirmation")

    def fork(self, fork: Session) -> "Conversation":
        """Copy the history into `fork` and open that. This conversation is over afterwards."""
        raise NotDescribed("fork")

    def entitle(self, title: str) -> None:  # noqa: B027
        """Rename the session. Needless where the model's answer to a side request has named it."""

    def rename(self, title: str) -> None:
        """Rename it as a user would, at any time. Only where the target `renames`."""
        self.entitle(title)

    def draft(self, text: str) -> None:
        """Type this, see it in the composer, and never send it."""
        raise NotDescribed("draft")

    def compact(self) -> None:
        """Give the command that replaces the conversation with a summary, and wait for its end."""
        raise NotDescribed("compaction")

    def awaits_approval(self) -> bool:
        return False

    def approve(self) -> None:
        raise NotDescribed("approval")


class Service(ABC):
    """The server behind the proxy, which a product asks to delete."""

    proxy: Proxy

    @abstractmethod
    def delete_calls(self) -> list[DeleteCall]:
        """Every delete that the product has sent so far, oldest first."""

    def delete(self, session: Session) -> Answer:
        """Ask the service itself, past the product's own guards."""
        raise Unsupported("The service takes no delete from outside.")

    def replay(self, call: DeleteCall) -> dict[str, Receipt]:
        """The answers to the same request again and to a look-up of it, each under a short description."""
        raise NotDescribed("replay")

    def turn_states(self, sessions: Sequence[Session]) -> list[TurnState]:
        raise NotDescribed("status")


class Target(ABC):
    """`__init__` has no side effects, and `records` starts nothing: `--verify` uses those two alone.

    Each sandbox has an instance of its own.
    """

    run: Host

    name: str
    executable: str = ""
    tested_version: str = ""
    install: str = ""
    # The variable for its state folder, if it cannot even tell its version without that.
    state_variable: str = ""
    standin: bool = False
    # Where the product is real and only a part of it is a stand-in: that part.
    standin_part: str = ""
    # Which of service, route, exit_summary, operator and plugin it takes from the options.
    accepts: frozenset[str] = frozenset()

    dialect: Dialect = Dialect()
    # It talks to the scripted model. Otherwise the model is a real one, out of sight and asked in words.
    scripted: bool = True
    # It needs nothing past a loopback of its own, so the network can be sealed.
    offline: bool = True
    service: Service | None = None

    # Beyond prompt and reply: reasoning, title, arguments, tool, spill, attachment, draft, removed_file.
    channels: frozenset[str] = frozenset()
    subagent_depth: int = 0
    # Where even an undisturbed delete leaves them, the faults start none, since that would hide the fault.
    deletes_subagents: bool = True
    forks: Literal["no", "independent", "blocking"] = "no"
    # The first deletes the root. Each other gets a session of its own, and checks with its name as a suffix.
    delete_ways: tuple[str, ...] = ("menu",)
    # Those that find a session by its title or first prompt, and so cannot tell a fork from its source.
    ways_by_title: frozenset[str] = frozenset()
    # Those that can be taken while the product asks approval for `dialect.guarded`.
    approval_ways: frozenset[str] = frozenset()
    # Those, beside the one by id, that `delete_closed` can take.
    closed_ways: frozenset[str] = frozenset()
    # Of those, the ones that are a single command or request, and so reach a session that is in no list.
    command_ways: tuple[str, ...] = ()
    # Those that other releases have, and this one does not.
    lacking_ways: tuple[str, ...] = ()
    # What `open_ephemeral` can open: "ephemeral" for a new session, "ephemeral_resume" for a stored one.
    ephemeral: frozenset[str] = frozenset()
    # It has `age` and `clean_up`; and `open_with_id`.
    expires: bool = False
    chooses_ids: bool = False
    # What it can do depends on the product's version, which a run then gives it as `options.release`.
    varies_by_release: bool = False
    # The product says what it can do when it starts, which a run then gives it as `options.advertised`.
    has_handshake: bool = False
    # With a service: its delete requests and their replies can be read. If not, only the outcome counts.
    gives_receipts: bool = True
    # A session that was closed can be opened again.
    resumes: bool = True
    # Generated histories may use `Conversation.rename`, and `archive`.
    renames: bool = False
    archives: bool = False
    # Its contract says that a delete during a turn is refused, so a clean stop is a failure too.
    refuses_busy_delete: bool = False
    # The frames that its confirmation records with `record_frame`, and a folder in place of the bundled one.
    frames: tuple[str, ...] = ()
    baselines: Path | None = None
    # Globs on the sandbox for the files that a session is resumed from, as opposed to logs and caches.
    record_globs: tuple[str, ...] = ("*",)
    kept: tuple[Kept, ...] = ()
    watch_seconds: float = 2.0
    # How long it may hold writes back that quitting would drop. A session is left open that long first.
    batch_seconds: float = 0.0
    timeout: float = 60.0
    # Its cases share one sandbox, where they can.
    slow_start: bool = False
    # Copies of it in different sandboxes do not disturb each other, so by default cases run at once.
    parallel: bool = False
    # The features, by their keys in `FEATURES`, that the product does not have.
    lacks: frozenset[str] = frozenset()
    # For a feature that the target leaves out: a sentence on how to describe it.
    hints: Mapping[str, str] = {}

    def __init__(self, options: Options) -> None:
        self.options = options

    @property
    def command(self) -> list[str]:
        if self.options.entrypoint:
            return self.options.entrypoint
        if program := find_program(self.executable):
            return [program]
        tested = f" The tested version is {self.tested_version}." if self.tested_version else ""
        install = f" Install it with: {self.install}" if self.install else " Install it, or use --entrypoint."
        raise UsageError(f"{self.name} is not installed: {self.executable} is not on PATH.{tested}{install}")

    @property
    def capabilities(self) -> Capabilities:
        declared = {f.name: getattr(self, f.name) for f in fields(Capabilities) if f.name != "has_service"}
        return Capabilities(**declared, has_service=self.service is not None)

    def preflight(self) -> None:
        """Raise `UsageError` for whatever is missing. The run directory does not exist yet."""
        _ = self.command

    def environment(self) -> dict[str, str]:
        """What its processes get on top of the sandbox's allow-list."""
        return {}

    @abstractmethod
    def prepare(self) -> None:
        """Write its configuration into the sandbox. Called once for each sandbox."""

    def version(self) -> str:
        return version_in(self.run.sandbox.execute([*self.command, "--version"], self.environment()))

    def start(self) -> None:  # noqa: B027
        """Start its servers, if it has any. Called again after each `stop`."""

    def stop(self) -> None:  # noqa: B027
        """End its servers in an orderly way."""

    def flush(self) -> None:  # noqa: B027
        """Wait until changes that it has made, but holds back from the disk for a while, are written."""

    @abstractmethod
    def open(self, session: Session) -> Conversation:
        """A new, empty session."""

    @abstractmethod
    def resume(self, session: Session) -> Conversation:
        """Raises `NotResumed` only where the product says that it has no such session."""

    def open_ephemeral(self, session: Session, stored: Session | None) -> Conversation:
        """One that the product promises not to store, and that needs no id. It goes on from `stored`."""
        raise NotDescribed("ephemeral")

    def open_with_id(self, session: Session, session_id: str) -> Conversation:
        raise Unsupported("The product chooses its own ids.")

    def age(self, family: Sequence[Session]) -> None:
        """Make these sessions, and no others, too old to keep. Its servers are stopped."""
        raise NotDescribed("expiry")

    def clean_up(self, done: Callable[[], bool]) -> None:
        """Start its servers and set off its retention. Return once `done`, or when it has had its time."""
        raise NotDescribed("expiry")

    @contextmanager
    def as_older_release(self) -> Iterator[str]:
        """Meanwhile its command is that of `--upgrade-from`. It gives that release's version."""
        own = self.options
        self.options = own.model_copy(update={"entrypoint": own.upgrade_from, "release": ""})
        try:
            yield Target.version(self)
        finally:
            self.options = own

    def preload(self, sessions: Sequence[Session]) -> None:  # noqa: B027
        """Each of these is about to be resumed. A product that is slow to start may start them together."""

    def archive(self, session: Session, *, away: bool) -> None:
        """Put a closed session away or, without `away`, take it out again."""
        raise Unsupported("The product has no archive.")

    def identify(self, child: Session, turn: Turn) -> None:
        """Set the ids of the sub-agent that has just taken this turn."""
        raise NotDescribed("subagent")

    @abstractmethod
    def records(self, sessions: Sequence[Session]) -> list[Record]:
        """Where the stores file these sessions, read from disk or from copies. Tombstones are left out."""

    def listing(self) -> str:
        """Its list of sessions, as text that holds their ids or markers."""
        raise NotDescribed("list")

    def build_index(self) -> None:  # noqa: B027
        """Bring its search index up to date, where that takes a command."""

    def search(self, text: str) -> str:
        """What its own search shows for this word."""
        raise NotDescribed("search")

    def delete_by_id(self, session_id: str) -> Answer:
        raise NotDescribed("delete_by_id")

    def delete_closed(self, session: Session, way: str) -> Answer:
        """Delete a session that is not open, and without opening it."""
        return self.delete_by_id(session.id)

    def delete_unknown(self) -> Answer:
        """Ask it to delete a session that never existed."""
        return self.delete_by_id(unrelated_to(self.run.control.id))

    def attachment(self, marker: str) -> tuple[str, bytes]:
        """The suffix and the bytes of a file that it accepts, with the marker inside."""
        return ".txt", f"{marker}\n".encode()

    def user_config(self) -> list[Path]:
        """The user's own configuration files, which a run must leave as they are."""
        return []

    def inspection_query(self, database: Path) -> str:
        """A query to suggest during the pause."""
        return "SELECT name FROM sqlite_master WHERE type = 'table'"

    def cases(self) -> list[Case]:
        """Its own additions to the story."""
        return []

    def delete_remote_sessions(self, *, interrupt_turns: bool) -> None:
        """For a target that set `manifest.remote`: return only once every session is confirmed gone."""
        raise Stalled(f"{self.name} cannot delete sessions from its service.")


def installed_version(target: Target) -> str:
    """Asked in a throwaway home, since even this can make a program write there."""
    with tempfile.TemporaryDirectory(prefix="wipecheck-", ignore_cleanup_errors=True) as home:
        folders = filter(None, ("HOME", "TMPDIR", target.state_variable))
        environment = {"PATH": search_path()} | dict.fromkeys(folders, home)
        timeout, command = target.options.timeout or target.timeout, [*target.command, "--version"]
        asked = None
        try:
            asked = Process(command, Path(home), environment, timeout)
            return version_in(asked.wait_exit())
        except Stalled:
            return "unknown"
        finally:
            if asked:
                asked.kill()


def version_in(printed: Finished) -> str:
    """A program that cannot tell its version may still work, so only its first screen decides that."""
    number = re.search(r"(?<![\w/.-])v?(\d+\.\d+[\w.+-]*)", printed.output)
    return number[1] if number and printed.status == 0 else "unknown"
