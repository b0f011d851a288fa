"""What `--faults` asks of a product. The defaults need no code; `Unsupported` skips the faults concerned."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..core.errors import Stalled, Unsupported
from ..core.events import Answer, Exchange
from ..core.manifest import Session
from ..host.injection import Fault
from ..host.proxy import Proxy
from ..model.script import Turn

if TYPE_CHECKING:
    from ..core.case import Case
    from ..drivers.base import Conversation, Target

Move = Literal["state_folder", "time_zone"]
SERVER_ERROR = "internal_error"
NO_INTENT = "The product saves no request to recover a delete by."


class FaultSupport:
    # It saves a delete's intent before it asks, and has a command to recover from that.
    saves_intent = False
    # Where a fault has to touch every store, its session starts a sub-agent.
    uses_subagent = True
    # The names that `--operator` takes.
    operator_cases: tuple[str, ...] = ()

    def __init__(self, target: "Target") -> None:
        self.target = target

    @property
    def proxy(self) -> Proxy:
        if self.target.service is None:
            raise Unsupported("The product has no service.")
        return self.target.service.proxy

    def error(self, code: str) -> Fault:
        """A forged answer: a server error, session_cleanup_pending, or a rejection such as session_busy."""
        if code == SERVER_ERROR:
            return Fault("a forged 500", "forge", 500, {"error": code})
        raise Unsupported(f"The product's protocol has no {code}.")

    def bad_receipt(self, flaw: str) -> Fault:
        """`flaw` is request_id, root, missing_target, extra_target, repeated_target or extra_field."""
        raise Unsupported("The product's protocol has no receipt that the client must check.")

    def open_impatient(self, session: Session, seconds: float) -> "Conversation":
        """A new session whose waits for a reply or a lock are this short, where they can be shortened."""
        return self.target.open(session)

    def intent(self, session: Session) -> str:
        """The request id of the session's unfinished delete, read from disk; or nothing."""
        raise Unsupported(NO_INTENT)

    def intent_store(self) -> Path:
        """The database that holds the intent."""
        raise Unsupported(NO_INTENT)

    def recover(self, conversation: "Conversation", request_id: str) -> Answer:
        raise Unsupported(NO_INTENT)

    def look_ups(self) -> list[Exchange]:
        """Every question so far from the product about an earlier delete. Each has a `request_id`."""
        return []

    def deliver(self, session: Session) -> None:
        """Send the service the request that it never got, as if that had only been slow."""
        raise Unsupported(NO_INTENT)

    def try_turn(self, conversation: "Conversation", turn: Turn) -> None:
        """Submit a prompt that the product may well refuse. Return once it has refused or answered."""
        with suppress(Stalled):
            conversation.send(turn)
            conversation.finish(turn)

    def has_reached(self, session: Session, database: Path) -> bool | None:
        """Whether the delete has done all that comes before this store. None where the order is unknown."""
        return None

    def crash(self, conversation: "Conversation") -> None:
        """Kill the process that is carrying out the delete."""
        conversation.kill()

    def revive(self) -> None:
        """Start the server that `crash` killed, if it killed one. No lock is held any more."""

    def change_session(self, session: Session) -> None:
        """From outside, make the open menu's session no longer the one that the user confirmed."""
        raise Unsupported("There is no known way to change the session under the product's menu.")

    def adopting(self, parent: Session, child: Session) -> AbstractContextManager[object]:
        """For the length of the block, the product's stores have `child` as one more sub-agent."""
        raise Unsupported("The product confirms no set of sub-agents before it deletes.")

    def open_moved(
        self, fresh: Session, pending: Session, move: Move
    ) -> AbstractContextManager["Conversation"]:
        """A new process that would look for the pending session's files elsewhere. The end undoes that."""
        raise Unsupported(NO_INTENT)

    def cases(self) -> list["Case"]:
        """Faults of its own."""
        return []
