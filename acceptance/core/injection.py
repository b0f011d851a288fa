"""What the proxy can do to a delete, and the handle on a fault that it has armed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .events import Exchange


@dataclass(frozen=True)
class Edit:
    """One change to a top-level key of a real receipt. All but `set` work on a list."""

    how: Literal["set", "append", "drop_last", "repeat_last"]
    key: str
    value: Any = None


@dataclass(frozen=True)
class ProxyFault:
    # What `Exchange.injected` says in the evidence.
    name: str
    action: Literal["lose_request", "lose_reply", "hold_request", "hold_reply", "forge", "edit"]
    # The forged answer. The request that gets it is never forwarded.
    status: int = 0
    body: Mapping[str, Any] = field(default_factory=dict)
    edit: Edit | None = None

    @property
    def reaches_service(self) -> bool:
        return self.action in ("lose_reply", "hold_reply", "edit")


LOST_REQUEST = ProxyFault("request lost", "lose_request")
LOST_REPLY = ProxyFault("reply lost", "lose_reply")
HELD_REQUEST = ProxyFault("request held", "hold_request")
HELD_REPLY = ProxyFault("reply held", "hold_reply")


@dataclass
class Injection:
    fault: ProxyFault
    # Passes on what is held.
    release: Callable[[], None]
    # The exchange that it struck, as the product saw it.
    exchange: Exchange | None = None
    # What the service really answered, where the fault came after that.
    service_status: int | None = None

    @property
    def fired(self) -> bool:
        return self.exchange is not None
