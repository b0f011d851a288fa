"""What the model is to do in one turn."""

import shlex
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .dialect import Tool


class Gate:
    """Holds a reply in mid-stream until it is released."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.released = threading.Event()


@dataclass(frozen=True)
class Shell:
    command: str
    # By the tool that the product asks approval for.
    guarded: bool = False


@dataclass(frozen=True)
class Spawn:
    """Start a sub-agent on this turn, and wait for it."""

    turn: "Turn"


Usage = Literal["full", "no_cache", "none", "huge"]


@dataclass
class Turn:
    """`cue` is a marker in the prompt, by which the model knows the turn."""

    cue: str
    reply: str
    prompt: str = ""
    steps: list[Shell | Spawn | Tool] = field(default_factory=list)
    reasoning: str = ""
    title: str = ""
    attachments: list[Path] = field(default_factory=list)
    hold: Gate | None = None
    # While this is a list, each side request about the turn waits at a gate that is added to it.
    side_holds: list[Gate] | None = None
    # How much the provider tells about the tokens used.
    usage: Usage = "full"
    # The provider answers with an error, which quotes the cue.
    fails: bool = False

    def __post_init__(self) -> None:
        self.prompt = self.prompt or f"{self.cue} please go on"

    def with_descendants(self) -> list["Turn"]:
        spawned = [step.turn for step in self.steps if isinstance(step, Spawn)]
        return [self, *(turn for child in spawned for turn in child.with_descendants())]


def halves(marker: str) -> tuple[str, str]:
    return marker[: len(marker) // 2], marker[len(marker) // 2 :]


def printing(marker: str) -> str:
    """A command that prints the marker without holding it, so that only its output can leak it."""
    return shlex.join(["printf", r"%s%s\n", *halves(marker)])
