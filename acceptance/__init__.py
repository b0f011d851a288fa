"""Proves that deleting a session in an AI agent really deletes it, and nothing else.

The names here are what a target written in Python needs. They load on first use, so that `wipecheck scan`
and the pytest plugin start without the harness.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .drive.proxy import ProxySettings as ProxySettings
    from .errors import NotResumed as NotResumed
    from .errors import Stalled as Stalled
    from .errors import Unsupported as Unsupported
    from .evidence.observations import Answer as Answer
    from .evidence.observations import DeleteCall as DeleteCall
    from .evidence.observations import Receipt as Receipt
    from .evidence.observations import Record as Record
    from .evidence.observations import TurnState as TurnState
    from .model.dialect import Dialect as Dialect
    from .model.dialect import Tool as Tool
    from .model.script import Turn as Turn
    from .run.manifest import Session as Session
    from .run.options import Options as Options
    from .targets.base import Conversation as Conversation
    from .targets.base import Kept as Kept
    from .targets.base import Service as Service
    from .targets.base import Target as Target
    from .targets.terminal_conversation import TerminalConversation as TerminalConversation

_PUBLIC = {
    ".drive.proxy": ("ProxySettings",),
    ".errors": ("NotResumed", "Stalled", "Unsupported"),
    ".evidence.observations": ("Answer", "DeleteCall", "Receipt", "Record", "TurnState"),
    ".model.dialect": ("Dialect", "Tool"),
    ".model.script": ("Turn",),
    ".run.manifest": ("Session",),
    ".run.options": ("Options",),
    ".targets.base": ("Conversation", "Kept", "Service", "Target"),
    ".targets.terminal_conversation": ("TerminalConversation",),
}


def __getattr__(name: str) -> object:
    for module, names in _PUBLIC.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
