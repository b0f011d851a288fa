"""Every key of a target file. docs/target-file.md is its reference."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from ...core.capabilities import BY_ID, FEATURES
from ...core.validation import NOT_BLANK, Mistake, TomlTable, shaped
from ...model.formats import FORMATS
from .http_rules import in_requests
from .releases import holder
from .values import KeyStep, OnScreen, Regex, SandboxPath, Steps, Words, one_of, placeholders

ADDRESS = r"https?://[^/@\s]+/?"
Name = Annotated[str, shaped(r"\w[\w-]{0,39}", "a short name of letters, digits and hyphens")]
Variable = Annotated[str, shaped(r"[^=\0]+", "a variable's name")]
Route = Annotated[str, shaped(r"[A-Z]+ /\S*", 'a method and a path, such as "DELETE /sessions/{id}"')]
Template = Annotated[str, placeholders(lenient=True)]


class ToolTable(TomlTable):
    name: str
    namespace: str = ""
    arguments: Annotated[dict[str, Any], Field(min_length=1)]


class ModelTable(TomlTable):
    format: Annotated[str, one_of([wire.name for wire in FORMATS])]
    shell: Annotated[ToolTable | None, placeholders("command", needs="command")] = None
    subagent: Annotated[ToolTable | None, placeholders("prompt", needs="prompt")] = None
    finish: Annotated[ToolTable | None, placeholders("reply", needs="reply")] = None
    wait: Annotated[ToolTable | None, placeholders("child", needs="child")] = None
    guarded: Annotated[ToolTable | None, placeholders("command", needs="command")] = None
    tools: list[Annotated[ToolTable, placeholders("marker", "file", needs="marker")]] = []
    child_id: Regex | None = None
    side_request: Regex | None = None
    not_a_prompt: Regex | None = None
    title: Annotated[str, placeholders("title", needs="title")] = "{title}"
    stores: list[Annotated[str, one_of(["reasoning", "title"])]] = []


class ScreenTable(TomlTable):
    ready: OnScreen
    busy: OnScreen | None = None
    aborted: OnScreen | None = None
    paste: bool = False
    shows_history: bool = False
    quit: Annotated[Steps, Field(min_length=1)] = [KeyStep("press", "ctrl+d")]
    clear: Steps = []
    compact: Steps = []
    approval: OnScreen | None = None
    approve: Steps = []
    rename: Annotated[Steps, placeholders("title", needs="title")] = []
    attach: Annotated[Steps, placeholders("file", needs="file")] = []
    attachment: Annotated[str, one_of(["txt", "png"])] = "txt"


class ActionTable(TomlTable):
    """A process started with these arguments, keys typed at the interface, or one after the other."""

    arguments: Annotated[Words, placeholders("id")] | None = None
    keys: Annotated[Steps, placeholders("id", "title")] = []

    @property
    def selects(self) -> bool:
        return any(step.verb == "select" for step in self.keys)

    @property
    def goes_by_title(self) -> bool:
        return self.selects or "{title}" in str(self.keys)

    @property
    def names_a_session(self) -> bool:
        return "{id}" in f"{self.arguments} {self.keys}" or self.selects


class RequestAction(ActionTable):
    """An action that may be a request to the service."""

    request: Annotated[Route, placeholders("id")] | None = None
    body: Annotated[dict[str, Any] | None, placeholders("id")] = None

    @property
    def names_a_session(self) -> bool:
        return "{id}" in f"{self.request} {self.body}" if self.request else super().names_a_session


class SearchTable(ActionTable):
    arguments: Annotated[Words, placeholders("text")] | None = None
    keys: Annotated[Steps, placeholders("text")] = []


class SessionsTable(TomlTable):
    records: list[SandboxPath] = []
    indexes: list[SandboxPath] = []
    id: Regex | None = None
    id_columns: list[str] = ["session_id", "sessionId", "conversation_id", "thread_id", "chat_id"]
    tombstones: list[str] = []
    not_found: OnScreen | None = None
    open_elsewhere: OnScreen | None = None
    resume: RequestAction | None = None
    fork: ActionTable | None = None
    fork_blocks_delete: bool = False
    listing: RequestAction | None = Field(default=None, alias="list")
    index: ActionTable | None = None
    archive: ActionTable | None = None
    unarchive: ActionTable | None = None
    search: SearchTable | None = None


class DeleteTable(RequestAction):
    arguments: Annotated[Words, placeholders("id", "position", "project")] | None = None
    position: Regex | None = None
    asks: OnScreen | None = None
    floats: bool = False
    choose: Steps = []
    yes: Steps = []
    no: Steps = [KeyStep("press", "enter")]
    deleted: OnScreen | None = None
    refused: OnScreen | None = None
    failed: OnScreen | None = None
    after_delete: Steps = []
    after_refusal: Steps = []
    queued: bool = False

    @property
    def from_outside(self) -> bool:
        return self.arguments is not None or self.request is not None

    @property
    def takes_project(self) -> bool:
        return "{project}" in (self.arguments or "")


class EphemeralAction(ActionTable):
    arguments: Annotated[Words, placeholders("id", "text")] | None = None


class EphemeralTable(TomlTable):
    new: EphemeralAction | None = None
    resume: EphemeralAction | None = None


class ExpiryTable(TomlTable):
    days: int = Field(400, ge=1, le=10000)
    dates: list[Annotated[str, one_of(["name", "text", "mtime"])]] = []
    sql: dict[SandboxPath, Annotated[str, shaped(r"(?s).*:id\b.*", "a statement with :id in it")]] = {}
    clean_up: ActionTable = ActionTable()
    with_id: Annotated[Words, placeholders("id", needs="id")] | None = None


class ReleaseTable(TomlTable):
    """Its other keys are those of the file. They are checked once they are laid over it."""

    model_config = ConfigDict(extra="allow")

    up_to: Annotated[str, shaped(r"\d{1,9}(\.\d{1,9}){1,3}", 'a version, such as "1.2.0"')]
    without: list[str] = []


class ServiceTable(TomlTable):
    command: Annotated[Words, placeholders("port", "store", needs="port")] | None = None
    url: Annotated[str, shaped(ADDRESS, "of the form http(s)://host[:port]")] | None = None
    delete: Annotated[Route, placeholders("id")]
    ids: list[str] = []
    success: int = Field(200, ge=200, lt=300)
    status: Annotated[Route, placeholders("id", needs="id")] | None = None
    headers: list[str] = ["authorization"]
    version: Annotated[Words, placeholders(), NOT_BLANK] | None = None


class KeptTable(TomlTable):
    path: SandboxPath
    reason: Annotated[str, NOT_BLANK]
    source: Annotated[str, NOT_BLANK]
    location: Regex | None = None
    channels: list[str] = []


class Declaration(TomlTable):
    name: Name | None = None
    command: Annotated[Words, placeholders(), NOT_BLANK]
    arguments: Annotated[Words, placeholders()] = ""
    tested_version: str = ""
    install: str = ""
    namesakes: dict[str, Annotated[str, NOT_BLANK]] = {}
    timeout: float = Field(60, ge=0.1, le=86400)
    watch_seconds: float = Field(2, ge=1, le=3600)
    batch_seconds: float = Field(0, ge=0, le=3600)
    parallel: bool = False
    lacks: list[Annotated[str, one_of(FEATURES)]] = []
    borrow: list[Variable] = []
    env: dict[Variable, Template] = {}
    files: dict[SandboxPath, Template] = {}
    model: ModelTable | None = None
    screen: ScreenTable
    sessions: SessionsTable = SessionsTable()
    delete: Annotated[dict[Name, DeleteTable], Field(min_length=1)]
    service: ServiceTable | None = None
    kept: list[KeptTable] = []
    ephemeral: EphemeralTable = EphemeralTable()
    expiry: ExpiryTable | None = None
    release: list[ReleaseTable] = Field([], max_length=20)

    def features(self) -> dict[str, tuple[str, object]]:
        """For each of `FEATURES` that a file can describe: the key for it, and whether this file has that."""
        model, screen, sessions, service = self.model, self.screen, self.sessions, self.service
        stores, shell = model.stores if model else [], ("model.shell", model and model.shell)
        return dict.fromkeys(("arguments", "tool", "spill", "removed_file"), shell) | {
            "reasoning": ('"reasoning" in model.stores', "reasoning" in stores),
            "title": ('"title" in model.stores, or screen.rename', "title" in stores or screen.rename),
            "attachment": ("screen.attach", screen.attach),
            "draft": ("screen.clear", screen.clear),
            "tools": ("model.tools", model and model.tools),
            "compaction": ("screen.compact", screen.compact),
            "approval": ("screen.approval", screen.approval),
            "search": ("sessions.search", sessions.search),
            "subagent": ("model.subagent", model and model.subagent),
            "fork": ("sessions.fork", sessions.fork),
            "confirmation": ("delete.NAME.asks", any(way.asks for way in self.delete.values())),
            "resume": ("sessions.resume", sessions.resume),
            "list": ("sessions.list", sessions.listing),
            "screen": ("screen.shows_history", screen.shows_history),
            "delete_by_id": (f"delete.{BY_ID}", BY_ID in self.delete),
            "busy_delete": ("screen.busy", screen.busy),
            "service": ("[service]", service),
            "status": ("service.status", service and service.status),
            "user_config": ("files under home/", any(path.startswith("home/") for path in self.files)),
            "ephemeral": ("ephemeral.new", self.ephemeral.new),
            "ephemeral_resume": ("ephemeral.resume", self.ephemeral.resume),
            "expiry": ("[expiry]", self.expiry),
        }

    def contradictions(self) -> Iterator[Mistake]:
        yield from _at_the_top(self)
        yield from _in_sessions(self.sessions)
        yield from _in_the_past(self)
        yield from in_requests(self)
        for name, way in ((name, way) for name, way in self.delete.items() if not way.request):
            yield from ((("delete", name, *where), problem) for where, problem in _in_way(name, way, self))
        for index, rule in enumerate(self.kept):
            yield from ((("kept", index, "path"), problem) for problem in _in_kept(rule, self.sessions))


def _at_the_top(declared: Declaration) -> Iterator[Mistake]:
    model, service = declared.model, declared.service
    settings = str([declared.command, declared.arguments, declared.env, declared.files])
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
    if model and bool(model.wait) != bool(model.child_id and model.child_id.groups == 1 and model.subagent):
        yield ("model", "wait"), "It goes with model.subagent, and a model.child_id that has one group."
    approval = [model and model.guarded, declared.screen.approval, declared.screen.approve]
    if any(approval) and not all(approval):
        yield ("screen", "approval"), "model.guarded, screen.approval and screen.approve go together."
    if "HOME" in declared.borrow:
        yield ("borrow",), "HOME is always the sandbox's own. Leave it out."
    for feature, (key, described) in declared.features().items():
        if described and feature in declared.lacks:
            yield ("lacks",), f'It names "{feature}", but the file has {key}. Remove one of the two.'


def _in_the_past(declared: Declaration) -> Iterator[Mistake]:
    expiry, resumes = declared.expiry, declared.sessions.resume
    for key, action in declared.ephemeral:
        if action and action.arguments is None and not action.keys:
            yield ("ephemeral", key), 'Give arguments or keys, as in { arguments = "--ephemeral {text}" }.'
        elif action and action.keys and "{text}" in (action.arguments or ""):
            yield ("ephemeral", key), "With {text} the program takes one turn and exits, so it gets no keys."
        elif action and key == "new" and action.names_a_session:
            yield ("ephemeral", key), "A new session has no id to name."
        elif action and key == "resume" and not (action.names_a_session and resumes):
            yield ("ephemeral", key), "It has to name the session, with {id}, and needs sessions.resume."
    if expiry and not (expiry.dates or expiry.sql):
        yield ("expiry",), 'Say how a session is aged, with sql or with dates, such as ["mtime"].'
    if expiry and (declared.service or not resumes):
        yield ("expiry",), "It needs sessions.resume. It ages only what is local, so not with [service]."
    if expiry and expiry.clean_up.names_a_session:
        yield ("expiry", "clean_up"), "The product has to find the old session itself, so name none."
    for index, release in enumerate(declared.release):
        for key in {"name", "command", "service", "release"}.intersection(release.model_extra or ()):
            yield ("release", index, key), "It is the same for every release. Leave it out here."
        for key in (key for key in release.without if not _is_set(declared, key)):
            yield ("release", index, "without"), f'The file has no key "{key}" to leave out.'


def _is_set(declared: Declaration, dotted: str) -> bool:
    table, name = holder(declared.model_dump(by_alias=True, exclude_unset=True, warnings=False), dotted)
    return name in table


def _in_kept(rule: KeptTable, sessions: SessionsTable) -> Iterator[str]:
    anywhere = not rule.location or all(map(rule.location.search, ("line 1", "table a, column b, row 2")))
    spoken = not rule.channels or any(re.search("prompt|reply|followup", name) for name in rule.channels)
    for glob in (sessions.records or ["home/*"]) if anywhere and spoken else ():
        if fnmatchcase(glob, rule.path) and fnmatchcase(glob.replace("*", "*/*"), rule.path):
            yield (
                f"It covers the session records, {glob}, so a delete that removes nothing would pass. "
                "Narrow its path, location or channels."
            )


def _in_sessions(sessions: SessionsTable) -> Iterator[Mistake]:
    actions = {"resume": sessions.resume, "fork": sessions.fork, "list": sessions.listing}
    for key, action in (actions | {"index": sessions.index, "search": sessions.search}).items():
        if action and action.arguments is None and not (action.keys or getattr(action, "request", None)):
            yield ("sessions", key), 'Give arguments or keys, as in { arguments = "--resume {id}" }.'
        elif action and key in ("resume", "fork") and not action.names_a_session:
            yield ("sessions", key), "It has to name the session, with {id} or a select step."
        elif action and key == "search" and "{text}" not in str(action):
            yield ("sessions", key), "It has to hold {text}."
    if sessions.resume and not (sessions.not_found or sessions.resume.request):
        yield ("sessions", "resume"), "Add sessions.not_found: what the program says to an unknown session."
    if sessions.fork and not sessions.resume:
        yield ("sessions", "fork"), "A fork is checked by resuming it, so add sessions.resume."
    moves = [sessions.archive, sessions.unarchive]
    if any(moves) and not (sessions.resume and all(m and m.names_a_session and not m.keys for m in moves)):
        yield (
            ("sessions", "archive"),
            "It goes with unarchive and resume. Give it and unarchive {id}, no keys.",
        )
    if sessions.id and sessions.id.groups > 1:
        yield ("sessions", "id"), "Keep one group, around the id. Write the others as (?:...)."


def _in_way(name: str, way: DeleteTable, declared: Declaration) -> Iterator[Mistake]:
    by_position = "{position}" in (way.arguments or "")
    if way.arguments is None and not way.keys:
        yield (), 'Give keys, such as ["enter /delete"], or arguments, such as "delete {id}".'
    elif way.arguments is not None and not (way.names_a_session or by_position or way.takes_project):
        yield ("arguments",), "A second process has to be told the session, with {id} or a select step."
    if name == BY_ID and (way.arguments is None or way.goes_by_title or by_position or way.takes_project):
        yield (), f"delete.{BY_ID} takes arguments and goes by {{id}} alone. Give this way another name."
    if BY_ID not in declared.delete and "{id}" in (way.arguments or "") and not way.keys:
        yield (), f"Name it delete.{BY_ID}, so that a repeated delete and an unknown id are tried too."
    by_project = all(other.takes_project for other in declared.delete.values())
    if way.takes_project and (declared.service or declared.sessions.fork or not by_project):
        yield ("arguments",), "{project} goes with neither [service], sessions.fork nor a way without it."
    if way.queued and way.arguments is not None:
        yield ("queued",), "Only keys at the session's own interface can wait for the end of its turn."
    if by_position != bool(way.position) or (by_position and not declared.sessions.listing):
        yield ("position",), "{position} in arguments, the position key and sessions.list go together."
    if way.position and way.position.groups != 1:
        yield ("position",), "It needs one group, around the row's number."
    if bool(way.asks) != bool(way.yes) or (way.choose and not way.asks):
        key = "asks" if way.asks else "yes"
        yield (key,), "asks and yes go together: the question, and the keys for yes."
    for step in way.keys:
        if step.verb == "select":
            break
        if step.verb == "press" and {"up", "down"} & set(step.argument.lower().split()):
            yield ("keys",), 'Counting rows could delete the wrong one. Use a step such as "select >".'
