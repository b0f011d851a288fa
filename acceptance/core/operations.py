"""The steps that plans are made of. Each is data, and names its sessions; the engine performs it."""

from dataclasses import dataclass
from typing import Literal

from .manifest import Role

# For a delete whose later writes are caught by the full watch that ends its sandbox.
SHORT_WATCH = 2.0


@dataclass(frozen=True)
class Operation:
    """A target adds one of its own with a subclass, and a function under `@perform.register`."""


@dataclass(frozen=True)
class OnSession(Operation):
    session: str


@dataclass(frozen=True)
class Open(OnSession):
    """Start a new session. Unless it is the root, it is killed when its case ends."""

    role: Role = "probe"
    # The check that it is made for. See `Session.check`.
    check: str = ""


@dataclass(frozen=True)
class Say(OnSession):
    """One turn. Its markers are `prompt` and `reply`, or `LABEL` and `LABEL_reply`."""

    label: str = ""
    # It also runs a tool and starts a sub-agent, where the target can, so that every store has the session.
    with_family: bool = False
    # It also runs a command that prints the marker `tool`.
    with_tool: bool = False


@dataclass(frozen=True)
class Rename(OnSession):
    """Give an open session the marker `title` as its name."""


@dataclass(frozen=True)
class Archive(OnSession):
    """Put a closed session away. Until it is taken out again, the product may store it as it likes."""


@dataclass(frozen=True)
class Unarchive(OnSession):
    """Take it out of the archive. It has to be whole again."""


@dataclass(frozen=True)
class Plant(OnSession):
    """One turn with a marker in every channel. The turn `followup` removes its scratch file."""


@dataclass(frozen=True)
class PlantControl(OnSession):
    """The control's turn. It also leaves files of the user's in the workspace."""


@dataclass(frozen=True)
class Provoke(OnSession):
    """Send it down the product's rare paths, each with a marker of its own. It is open afterwards."""


@dataclass(frozen=True)
class SearchSessions(Operation):
    """Build the product's index, and use its search for the prompts of the deleted sessions."""


@dataclass(frozen=True)
class Draft(OnSession):
    """Type a marker and never send it, where the target has drafts."""


@dataclass(frozen=True)
class Fork(OnSession):
    """Take a turn for the fork to inherit, and fork. Afterwards the fork is open, and its source is not."""

    fork: str
    role: Role = "fork"
    check: str = ""


@dataclass(frozen=True)
class Close(OnSession):
    """Leave as a user would. A session that is not open is left alone."""

    # Its session was taken from under it. It gets a while to write what it would at exit, and is then killed.
    may_hang: bool = False


@dataclass(frozen=True)
class Kill(OnSession):
    """Leave with no chance to save."""


@dataclass(frozen=True)
class Resume(OnSession):
    """Open it again, and record whether the product did."""

    # A refusal stalls the case.
    required: bool = False


@dataclass(frozen=True)
class Recall(OnSession):
    """Resume a kept session, and record what it shows, and what it sends to the model with one more turn."""

    label: str = "resumed"


@dataclass(frozen=True)
class Preload(Operation):
    """These are about to be resumed."""

    sessions: tuple[str, ...]


@dataclass(frozen=True)
class List(Operation):
    """Read the product's list of sessions. With `optional`, a target that has none is passed over."""

    optional: bool = False


@dataclass(frozen=True)
class FollowUp(OnSession):
    """A new session takes a turn, unless one has since the last delete and the last start."""

    # Otherwise it goes through its prompt history and is killed, which sets off recovery at the next start.
    closes: bool = True


@dataclass(frozen=True)
class Cancel(OnSession):
    """Open the confirmation, take its default, and take the turn `followup`."""

    # Take only the turn, unless an earlier `Cancel` showed that the default deletes nothing.
    if_harmless: bool = False


@dataclass(frozen=True)
class Delete(OnSession):
    """Delete an idle session. Without a way, it is the target's first."""

    way: str = ""


@dataclass(frozen=True)
class DeleteDuringTurn(OnSession):
    """Try during a reply, a tool call and an approval prompt. It opens the session, and more if that goes."""

    way: str
    check: str


@dataclass(frozen=True)
class DeleteBeforeReply(OnSession):
    """Open it, and delete it after its first turn, while the reply to a side request is held back."""

    way: str
    check: str


@dataclass(frozen=True)
class DeleteAgain(OnSession):
    """Delete a deleted session by its id."""


@dataclass(frozen=True)
class DeleteUnknown(Operation):
    """Delete a session that never existed."""


@dataclass(frozen=True)
class DeleteLookalike(OnSession):
    """Delete by a made-up id, modelled on this session's."""

    resembles: Literal["a position", "the start of a real id"]


@dataclass(frozen=True)
class Watch(Operation):
    """Give late writes their time, counted from the last delete, and wait for the sandbox to fall quiet."""

    # Cut the target's own `watch_seconds` to this.
    at_most: float | None = None


@dataclass(frozen=True)
class Scan(Operation):
    """Search the sandbox, and read the records of its sessions."""

    when: str
    # These are whole now. Their text gets a moment to arrive, and later scans are compared with this one.
    baseline_of: tuple[str, ...] = ()
    # A turn is under way, so its text is taken as it is.
    in_turn: bool = False
    # It also seeks the ids of the deleted sessions.
    with_ids: bool = False


@dataclass(frozen=True)
class AskService(Operation):
    """Record the last delete's requests, and which turns the service knows. With no service, nothing."""

    # With their sub-agents, and the control. Empty means every session of the sandbox.
    sessions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replay(OnSession):
    """Send the request that deleted it again."""


@dataclass(frozen=True)
class Start(Operation):
    """Start the target's servers."""


@dataclass(frozen=True)
class Stop(Operation):
    """End the target's servers in an orderly way."""


@dataclass(frozen=True)
class Pause(OnSession):
    """Wait for an operator, who inspects the databases before this session's delete."""


@dataclass(frozen=True)
class Stage(Operation):
    """Print a line for scripts."""

    name: str
