"""How `--faults` crashes OpenClaw."""

from typing import TYPE_CHECKING

from ...drivers.base import Conversation
from ..fault_support import FaultSupport

if TYPE_CHECKING:
    from .target import OpenClaw


class OpenClawFaults(FaultSupport):
    target: "OpenClaw"

    # A sub-agent's session outlives every delete, which `local.gone` reports. Here it would hide the fault.
    uses_subagent = False

    def crash(self, conversation: Conversation) -> None:
        """The command line only asks; the gateway deletes."""
        self.target.gateway.kill()

    def revive(self) -> None:
        self.target.start()
