"""What a target can do. It is saved with the run, so that the oracle needs no target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# The way to delete that needs no open conversation: `Target.delete_by_id`.
BY_ID = "command"

# Where a conversation can hold text, beyond its prompts and replies.
CHANNELS = {
    "reasoning": "stored reasoning",
    "title": "session titles",
    "arguments": "tool calls",
    "tool": "tool output",
    "spill": "long tool output",
    "removed_file": "tool that writes files",
    "attachment": "attachments",
    "draft": "drafts",
}
# What is done to a session, or after its delete, because products then store or show text in other places.
PROVOCATIONS = {
    "resumed": "way to resume a session",
    "long_prompt": "long prompts",
    "paste": "bracketed paste",
    "tools": "memory, edit or to-do tool",
    "approved": "approval prompt",
    "compaction": "compaction",
    "failed_turn": "way to survive a failed turn",
    "derived": "side requests",
    "late_reply": "side request that outlasts its turn",
    "approval": "approval prompt",
    "history": "prompt history",
    "search": "search",
}
FEATURES = {
    **CHANNELS,
    **{name: PROVOCATIONS[name] for name in ("tools", "compaction", "late_reply", "approval", "search")},
    "subagent": "sub-agents",
    "fork": "forks",
    "confirmation": "confirmation",
    "resume": "way to resume a session",
    "list": "list of sessions",
    "screen": "display of a conversation",
    "delete_by_id": "delete by id",
    "busy_delete": "delete during a turn",
    "service": "service",
    "status": "status route",
    "replay": "request ids for deletes",
    "user_config": "user configuration",
    "ephemeral": "ephemeral sessions",
    "ephemeral_resume": "ephemeral turn in a stored session",
    "expiry": "retention of its own",
}

SkipCause = Literal["product_lacks", "not_described"]


@dataclass(frozen=True)
class Skip:
    """Why something was not tested: the product lacks it, or the target does not describe it."""

    reason: str
    cause: SkipCause = "product_lacks"


NO_SUCH_WAY = Skip("This release of the product does not have this way to delete.")


@dataclass(frozen=True)
class Kept:
    """Text that the product's own documents say outlives a delete."""

    # A glob on the path in the sandbox. `*` also matches `/`.
    path: str
    reason: str
    source: str
    # A pattern that the finding's location must contain, such as a table's name.
    location: str = ""
    # Empty means every channel.
    channels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Capabilities:
    """Each field is the attribute of `Target` of the same name, but for `has_service`."""

    channels: frozenset[str] = frozenset()
    subagent_depth: int = 0
    forks: Literal["no", "independent", "blocking"] = "no"
    delete_ways: tuple[str, ...] = ("menu",)
    ways_by_title: frozenset[str] = frozenset()
    closed_ways: frozenset[str] = frozenset()
    lacking_ways: tuple[str, ...] = ()
    ephemeral: frozenset[str] = frozenset()
    expires: bool = False
    chooses_ids: bool = False
    refuses_busy_delete: bool = False
    frames: tuple[str, ...] = ()
    record_globs: tuple[str, ...] = ("*",)
    kept: tuple[Kept, ...] = ()
    scripted: bool = True
    offline: bool = True
    slow_start: bool = False
    has_service: bool = False
    gives_receipts: bool = True
    lacks: frozenset[str] = frozenset()
    hints: Mapping[str, str] = field(default_factory=dict)

    def suffix(self, way: str) -> str:
        """What the ids of a further way's checks end in."""
        return f".{way}" if way in self.delete_ways[1:] else ""

    def without(self, feature: str) -> Skip:
        """Why a feature that the target does not offer goes untested."""
        if feature in self.lacks:
            return Skip(f"The product has no {FEATURES[feature]}.")
        return Skip(self.hints.get(feature, f"The target describes no {FEATURES[feature]}."), "not_described")
