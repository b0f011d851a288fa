"""Generated histories as data: their steps, `counterexample.json`, and what a search found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, with_config

from .errors import UsageError
from .events import Event
from .options import Options
from .user_files import read_text

COUNTEREXAMPLE_FILE = "counterexample.json"
# In the run directory. Each history is played as a run of its own, in a numbered folder there.
HISTORIES_FOLDER = "explore"
_MOST_BYTES, _MOST_STEPS = 256 * 1024, 100

Name = Literal["alpha", "beta", "gamma", "delta"]
NAMES: tuple[Name, ...] = get_args(Name)
_WORDS = {
    "open": "Open a new session, {session}, and take a turn.",
    "say": "Take a turn in {session}.",
    "tool": "Have the agent run a command in {session}.",
    "subagent": "Have the agent start a sub-agent in {session}.",
    "fork": "Take a turn in {session}, leave it for a fork of it, {fork}, and take a turn there.",
    "rename": "Rename {session}.",
    "close": "Quit {session}.",
    "kill": "Kill the program that has {session} open.",
    "resume": "Resume {session}.",
    "archive": "Archive {session}.",
    "unarchive": "Take {session} out of the archive, and resume it.",
    "delete": "Delete {session} by {way}.",
    "delete_again": "Delete {session} again, by its id.",
    "restart": "Quit every session, and restart the product.",
}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class UserStep:
    """One thing that a user does. `do` is a key of `_WORDS`."""

    do: str
    session: Name | Literal[""] = ""
    fork: Name | Literal[""] = ""
    way: str = ""

    def __str__(self) -> str:
        return _WORDS[self.do].format(session=self.session, fork=self.fork, way=self.way)


Steps = tuple[UserStep, ...]


class Breach(BaseModel):
    """A rule that a history broke. `cause` reads the same in every history, and `text` tells of this one."""

    check: str
    cause: str
    text: str


class Counterexample(BaseModel):
    """It names nothing that a run made up, so it plays on any build."""

    format: Literal[1] = 1
    target: str = ""
    operations: Steps = Field(min_length=1, max_length=_MOST_STEPS)
    # The causes that the default run had too. They do not fail its replay.
    besides: list[str] = []


class Explored(Event):
    """What a search or a replay found. `histories` are those that were played to their end."""

    histories: int = 0
    steps: int = 0
    # Those of the counterexample, and those that a known entry for an `explore.*` check accepts.
    breaches: list[Breach] = []
    # Causes that did not end the search, by check.
    excused: dict[str, list[str]] = {}
    doubts: list[str] = []
    counterexample: Steps = ()
    # Its run's folder, relative to this one's.
    folder: str = ""
    # What it showed, and how it came about.
    sentences: list[str] = []
    remarks: list[str] = []


def replaying(options: Options, directory: Path) -> Options:
    """The options that replay this run's counterexample: those on how to start and to judge the product."""
    kept = {"target", "entrypoint", "route", "plugin", "timeout", "strict", "known", "baselines"}
    return Options(**options.model_dump(include=kept), replay=directory / COUNTEREXAMPLE_FILE)


def read_counterexample(path: Path) -> Counterexample:
    advice = f"Name the {COUNTEREXAMPLE_FILE} of a run with --explore."
    try:
        read = Counterexample.model_validate_json(read_text(path, _MOST_BYTES, advice))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        problem = ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"]]))
        raise UsageError(f"{path} is damaged, or is no counterexample ({problem}). {advice}") from None
    if unknown := [step.do for step in read.operations if step.do not in _WORDS]:
        raise UsageError(f"{path} has the operation {unknown[0]!r}, which wipecheck does not know. {advice}")
    return read
