"""`facts.json`: every identity that a run made, and so everything that it may delete."""

import re
import secrets
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .capabilities import Capabilities
from .errors import NotObserved
from .options import Options

FORMAT = 2
# The usual form of a product's ids.
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A shorter id could be any number in a text.
SHORTEST_ID = 8
# The name of the main story's sandbox.
MAIN = ""
# The folder, in the main sandbox, that holds the others.
CASES_FOLDER = "cases"
# A stand-in's service keeps its store here. It is scanned for residue, but is no proof of a local copy.
SERVICE_FOLDER = "service"

Role = Literal["root", "child", "fork", "control", "probe"]


def run_path(sandbox: str, path: str) -> str:
    """A path in some sandbox, as seen from the main one."""
    return path if sandbox == MAIN else f"{CASES_FOLDER}/{sandbox}/{path}"


def control_name(sandbox: str) -> str:
    return "control" if sandbox == MAIN else f"{sandbox}-control"


class Session(BaseModel):
    role: Role
    name: str
    # The product's ids, the one that resumes it first.
    ids: list[str] = []
    markers: dict[str, str] = {}
    parent: str | None = None
    # The session that a fork was copied from. A fork is no descendant of it.
    source: str | None = None
    turns: list[str] = []
    # Other keys that the product files this session's rows under.
    aliases: list[str] = []
    deleted: bool = False
    sandbox: str = MAIN
    # The check that the session was made for. That check judges what the product answers to its delete.
    check: str = ""

    @property
    def id(self) -> str:
        return self.ids[0]


def marker_names(sessions: Iterable[Session]) -> dict[str, str]:
    """Each marker of these sessions, with what a report calls it, such as `root prompt`."""
    return {marker: f"{s.name} {channel}" for s in sessions for channel, marker in s.markers.items()}


def is_inherited(channel: str) -> bool:
    """It is a fork's, but was said in the fork's source."""
    return channel.startswith("inherited")


class StartedProcess(BaseModel):
    pid: int = Field(gt=0, lt=2**31)
    started: float


class TargetFacts(BaseModel):
    name: str
    version: str = "unknown"
    standin: bool = False
    standin_part: str = ""
    tested_version: str = ""

    @property
    def title(self) -> str:
        standin = ", a stand-in and not the real product" if self.standin else ""
        if self.standin and self.standin_part:
            standin = f", with a stand-in for its {self.standin_part}"
        return f"wipecheck: {self.name} {self.version}{standin}"


class Isolation(BaseModel):
    network_sealed: bool = False
    # The product had a copy-on-write view of the file system, the temp folders included.
    private_temp: bool = False


class Manifest(BaseModel):
    """Targets add top-level fields of their own, such as those of Mind's acceptance run."""

    model_config = ConfigDict(extra="allow")

    format: int = FORMAT
    run_token: str = Field(default_factory=lambda: secrets.token_hex(16))
    target: TargetFacts
    options: Options = Options()
    # None in format 1.
    capabilities: Capabilities | None = None
    # Every marker of the run is drawn from it.
    seed: str = Field(default_factory=lambda: secrets.token_hex(16))
    isolation: Isolation = Isolation()
    sessions: list[Session] = []
    user_files: dict[str, str] = {}
    processes: list[StartedProcess] = []
    # Some sessions live in a service, so removing the sandbox would not end them.
    remote: bool = False
    cleaned: bool = False

    @model_validator(mode="after")
    def _parents_come_first(self) -> Self:
        """So that a damaged file cannot make a session its own descendant."""
        earlier: set[str | None] = {None}
        for session in self.sessions:
            if session.name in earlier or session.parent not in earlier:
                raise ValueError(f"the {session.name} session is there twice, or before its parent")
            earlier.add(session.name)
        return self

    def session(self, name: str) -> Session:
        for session in self.sessions:
            if session.name == name:
                return session
        raise NotObserved(f"the {name} session")

    def family(self, name: str) -> list[Session]:
        """The session, then its sub-agents at any depth."""
        children = [session for session in self.sessions if session.parent == name]
        return [self.session(name), *(member for child in children for member in self.family(child.name))]

    def markers(self) -> list[str]:
        return [marker for session in self.sessions for marker in list(session.markers.values())]

    def identified(self) -> list[Session]:
        return [session for session in self.sessions if session.ids]
