"""Which steps a generated history can take, and the plan that plays them and checks the outcome."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..core.capabilities import BY_ID, Capabilities
from ..core.case import Case
from ..core.generated import NAMES, Name, Steps, UserStep
from ..core.manifest import MAIN
from ..core.operations import (
    Archive,
    Close,
    DeleteAgain,
    Fork,
    Kill,
    List,
    Open,
    Operation,
    Recall,
    Rename,
    Resume,
    Say,
    Scan,
    Start,
    Stop,
    Unarchive,
    Watch,
)
from ..oracle.checks import story_checks
from ..oracle.explored import EXPLORE, intact_check
from . import story
from .ways import delete_and_leave

# The runner plays the histories once the run's own plan has ended, so this only brings the checks.
EXPLORING = Case("play generated histories", [], EXPLORE, standalone=True)


@dataclass(frozen=True)
class Repertoire:
    """What a target can do. `optional` has those of resume, rename and archive that it offers."""

    capabilities: Capabilities
    optional: frozenset[str]


@dataclass
class World:
    """The sessions after some steps, as they should be."""

    repertoire: Repertoire
    steps: list[UserStep] = field(default_factory=list)
    # One of open, closed, archived and deleted.
    states: dict[Name, str] = field(default_factory=dict)

    def possible(self) -> list[UserStep]:
        unused = [name for name in NAMES if name not in self.states]
        steps = [UserStep(do="open", session=name) for name in unused]
        steps += [step for name in self.states for step in self._possible_on(name, unused)]
        return steps + [UserStep(do="restart")] * bool(self.steps and self.steps[-1].do != "restart")

    def take(self, step: UserStep) -> None:
        self.steps.append(step)
        if step.do == "restart":
            self.states |= dict.fromkeys(self.named("open"), "closed")
        if step.session and step.do in STATE_AFTER:
            self.states[step.session] = STATE_AFTER[step.do]
        if step.fork:
            self.states[step.fork] = "open"

    def named(self, *states: str) -> list[Name]:
        return [name for name, state in self.states.items() if state in states]

    def _possible_on(self, name: Name, unused: list[Name]) -> Iterator[UserStep]:
        can, optional, state = self.repertoire.capabilities, self.repertoire.optional, self.states[name]
        done = {step.do for step in self.steps if step.session == name}
        is_open = state == "open"
        allowed = {
            "say": is_open,
            # A session has one marker for each of these two channels.
            "tool": is_open and "tool" in can.channels and "tool" not in done,
            "rename": is_open and "rename" in optional and "rename" not in done,
            "subagent": is_open and can.subagent_depth > 0,
            "close": is_open,
            "kill": is_open,
            "resume": state == "closed" and "resume" in optional,
            "archive": state in ("open", "closed") and "archive" in optional,
            "unarchive": state == "archived",
            "delete_again": state == "deleted" and BY_ID in can.delete_ways,
        }
        yield from (UserStep(do=do, session=name) for do, is_allowed in allowed.items() if is_allowed)
        if is_open and can.forks != "no":
            yield from (UserStep(do="fork", session=name, fork=fork) for fork in unused)
        forks = [step.fork for step in self.steps if step.fork and step.session == name]
        if state == "deleted" or (can.forks == "blocking" and set(forks) - set(self.named("deleted"))):
            return
        related = bool(forks) or any(step.fork == name for step in self.steps)
        for way in can.delete_ways:
            if (is_open or way == BY_ID) and not (related and way in can.ways_by_title):
                yield UserStep(do="delete", session=name, way=way)


STATE_AFTER = {
    **dict.fromkeys(("open", "resume", "unarchive"), "open"),
    **dict.fromkeys(("fork", "close", "kill"), "closed"),
    "archive": "archived",
    "delete": "deleted",
}


def playable(steps: Iterable[UserStep], repertoire: Repertoire) -> Steps:
    """Those of the steps that can be taken, one after the other. With no delete among them, none."""
    world = World(repertoire)
    for step in steps:
        if step in world.possible():
            world.take(step)
    return tuple(world.steps) if world.named("deleted") else ()


def cases_for(steps: Steps, repertoire: Repertoire) -> list[Case]:
    """The steps beside a control, and then what follows the root's delete in the story."""
    world, operations = World(repertoire), list[Operation]()
    deleted: list[str] = [step.session for step in steps if step.do == "delete"]
    for step in steps:
        operations += _operations(step, world, deleted)
        world.take(step)
    operations += [Watch(), Scan("after the last step")]
    for name in world.named("open"):
        # A program that was open during a delete may still hold its text, or a file that it replaced.
        operations += [Say(name, "parting"), Close(name)]
    cases = [part for part in story.opening(MAIN) if isinstance(part, Case)]
    cases += [Case("take the steps", operations)]
    cases += story.restart(MAIN, warm=repertoire.capabilities.has_service)
    for gone in deleted:
        cases += [Case(f"try to resume {gone}", [Resume(gone), Kill(gone)], story_checks("resume.refused"))]
    cases += story.recall(MAIN)
    for name in world.named("open", "closed", "archived"):
        recall = [*[Unarchive(name)] * (name in world.named("archived")), Recall(name)]
        cases += [Case(f"resume {name}", recall, [intact_check(name)])]
    return [*cases, *story.closing(MAIN, follow_up=False, watch=False)]


def _operations(step: UserStep, world: World, deleted: list[str]) -> list[Operation]:
    name, number = step.session, len(world.steps) + 1
    when, label = f"after step {number}", f"step_{number}"
    whole = Scan(when, (name, step.fork) if step.fork else (name,))

    def check_of(session: str) -> str:
        return "" if session in deleted else intact_check(session).id

    plays: dict[str, list[Operation]] = {
        "open": [Open(name, check=check_of(name)), Say(name), whole],
        "say": [Say(name, label), whole],
        "tool": [Say(name, label, with_tool=True), whole],
        "subagent": [Say(name, label, with_family=True), whole],
        "fork": [Fork(name, step.fork, "probe", check_of(step.fork)), Say(step.fork), whole],
        "rename": [Rename(name), whole],
        "close": [Close(name), Scan(when)],
        "kill": [Kill(name), Scan(when)],
        "resume": [Resume(name, required=True), Scan(when)],
        "archive": [Close(name), Archive(name), Scan(when)],
        "unarchive": [Unarchive(name), Resume(name, required=True), Scan(when)],
        "delete": [List(optional=True), *delete_and_leave(name, step.way, when)],
        "delete_again": [DeleteAgain(name), Scan(when)],
        "restart": [*map(Close, world.named("open")), Stop(), Scan(when), Start()],
    }
    return plays[step.do]
