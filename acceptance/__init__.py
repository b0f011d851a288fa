"""Proves that deleting a session in an AI agent really deletes it, and nothing else.

The names here are what a target written in Python needs. They load on first use, so that `wipecheck scan`
and the pytest plugin start without the harness.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .core.capabilities import Kept as Kept
    from .core.errors import NotResumed as NotResumed
    from .core.errors import Stalled as Stalled
    from .core.errors import TurnCut as TurnCut
    from .core.errors import Unsupported as Unsupported
    from .core.errors import UsageError as UsageError
    from .core.events import Answer as Answer
    from .core.events import DeleteCall as DeleteCall
    from .core.events import Receipt as Receipt
    from .core.events import Record as Record
    from .core.events import TurnState as TurnState
    from .core.manifest import Session as Session
    from .core.options import Options as Options
    from .drivers.base import Conversation as Conversation
    from .drivers.base import Service as Service
    from .drivers.base import Target as Target
    from .drivers.target_file.conversation import TargetFileConversation as TargetFileConversation
    from .drivers.target_file.target import TargetFile as TargetFile
    from .drivers.terminal_conversation import TerminalConversation as TerminalConversation
    from .host.proxy import ProxySettings as ProxySettings
    from .model.dialect import Dialect as Dialect
    from .model.dialect import Tool as Tool
    from .model.script import Gate as Gate
    from .model.script import Spawn as Spawn
    from .model.script import Turn as Turn

_PUBLIC = {
    ".host.proxy": ("ProxySettings",),
    ".core.errors": ("NotResumed", "Stalled", "TurnCut", "Unsupported", "UsageError"),
    ".core.events": ("Answer", "DeleteCall", "Receipt", "Record", "TurnState"),
    ".model.dialect": ("Dialect", "Tool"),
    ".model.script": ("Gate", "Spawn", "Turn"),
    ".core.manifest": ("Session",),
    ".core.options": ("Options",),
    ".drivers.base": ("Conversation", "Service", "Target"),
    ".core.capabilities": ("Kept",),
    ".drivers.target_file.conversation": ("TargetFileConversation",),
    ".drivers.target_file.target": ("TargetFile",),
    ".drivers.terminal_conversation": ("TerminalConversation",),
}


def __getattr__(name: str) -> object:
    for module, names in _PUBLIC.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
