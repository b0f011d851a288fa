"""The main story: hold a control, plant the root, delete it, restart, and go on working."""

from collections.abc import Iterator

from ..core.capabilities import BY_ID, Capabilities
from ..core.case import Case, Moment
from ..core.manifest import MAIN, control_name
from ..core.operations import (
    AskService,
    Cancel,
    Close,
    Delete,
    DeleteAgain,
    DeleteUnknown,
    Draft,
    FollowUp,
    Fork,
    Kill,
    List,
    Open,
    Operation,
    Pause,
    Plant,
    PlantControl,
    Preload,
    Provoke,
    Recall,
    Replay,
    Resume,
    Say,
    Scan,
    SearchSessions,
    Stage,
    Start,
    Stop,
    Watch,
)
from ..core.options import Options
from ..oracle.checks import REPEAT, story_checks

# A moment stands for the cases that are played then.
CaseOrMoment = Case | Moment
FORGOTTEN = story_checks("screen.forgotten", "model.forgotten", "wire.forgotten")


def opening(sandbox: str, *, with_control: bool = True) -> Iterator[CaseOrMoment]:
    name, main = control_name(sandbox), sandbox == MAIN
    yield "prepared"
    yield Case("start the target", [*[Stage("source_cli_starting")] * main, Start()])
    if with_control:
        talk = [Open(name, "control" if main else "probe"), PlantControl(name), Close(name)]
        scan = Scan("after the control's turn", (name,))
        yield Case("hold the control session", [*[Stage("control_conversation")] * main, *talk, scan])
    yield "started"


def story(capabilities: Capabilities, options: Options) -> Iterator[CaseOrMoment]:
    yield from _planting(capabilities)
    yield Case("provoke further copies", [Provoke("root")], story_checks("markers.planted"))
    yield "planted"
    yield Case("scan before the delete", [Draft("root"), Scan("before the root's delete", ("root",))])
    if options.pause_before_delete:
        yield Case("pause", [Pause("root")])
    yield Case("delete the root", [Stage("confirm_delete"), Delete("root")], story_checks("delete.confirmed"))
    yield Case(
        "watch for late writes", [Watch(), Scan("after the delete"), Stage("formal_receipt_and_restart")]
    )
    if capabilities.has_service:
        # Before the replay, which could finish what the first request left undone.
        yield Case("ask the service", [AskService()], story_checks("remote.gone"))
        yield Case("send the same request again", [Replay("root")], story_checks("delete.replay"))
    yield "deleted"
    yield Case("leave the deleted session", [Close("root")], story_checks("delete.confirmed"))
    yield from restart(MAIN, warm=True)
    tried = [Preload(("root", "control", "fork")), Resume("root"), Kill("root")]
    yield Case("try to resume the root", tried, story_checks("resume.refused"))
    yield from recall(MAIN)
    if capabilities.forks != "no":
        yield Case("resume the fork", [Recall("fork")], story_checks("fork.intact"))
    yield Case("delete a session that never existed", [DeleteUnknown()], story_checks("delete.missing"))
    if BY_ID in capabilities.delete_ways:
        yield Case("delete the root again", [DeleteAgain("root")], [REPEAT])
    yield "restarted"


def restart(sandbox: str, *, warm: bool) -> Iterator[Case]:
    """Caches, indexes and crash recovery bring text back now, if they ever do."""
    if warm:
        # A restart also empties memory, from which a server may still send or save the deleted text.
        yield Case("talk in a new session before the restart", [FollowUp(_named(sandbox, "warm"))], FORGOTTEN)
    yield Case(
        "stop the target, scan, and start it again", [Stop(), Scan("after the target exited"), Start()]
    )
    yield Case(
        "talk in a new session, and kill it", [FollowUp(_named(sandbox, "fresh"), closes=False)], FORGOTTEN
    )


def recall(sandbox: str) -> Iterator[Case]:
    yield Case("list the sessions", [List()], story_checks("resume.refused"))
    yield Case("use the product's search", [SearchSessions()], story_checks("screen.forgotten"))
    yield Case("resume the control", [Recall(control_name(sandbox))], story_checks("control.intact"))


def closing(sandbox: str, *, follow_up: bool, watch: bool) -> Iterator[Case]:
    if follow_up:
        yield Case("talk in one more session", [FollowUp(_named(sandbox, "last"))], FORGOTTEN)
    scan = Scan("after a restart and more work", with_ids=sandbox == MAIN)
    yield Case("stop, and scan once more", [*[Watch()] * watch, AskService(), Stop(), scan])


def forked(source: str, fork: Fork) -> list[Operation]:
    """Give an open source a past and fork it. What it says from here on is its own."""
    held = Scan(f"after the {fork.fork}'s turn", (fork.fork,))
    return [fork, Say(fork.fork), Close(fork.fork), held, Resume(source, required=True)]


def _planting(capabilities: Capabilities) -> Iterator[Case]:
    if capabilities.forks == "blocking":
        # Where a fork blocks the delete, it gets a source of its own, so that the root can still go.
        name = "fork-source"
        fork = [Open(name, check="fork.intact"), *forked(name, Fork(name, "fork")), Say(name)]
        delete = [
            Scan(f"before the {name}'s delete", (name,)),
            Delete(name),
            AskService((name,)),
            Close(name),
        ]
        yield Case("delete a session that has a fork", [*fork, *delete], story_checks("fork.intact"))
    root: list[Operation] = [Stage("root_and_child_conversation"), Open("root", "root")]
    title, rest = "open the root session", root
    if capabilities.forks == "independent":
        # The root is closed after its fork, and can start up again during the next case.
        *forking, resume = forked("root", Fork("root", "fork"))
        yield Case(title, [*root, *forking, List(optional=True), Preload(("root",))])
        title, rest = "go back to the root", [resume]
    if capabilities.frames:
        # A throwaway session comes first, since a default that deletes would take the root too early.
        name = "cancel"
        talk = [Open(name, check="menu.cancel"), Say(name), Scan("before the menu's default", (name,))]
        cancel = [Cancel(name), Close(name), Scan("after the menu's default")]
        yield Case(
            "take the menu's default on a throwaway session", [*talk, *cancel], story_checks("menu.cancel")
        )
    yield Case(title, rest)
    yield Case("plant the root's markers", [Plant("root"), Stage("cancel_then_continue")])
    if capabilities.frames:
        yield Case(
            "take the menu's default, and go on",
            [Cancel("root", if_harmless=True)],
            story_checks("menu.cancel"),
        )
    else:
        yield Case("go on talking", [Say("root", "followup")])


def _named(sandbox: str, name: str) -> str:
    return name if sandbox == MAIN else f"{sandbox}-{name}"
