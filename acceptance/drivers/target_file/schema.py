"""Every key of a target file. docs/target-file.md is its reference."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ...core.capabilities import BY_ID
from ...model.formats import FORMATS
from .values import Regex, SandboxPath, Shown, Step, Steps, Words, one_of, placeholders

# Where a mistake is, as a path of keys, and what to do about it.
Mistake = tuple[tuple[str | int, ...], str]


def _shaped(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"It has to be {expected}.")
        return value

    return AfterValidator(check)


Name = Annotated[str, _shaped(r"\w[\w-]{0,39}", "a short name of letters, digits and hyphens")]
Variable = Annotated[str, _shaped(r"[^=\0]+", "a variable's name")]
Route = Annotated[str, _shaped(r"[A-Z]+ /\S*", 'a method and a path, such as "DELETE /sessions/{id}"')]
Address = Annotated[str, _shaped(r"https?://[^/@\s]+/?", "of the form http(s)://host[:port]")]
Sentence = Annotated[str, _shaped(r"(?s).*\S.*", "some text")]
Template = Annotated[str, placeholders(lenient=True)]
Arguments = Annotated[dict[str, Any], Field(min_length=1)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class ShellTool(Table):
    name: str
    arguments: Annotated[Arguments, placeholders("command", needs="command")]


class SubagentTool(Table):
    name: str
    arguments: Annotated[Arguments, placeholders("prompt", needs="prompt")]


class FinishTool(Table):
    name: str
    arguments: Annotated[Arguments, placeholders("reply", needs="reply")]


class Model(Table):
    format: Annotated[str, one_of([wire.name for wire in FORMATS])]
    shell: ShellTool | None = None
    subagent: SubagentTool | None = None
    finish: FinishTool | None = None
    side_request: Regex | None = None
    not_a_prompt: Regex | None = None
    title: Annotated[str, placeholders("title", needs="title")] = "{title}"
    stores: list[Annotated[str, one_of(["reasoning", "title"])]] = []


class Screen(Table):
    ready: Shown
    busy: Shown | None = None
    shows_history: bool = False
    quit: Annotated[Steps, Field(min_length=1)] = [Step("press", "ctrl+d")]
    clear: Steps = []
    rename: Annotated[Steps, placeholders("title", needs="title")] = []
    attach: Annotated[Steps, placeholders("file", needs="file")] = []


class Action(Table):
    """A process started with these arguments, keys typed at the interface, or one after the other."""

    arguments: Annotated[Words, placeholders("id")] | None = None
    keys: Annotated[Steps, placeholders("id", "title")] = []


class Sessions(Table):
    records: list[SandboxPath] = []
    id: Regex | None = None
    id_columns: list[str] = ["session_id", "sessionId", "conversation_id", "thread_id", "chat_id"]
    tombstones: list[str] = []
    not_found: Shown | None = None
    resume: Action | None = None
    fork: Action | None = None
    listing: Action | None = Field(default=None, alias="list")


class Way(Action):
    arguments: Annotated[Words, placeholders("id", "position")] | None = None
    position: Regex | None = None
    asks: Shown | None = None
    yes: Steps = []
    no: Steps = [Step("press", "enter")]
    deleted: Shown | None = None
    refused: Shown | None = None
    failed: Shown | None = None
    after_delete: Steps = []
    after_refusal: Steps = []

    @property
    def is_plain_command(self) -> bool:
        return self.arguments is not None and not self.keys


class Service(Table):
    command: Annotated[Words, placeholders("port", "store", needs="port")] | None = None
    url: Address | None = None
    delete: Annotated[Route, placeholders("id")]
    ids: list[str] = []
    success: int = Field(200, ge=200, lt=300)
    status: Annotated[Route, placeholders("id", needs="id")] | None = None
    headers: list[str] = ["authorization"]


class KeptText(Table):
    path: SandboxPath
    reason: Sentence
    source: Sentence
    location: Regex | None = None
    channels: list[str] = []


class Declaration(Table):
    name: Name | None = None
    command: Annotated[Words, placeholders(), _shaped(r"(?s).*\S.*", "the command that starts the program")]
    arguments: Annotated[Words, placeholders()] = ""
    tested_version: str = ""
    install: str = ""
    timeout: float = Field(60, ge=0.1, le=86400)
    watch_seconds: float = Field(2, ge=1, le=3600)
    borrow: list[Variable] = []
    env: dict[Variable, Template] = {}
    files: dict[SandboxPath, Template] = {}
    model: Model | None = None
    screen: Screen
    sessions: Sessions = Sessions()
    delete: Annotated[dict[Name, Way], Field(min_length=1)]
    service: Service | None = None
    kept: list[KeptText] = []


def contradictions(declared: Declaration) -> Iterator[Mistake]:
    """The mistakes that lie between keys rather than in one."""
    model, service = declared.model, declared.service
    settings = " ".join(
        [declared.command, declared.arguments, *declared.env.values(), *declared.files.values()]
    )
    if model and "{model_url}" not in settings + ((service and service.command) or ""):
        yield ("model",), "Nothing points the program at the scripted model. Use {model_url} in env or files."
    if not model and ("{model_url}" in settings or not (service and service.url)):
        yield ("model",), 'It is missing. Add [model] with a format, such as format = "chat_completions".'
    if bool(service) != ("{service_url}" in settings):
        yield ("service",), "[service] and {service_url} go together. Use {service_url} in env or files."
    if service and bool(service.command) == bool(service.url):
        yield ("service",), "Give either a command that starts the service, or the url of a running one."
    if service and "{id}" not in service.delete and not service.ids:
        yield ("service", "delete"), "Put {id} in the path, or name the fields that hold the ids in ids."
    if model and model.finish and not model.subagent:
        yield ("model", "finish"), "It is a sub-agent's tool, so it needs model.subagent."
    if "HOME" in declared.borrow:
        yield ("borrow",), "HOME is always the sandbox's own. Leave it out."
    yield from _in_sessions(declared.sessions)
    for name, way in declared.delete.items():
        yield from ((("delete", name, *where), problem) for where, problem in _in_way(name, way, declared))


def names_a_session(action: Action) -> bool:
    return "{id}" in f"{action.arguments} {action.keys}" or selects(action)


def selects(action: Action) -> bool:
    return any(step.verb == "select" for step in action.keys)


def _in_sessions(sessions: Sessions) -> Iterator[Mistake]:
    for key, action in (("resume", sessions.resume), ("fork", sessions.fork), ("list", sessions.listing)):
        if action and action.arguments is None and not action.keys:
            yield ("sessions", key), 'Give arguments or keys, as in { arguments = "--resume {id}" }.'
        elif action and key != "list" and not names_a_session(action):
            yield ("sessions", key), "It has to name the session, with {id} or a select step."
    if sessions.resume and not sessions.not_found:
        yield ("sessions", "resume"), "Add sessions.not_found: what the program says to an unknown session."
    if sessions.fork and not sessions.resume:
        yield ("sessions", "fork"), "A fork is checked by resuming it, so add sessions.resume."
    if sessions.id and sessions.id.groups > 1:
        yield ("sessions", "id"), "Keep one group, around the id. Write the others as (?:...)."


def _in_way(name: str, way: Way, declared: Declaration) -> Iterator[Mistake]:
    by_position = "{position}" in (way.arguments or "")
    if way.arguments is None and not way.keys:
        yield (), 'Give keys, such as ["enter /delete"], or arguments, such as "delete {id}".'
    elif way.arguments is not None and not (names_a_session(way) or by_position):
        yield ("arguments",), "A second process has to be told the session, with {id} or a select step."
    if name == BY_ID and (way.arguments is None or selects(way) or by_position or "{title}" in str(way.keys)):
        yield (), f"delete.{BY_ID} takes arguments and goes by {{id}} alone. Give this way another name."
    if BY_ID not in declared.delete and "{id}" in (way.arguments or "") and not way.keys:
        yield (), f"Name it delete.{BY_ID}, so that a repeated delete and an unknown id are tried too."
    if by_position != bool(way.position) or (by_position and not declared.sessions.listing):
        yield ("position",), "{position} in arguments, the position key and sessions.list go together."
    if way.position and way.position.groups != 1:
        yield ("position",), "It needs one group, around the row's number."
    if bool(way.asks) != bool(way.yes):
        yield (
            ("asks" if way.asks else "yes",),
            "asks and yes go together: the question, and the keys for yes.",
        )
    for step in way.keys:
        if step.verb == "select":
            break
        if step.verb == "press" and {"up", "down"} & set(step.argument.lower().split()):
            yield ("keys",), 'Counting rows could delete the wrong one. Use a step such as "select >".'
