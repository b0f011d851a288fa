"""What a target can add for `--faults`. It declares each by having the methods."""

from typing import Protocol, runtime_checkable

from ..core.events import Answer
from ..core.manifest import Session
from .base import Conversation


@runtime_checkable
class DeletesInServer(Protocol):
    """Its server carries out the delete, so to kill the conversation would stop nothing."""

    def crash(self, conversation: Conversation) -> None:
        """Kill that server."""

    def revive(self) -> None:
        """Start it again. No lock is held any more."""


@runtime_checkable
class SavesRequests(Protocol):
    """It saves a delete's request before it asks its service, and has a command to recover from that."""

    def pending_request(self, session: Session) -> str:
        """The id of the session's unfinished request, read from disk; or nothing."""

    def deliver(self, session: Session) -> None:
        """If the service never got that request, send it, as if it had only been slow."""

    def recover(self, conversation: Conversation, request_id: str) -> Answer:
        """Give that command in this conversation."""


@runtime_checkable
class ShortensWaits(Protocol):
    def open_impatient(self, session: Session) -> Conversation:
        """Like `open`, in a process that soon gives up on a locked database."""
